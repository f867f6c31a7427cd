"""Greedy decoding for Whisper on CTranslate2. This loads no torch."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earwitness.backends.replicas import EncodedWindow, Replicas
from earwitness.core.models import Samples

# Each encoder layer asks for a new attention matrix of 72 MB or more, and faulting its pages in takes a fifth of the
# time unless they are kept. CTranslate2 reads this when it first allocates.
os.environ.setdefault("CT2_CPU_ALLOCATOR_CACHE_MB", "512")

import ctranslate2


class Ct2Network(Replicas):
    def __init__(self, folder: Path, precision: str, config: dict[str, Any]) -> None:
        # Each layer keeps a key and a value for each frame: 37 MB a window in whisper-base, and 490 MB in large.
        cached_values = 2 * config["decoder_layers"] * config["max_source_positions"] * config["d_model"]
        super().__init__(folder, precision, cached_values)
        # The constructor sets its own thread's OpenMP count, which torch would then obey. So it gets a thread to spoil.
        with ThreadPoolExecutor(1) as aside:
            self._model: Any = aside.submit(
                ctranslate2.models.Whisper,
                str(folder),
                compute_type="int8_float32" if precision == "int8" else precision,
                inter_threads=self._replicas,
                intra_threads=self._threads,
            ).result()

    def _encode_afresh(self, samples: Samples) -> NDArray[np.float32]:
        mel = self.log_mel(samples)[None]
        return np.array(self._model.encode(ctranslate2.StorageView.from_array(mel)))

    def _detect_language(self, states: NDArray[np.float32]) -> str:
        likeliest, _ = self._model.detect_language(ctranslate2.StorageView.from_array(states))[0][0]
        return str(likeliest).strip("<|>")

    def _generate(self, windows: Sequence[EncodedWindow], margin: float) -> list[list[int] | None]:
        states = np.concatenate([window.states for window in windows])
        results = self._model.generate(
            ctranslate2.StorageView.from_array(states),
            [window.prompt for window in windows],
            beam_size=1,
            # CTranslate2 writes at most half of this.
            max_length=2 * (self._settings["max_tokens"] - len(windows[0].prompt)),
            return_logits_vocab=margin > 0,
        )
        return [None if margin and _has_close_call(one.logits[0], margin) else one.sequences_ids[0] for one in results]


def _has_close_call(steps: Sequence[Any], margin: float) -> bool:
    return any(np.count_nonzero(logits >= logits.max() - margin) > 1 for logits in map(np.asarray, steps))
