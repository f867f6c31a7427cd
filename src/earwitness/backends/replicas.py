"""Whisper from a converted checkpoint, with a replica for each core: all that its two engines share.

This loads no torch.
"""

import json
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from tokenizers import Tokenizer

from earwitness.audio.pauses import windows_of
from earwitness.backends.batching import CPU_WINDOWS, tie_margin
from earwitness.backends.devices import cores
from earwitness.backends.encodings import remembered
from earwitness.core.conditions import SAMPLE_RATE_HZ
from earwitness.core.models import Samples

MAX_REPLICAS = 8
"""Beyond this a batch has too few windows to go round, so further cores become threads of a replica."""

GROUP_BYTES = 4 * 2**30
"""The most that all groups' keys and values may take."""

TIMESTAMP = re.compile(r"<\|\d+\.\d+\|>")


class EncodedWindow(NamedTuple):
    states: NDArray[np.float32]
    prompt: list[int]


class Replicas(ABC):
    """A converted Whisper checkpoint in memory. Its replicas share one copy of the weights."""

    def __init__(self, folder: Path, precision: str, cached_values: int) -> None:
        """`cached_values` is how many numbers the decoder keeps for one window."""
        self._settings: dict[str, Any] = json.loads((folder / "settings.json").read_bytes())
        self._prompts: dict[str, list[int]] = self._settings["prompts"]
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._filters = np.load(folder / "mel_filters.npy")
        self._encoder = f"{self._settings.get('encoder', folder)} {type(self).__name__} {precision}"
        self._threads = math.ceil(cores() / MAX_REPLICAS)
        self._replicas = cores() // self._threads
        fitting = max(1, GROUP_BYTES // (self._replicas * 4 * cached_values))
        # Quantising can turn a difference in the last bit into a whole step, which no margin would bound.
        self._group = 1 if precision == "int8" else min(CPU_WINDOWS, fitting)

    def transcribe(self, clips: Sequence[Samples], languages: Sequence[str | None]) -> list[str]:
        texts: list[list[str]] = [[] for _ in clips]
        prompts: dict[int, list[int]] = {}
        pieces = windows_of(clips, self._settings["chunk_length"])
        with self._pool() as pool:
            while batch := list(islice(pieces, self._replicas * CPU_WINDOWS)):
                owners, windows = [clip for clip, _ in batch], []
                encoded = list(pool.map(self._encode, [piece for _, piece in batch]))
                for clip, states in zip(owners, encoded, strict=True):
                    if clip not in prompts:
                        prompts[clip] = self._prompt(languages[clip], states)
                    windows.append(EncodedWindow(states, prompts[clip]))
                for clip, tokens in zip(owners, self._decode_all(windows, pool), strict=True):
                    texts[clip].append(TIMESTAMP.sub("", self._tokenizer.decode(tokens)).strip())
        return [" ".join(filter(None, parts)) for parts in texts]

    def log_mel(self, samples: Samples) -> NDArray[np.float32]:
        """Give Whisper's features for one window. transformers has the same, but takes seconds to import."""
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

    def _pool(self) -> AbstractContextManager[ThreadPoolExecutor]:
        return ThreadPoolExecutor(self._replicas)

    def _encode(self, samples: Samples) -> NDArray[np.float32]:
        return remembered(self._encoder, samples, self._encode_afresh)

    def _prompt(self, language: str | None, states: NDArray[np.float32]) -> list[int]:
        if len(self._prompts) == 1:
            return self._prompts["en"]
        return self._prompts[language or self._detect_language(states)]

    def _decode_all(self, windows: Sequence[EncodedWindow], pool: ThreadPoolExecutor) -> list[list[int]]:
        rounds = math.ceil(len(windows) / (self._replicas * self._group))
        count = min(len(windows), rounds * self._replicas)
        # The runner sorts clips by length. Dealt out like cards, they give each replica about as many tokens to write.
        groups = pool.map(self._decode, [windows[first::count] for first in range(count)])
        written: list[list[int]] = [[] for _ in windows]
        for first, group in enumerate(groups):
            written[first::count] = group
        return written

    def _decode(self, windows: Sequence[EncodedWindow]) -> list[list[int]]:
        written = self._generate(windows, tie_margin("float32", len(windows)))
        return [
            self._decode([window])[0] if tokens is None else tokens
            for window, tokens in zip(windows, written, strict=True)
        ]

    @abstractmethod
    def _encode_afresh(self, samples: Samples) -> NDArray[np.float32]:
        """Give the states of one window: a batch of one, by frames, by width."""

    @abstractmethod
    def _detect_language(self, states: NDArray[np.float32]) -> str: ...

    @abstractmethod
    def _generate(self, windows: Sequence[EncodedWindow], margin: float) -> list[list[int] | None]:
        """Give each window's tokens, or None if one of them beat the runner-up by less than the margin."""
