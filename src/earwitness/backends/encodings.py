"""Let models that have the same encoder, such as a checkpoint and a tuned copy of its decoder, encode audio once."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from earwitness.core.models import Samples

MAX_BYTES = 2**29
"""This is 233 of whisper-tiny's windows. Later ones are not kept, since the next model starts from the first."""

_States: TypeAlias = NDArray[np.float32]
_stores: list[dict[tuple[str, bytes], _States]] = []


@contextmanager
def sharing_encodings() -> Iterator[None]:
    """Keep encoders' outputs in this process's memory until the block ends."""
    _stores.append({})
    try:
        yield
    finally:
        _stores.pop()


def remembered(encoder: str, samples: Samples, encode: Callable[[Samples], _States]) -> _States:
    """Give `encode(samples)`. `encoder` must name all else that decides it: the weights, features and precision."""
    if not _stores:
        return encode(samples)
    store, key = _stores[0], (encoder, hashlib.sha256(samples.tobytes()).digest())
    if key in store:
        return store[key]
    states = encode(samples)
    if (len(store) + 1) * states.nbytes <= MAX_BYTES:
        store[key] = states
    return states
