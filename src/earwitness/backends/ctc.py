"""Transcription and forced alignment with a CTC model."""

import math
import re
import unicodedata
from collections.abc import Sequence
from itertools import groupby

import numpy as np
import torch
from numpy.typing import NDArray
from rapidfuzz.distance import LCSseq
from transformers import AutoModelForCTC

from earwitness.audio import ctc
from earwitness.audio.ctc import word_extents
from earwitness.backends.checkpoints import Checkpoint
from earwitness.backends.inspection import Forced
from earwitness.backends.prefixes import ctc_nats
from earwitness.backends.weights import freeing_memory, load_parts
from earwitness.core.conditions import SAMPLE_RATE_HZ
from earwitness.core.models import Samples, WordTimes
from earwitness.core.running import RunOptions

WINDOW_S = 30
"""Attention's memory grows with the square of the input, so longer audio goes through in overlapping windows."""

CONTEXT_S = 3
"""How much of each window's edge is heard but left to the next window to write."""


class CtcNetwork:
    """A CTC checkpoint in memory. It meets `Anatomy`."""

    def __init__(self, checkpoint: Checkpoint, options: RunOptions) -> None:
        self.model, self._features, self._tokenizer = load_parts(checkpoint, AutoModelForCTC, options)
        self._hop: int = self.model.config.inputs_to_logits_ratio
        self._blank: int = self._tokenizer.pad_token_id
        self._vocabulary: dict[str, int] = self._tokenizer.get_vocab()
        self._space = self._vocabulary.get(str(getattr(self._tokenizer, "word_delimiter_token", " ")))
        self.layers: Sequence[torch.nn.Module] = list(self.model.base_model.encoder.layers)
        self.frame_s = self._hop / SAMPLE_RATE_HZ

    def transcribe(self, samples: Samples) -> str:
        return self._text(self._log_probs(samples).argmax(axis=1).tolist())

    def encode(self, samples: Samples) -> torch.Tensor:
        # The convolutions need a little more than one hop to give a frame.
        padded = np.pad(samples, (0, max(0, SAMPLE_RATE_HZ // 10 - len(samples))))
        values = self._features(padded, sampling_rate=SAMPLE_RATE_HZ, return_tensors="pt").input_values
        states: torch.Tensor = self.model.base_model(values.to(self.model.device, self.model.dtype)).last_hidden_state
        return states

    def finish(self, hidden: torch.Tensor) -> torch.Tensor:
        body, config = self.model.base_model, self.model.config
        # The other encoders have their layer norm before the first layer.
        if getattr(config, "do_stable_layer_norm", False) or config.model_type == "wav2vec2-conformer":
            hidden = body.encoder.layer_norm(hidden)
        adapter = getattr(body, "adapter", None)
        return hidden if adapter is None else adapter(hidden)

    def decode(self, states: Sequence[torch.Tensor], languages: Sequence[str | None], translate: bool) -> list[str]:
        return [self._text(self._emissions(one).argmax(-1).tolist()) for one in states]

    def force(self, states: torch.Tensor, text: str, language: str | None) -> Forced:
        tokens: list[int] = []
        offsets = []
        for word in re.finditer(r"[^\s\-–—]+", text):
            letters = []
            for at, letter in enumerate(word[0], word.start()):
                letters += [(token, at) for token in self._spell(letter)]
            if letters and tokens and self._space is not None:
                letters.insert(0, (self._space, word.start() - 1))
            tokens += [token for token, _ in letters]
            offsets += [(at, at + 1) for _, at in letters]
        if tokens and self._space is not None and text[-1].isspace():
            tokens.append(self._space)
            offsets.append((len(text) - 1, len(text)))
        return Forced(ctc_nats(self._emissions(states), tokens, self._blank), offsets)

    def align(self, samples: Samples, words: Sequence[str] | None) -> WordTimes:
        """With None, the words are those that it hears."""
        log_probs = self._log_probs(samples)
        best = log_probs.argmax(axis=1).tolist()
        heard, transcript = [token for token, _ in groupby(best)], self._text(best)
        # A word that the vocabulary can't spell gets one token of an extra column, which stands for any letter.
        any_letter = log_probs.shape[1]
        log_probs = np.column_stack([log_probs, np.delete(log_probs, self._blank, axis=1).max(axis=1)])
        tokens: list[int] = []
        places = []
        for word in transcript.lower().split() if words is None else words:
            if tokens and self._space is not None:
                tokens.append(self._space)
            letters = self._spell(word) or [any_letter]
            places.append((len(tokens), len(tokens) + len(letters) - 1))
            tokens += letters
        if not tokens or len(log_probs) < ctc.frames_needed(tokens):
            return WordTimes((), 0.0, transcript)
        frames = ctc.viterbi(log_probs, tokens, self._blank)
        spikes = [(frames[first][0] * self.frame_s, frames[last][1] * self.frame_s) for first, last in places]
        spans = word_extents(spikes, len(samples) / SAMPLE_RATE_HZ)
        return WordTimes(spans, self._agreement(tokens, heard), transcript)

    def _spell(self, word: str) -> list[int]:
        """Spell a word in the vocabulary's case. An unknown letter loses its accent, or else is left out."""
        tokens = []
        for letter in unicodedata.normalize("NFC", word).replace("’", "'"):
            bare = unicodedata.normalize("NFKD", letter)[0]
            forms = (letter, letter.upper(), bare, bare.upper())
            tokens += [self._vocabulary[form] for form in forms if form in self._vocabulary][:1]
        return tokens

    def _agreement(self, asked: Sequence[int], heard: Sequence[int]) -> float:
        """Give the share of letters in common, counting both sides: too few words fit as badly as too many."""
        first = [token for token in asked if token not in (self._blank, self._space)]
        second = [token for token in heard if token not in (self._blank, self._space)]
        return 2 * LCSseq.similarity(first, second) / max(1, len(first) + len(second))

    def _log_probs(self, samples: Samples) -> NDArray[np.float32]:
        """Give frames by vocabulary, where frame n starts at sample n times the hop."""
        window, context = (seconds * SAMPLE_RATE_HZ // self._hop for seconds in (WINDOW_S, CONTEXT_S))
        frames = math.ceil(len(samples) / self._hop)
        parts: list[NDArray[np.float32]] = []
        done = 0
        while True:
            first = max(0, done - context)
            part = self._forward(samples[first * self._hop : (first + window) * self._hop])[done - first :]
            if first + window >= frames:
                return np.concatenate([*parts, part])
            parts.append(part[:-context])
            done += len(parts[-1])

    @torch.inference_mode()
    def _forward(self, samples: Samples) -> NDArray[np.float32]:
        with freeing_memory(self.model.device):
            return np.asarray(self._emissions(self.encode(samples)).cpu().numpy())

    def _emissions(self, states: torch.Tensor) -> torch.Tensor:
        log_probs: torch.Tensor = self.model.lm_head(states)[0].float().log_softmax(-1)
        return log_probs

    def _text(self, best: list[int]) -> str:
        return str(self._tokenizer.decode(best, clean_up_tokenization_spaces=False))
