"""Greedy decoding for Whisper on CTranslate2, with a replica for each core. This loads no torch."""

import json
import math
import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from tokenizers import Tokenizer

from earwitness.audio.pauses import windows_of
from earwitness.backends.devices import cores
from earwitness.backends.encodings import remembered
from earwitness.core.conditions import SAMPLE_RATE_HZ
from earwitness.core.models import Samples

# Each encoder layer asks for a new attention matrix of 72 MB or more, and faulting its pages in takes a fifth of the
# time unless they are kept. CTranslate2 reads this when it first allocates.
os.environ.setdefault("CT2_CPU_ALLOCATOR_CACHE_MB", "512")

import ctranslate2

MAX_REPLICAS = 8
"""Beyond this a batch has too few windows to go round, so further cores become threads of a replica."""

GROUP_WINDOWS = 16
"""A step of the decoder reads all its weights, so it costs little more for many windows than for one."""

GROUP_BYTES = 4 * 2**30
"""The most that all groups' keys and values may take. One window's are 37 MB in whisper-base, and 490 MB in large."""

NEAR_TIE = 1e-3
"""A group changes the order of additions, which moves a logit by about 1e-5. Closer calls are made again alone."""

TIMESTAMP = re.compile(r"<\|\d+\.\d+\|>")


class _Ct2Window(NamedTuple):
    states: NDArray[np.float32]
    prompt: list[int]


class Ct2Network:
    """A converted Whisper checkpoint in memory."""

    def __init__(self, folder: Path, precision: str, config: dict[str, Any]) -> None:
        self._settings = json.loads((folder / "settings.json").read_bytes())
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._filters = np.load(folder / "mel_filters.npy")
        self._encoder = f"{self._settings.get('encoder', folder)} {precision}"
        threads = math.ceil(cores() / MAX_REPLICAS)
        self._replicas = cores() // threads
        window_bytes = 2 * 4 * config["decoder_layers"] * config["max_source_positions"] * config["d_model"]
        fitting = max(1, GROUP_BYTES // (self._replicas * window_bytes))
        # Quantising can turn a difference in the last bit into a whole step, which no margin would bound.
        self._group = 1 if precision == "int8" else min(GROUP_WINDOWS, fitting)
        # The constructor sets its own thread's OpenMP count, which torch would then obey. So it gets a thread to spoil.
        with ThreadPoolExecutor(1) as aside:
            self._model: Any = aside.submit(
                ctranslate2.models.Whisper,
                str(folder),
                compute_type="int8_float32" if precision == "int8" else precision,
                inter_threads=self._replicas,
                intra_threads=threads,
            ).result()

    def transcribe(self, clips: Sequence[Samples], languages: Sequence[str | None]) -> list[str]:
        texts: list[list[str]] = [[] for _ in clips]
        prompts: dict[int, list[int]] = {}
        pieces = windows_of(clips, self._settings["chunk_length"])
        with ThreadPoolExecutor(self._replicas) as pool:
            while batch := list(islice(pieces, self._replicas * GROUP_WINDOWS)):
                owners, windows = [clip for clip, _ in batch], []
                for clip, states in zip(owners, pool.map(self._encode, [piece for _, piece in batch]), strict=True):
                    if clip not in prompts:
                        prompts[clip] = self._prompt(languages[clip], states)
                    windows.append(_Ct2Window(states, prompts[clip]))
                size = min(self._group, math.ceil(len(windows) / self._replicas))
                groups = pool.map(self._decode, [windows[at : at + size] for at in range(0, len(windows), size)])
                for clip, tokens in zip(owners, chain.from_iterable(groups), strict=True):
                    texts[clip].append(TIMESTAMP.sub("", self._tokenizer.decode(tokens)).strip())
        return [" ".join(filter(None, parts)) for parts in texts]

    def log_mel(self, samples: Samples) -> NDArray[np.float32]:
        """Give Whisper's features for one window. transformers has the same, but can't be imported without torch."""
        size, hop = self._settings["n_fft"], self._settings["hop_length"]
        length = self._settings["chunk_length"] * SAMPLE_RATE_HZ
        padded = np.pad(np.pad(samples, (0, length - len(samples))), size // 2, mode="reflect")
        mel = np.zeros((len(self._filters), length // hop), np.float32)
        heard = min(length // hop, (len(samples) + size) // hop + 1)
        frames = sliding_window_view(padded, size)[::hop][:heard] * np.hanning(size + 1)[:-1]
        power = np.square(np.abs(np.fft.rfft(frames))).astype(np.float32)
        # einsum stays on this thread, where a matrix product would wake a pool that competes with the replicas.
        mel[:, :heard] = np.einsum("mf,tf->mt", self._filters, power)
        mel = np.log10(np.maximum(mel, 1e-10))
        return np.asarray((np.maximum(mel, mel.max() - 8) + 4) / 4, np.float32)

    def _encode(self, samples: Samples) -> NDArray[np.float32]:
        return remembered(self._encoder, samples, self._encode_afresh)

    def _encode_afresh(self, samples: Samples) -> NDArray[np.float32]:
        mel = self.log_mel(samples)[None]
        return np.array(self._model.encode(ctranslate2.StorageView.from_array(mel)))

    def _prompt(self, language: str | None, states: NDArray[np.float32]) -> list[int]:
        prompts: dict[str, list[int]] = self._settings["prompts"]
        if len(prompts) == 1:
            return prompts["en"]
        if language is None:
            likeliest, _ = self._model.detect_language(ctranslate2.StorageView.from_array(states))[0][0]
            language = likeliest.strip("<|>")
        return prompts[language]

    def _decode(self, windows: Sequence[_Ct2Window]) -> list[list[int]]:
        states, together = np.concatenate([window.states for window in windows]), len(windows) > 1
        results = self._model.generate(
            ctranslate2.StorageView.from_array(states),
            [window.prompt for window in windows],
            beam_size=1,
            # CTranslate2 writes at most half of this.
            max_length=2 * (self._settings["max_tokens"] - len(windows[0].prompt)),
            return_logits_vocab=together,
        )
        return [
            self._decode([window])[0] if together and _has_close_call(result.logits[0]) else result.sequences_ids[0]
            for window, result in zip(windows, results, strict=True)
        ]


def _has_close_call(steps: Sequence[Any]) -> bool:
    return any(np.count_nonzero(logits >= logits.max() - NEAR_TIE) > 1 for logits in map(np.asarray, steps))
