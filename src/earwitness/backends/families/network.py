"""What the families share: loading, cutting long audio, and turning text into tokens and back."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import transformers

from earwitness.audio.pauses import windows_of
from earwitness.backends.batching import by_length, halving, tie_margin
from earwitness.backends.checkpoints import Checkpoint
from earwitness.backends.inspection import Forced
from earwitness.backends.weights import finite, freeing_memory, load_parts, unusable
from earwitness.core.conditions import SAMPLE_RATE_HZ
from earwitness.core.models import Samples
from earwitness.core.running import RunOptions

SHORTEST = SAMPLE_RATE_HZ // 10
"""Shorter audio is padded: the convolutions would give no frame, and one frame has no variance to normalise by."""


class Network(ABC):
    """A checkpoint in memory. It meets `Anatomy`. No padding ever reaches its encoder."""

    layers: Sequence[torch.nn.Module]
    frame_s: float
    features_class: Any = transformers.AutoFeatureExtractor
    tokenizer_class: Any = transformers.AutoTokenizer

    def __init__(self, checkpoint: Checkpoint, architecture: str, options: RunOptions) -> None:
        self.checkpoint, self.precision = checkpoint, options.precision
        self.model, self.features, self.tokenizer = load_parts(
            checkpoint, getattr(transformers, architecture), options, self.features_class, self.tokenizer_class
        )
        # Without its vocabulary a tokenizer still loads, with only its special tokens.
        if len(self.tokenizer) < self.model.config.get_text_config().vocab_size / 2:
            raise unusable(checkpoint, "its tokenizer is missing, or is another model's")
        self._prepare()

    def transcribe(
        self, clips: Sequence[Samples], languages: Sequence[str | None], window_s: float, size: int
    ) -> list[str]:
        owners, windows = [], []
        for clip, window in windows_of(clips, window_s):
            owners.append(clip)
            windows.append(window)

        def hear(size: int) -> list[str]:
            written: dict[int, str] = {}
            with torch.inference_mode(), freeing_memory(self.model.device):
                for batch in by_length([len(window) for window in windows], size):
                    texts = self._hear([windows[at] for at in batch], [languages[owners[at]] for at in batch])
                    written.update(zip(batch, texts, strict=True))
            return [written[at] for at in range(len(windows))]

        parts: list[list[str]] = [[] for _ in clips]
        for clip, text in zip(owners, halving(hear, clips, window_s, size), strict=True):
            parts[clip].append(text)
        return [" ".join(filter(None, texts)) for texts in parts]

    def encode(self, samples: Samples) -> torch.Tensor:
        return finite(self._encode(_long_enough(samples)))

    def finish(self, hidden: torch.Tensor) -> torch.Tensor:
        return hidden

    def decode(self, states: Sequence[torch.Tensor], languages: Sequence[str | None], translate: bool) -> list[str]:
        written = self._write(states, languages, translate, tie_margin(self.precision, len(states)))
        return [
            self.decode([one], [language], translate)[0] if tokens is None else self._text(tokens)
            for one, language, tokens in zip(states, languages, written, strict=True)
        ]

    @abstractmethod
    def force(self, states: torch.Tensor, text: str, language: str | None) -> Forced: ...

    @abstractmethod
    def _prepare(self) -> None:
        """Set `layers`, `frame_s` and whatever else the loaded parts decide."""

    @abstractmethod
    def _encode(self, samples: Samples) -> torch.Tensor: ...

    @abstractmethod
    def _write(
        self, states: Sequence[torch.Tensor], languages: Sequence[str | None], translate: bool, margin: float
    ) -> list[list[int] | None]:
        """Give each window's tokens, or None if one of its choices beat the runner-up by less than the margin."""

    def _encode_all(self, windows: Sequence[Samples]) -> list[torch.Tensor]:
        """Padding could change the text, so each window is encoded alone unless the family can do without it."""
        return [self._encode(samples) for samples in windows]

    def _hear(self, windows: Sequence[Samples], languages: Sequence[str | None]) -> list[str]:
        states = [finite(one) for one in self._encode_all([_long_enough(samples) for samples in windows])]
        written = self._write(states, languages, False, tie_margin(self.precision, len(windows)))
        return [
            self._hear([window], [language])[0] if tokens is None else self._text(tokens)
            for window, language, tokens in zip(windows, languages, written, strict=True)
        ]

    def _extract(self, samples: Samples, **options: Any) -> Any:
        inputs = self.features(samples, sampling_rate=SAMPLE_RATE_HZ, return_tensors="pt", **options)
        return inputs.to(device=self.model.device, dtype=self.model.dtype)

    def _tokens(self, text: str) -> tuple[list[int], list[tuple[int, int]]]:
        """Give a text's tokens and their places. What the vocabulary can't spell is left out."""
        # A text that spells out a special token is still only text.
        pieces = self.tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, split_special_tokens=True)
        known = [at for at, token in enumerate(pieces.input_ids) if token != self.tokenizer.unk_token_id]
        return [pieces.input_ids[at] for at in known], [pieces.offset_mapping[at] for at in known]

    def _text(self, tokens: Sequence[int]) -> str:
        # Past the wrapper, since Parakeet's would merge a token that is said twice.
        return str(self.tokenizer.backend_tokenizer.decode(list(tokens), skip_special_tokens=True)).strip()


def close_calls(logits: torch.Tensor, margin: float) -> torch.Tensor:
    """Say for each row whether its best choice leads by less than the margin."""
    best = logits.amax(-1, keepdim=True)
    return (logits > best - margin).sum(-1) > 1


def _long_enough(samples: Samples) -> Samples:
    return np.pad(samples, (0, max(0, SHORTEST - len(samples))))
