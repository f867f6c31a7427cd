"""How many windows an open model hears at once, and what that means for its text. This loads no torch.

A batch changes the order of additions. In float32 that moves a logit by about 1e-5, so a closer call than `NEAR_TIE` is
made again alone, and no text depends on its batch. In any other precision a last bit can grow into a whole step, which
no margin would bound, so the model's identity says that it was batched.
"""

import math
from collections.abc import Callable, Iterator, Sequence

from earwitness.backends.devices import has_own_memory
from earwitness.core.conditions import SAMPLE_RATE_HZ
from earwitness.core.errors import is_out_of_memory
from earwitness.core.models import Samples

NEAR_TIE = 1e-3

CPU_WINDOWS = 32
"""A step of a decoder reads all its weights, so it costs little more for many windows than for one."""

ACCELERATOR_WINDOWS = 64


def batch_windows(device: str) -> int:
    return ACCELERATOR_WINDOWS if has_own_memory(device) else CPU_WINDOWS


def halving(hear: Callable[[int], list[str]], clips: Sequence[Samples], window_s: float, size: int) -> list[str]:
    """Hear `size` windows at once, or as many as fit. The runner halves a batch of clips, but can't halve one clip."""
    divisible = math.ceil(len(clips[0]) / SAMPLE_RATE_HZ / window_s) if len(clips) == 1 else 1
    while True:
        try:
            return hear(size)
        except (RuntimeError, MemoryError) as error:
            size = min(size, divisible) // 2
            if not size or not is_out_of_memory(error):
                raise


def batching_identity(precision: str) -> str:
    """Give the words to add to `ModelInfo.decoding`: none where batches can't change the text.

    They are the same on every device, since a coordinator may lack its workers' accelerators.
    """
    return "" if precision == "float32" else f", batches of up to {ACCELERATOR_WINDOWS}"


def tie_margin(precision: str, windows: int) -> float:
    """Give the lead under which a choice that was made for this many windows at once must be made again alone."""
    return NEAR_TIE if precision == "float32" and windows > 1 else 0.0


def by_length(lengths: Sequence[int], size: int) -> Iterator[list[int]]:
    """Give the places of each batch, longest first, so that little of a batch is padding or waits for the rest."""
    places = sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True)
    for start in range(0, len(places), size):
        yield places[start : start + size]


def equal_shares(lengths: Sequence[int], count: int) -> list[list[int]]:
    """Give the places of each share. Each window in turn, longest first, joins the shortest share so far."""
    shares: list[list[int]] = [[] for _ in range(count)]
    for place in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        min(shares, key=lambda share: sum(lengths[at] for at in share)).append(place)
    return shares
