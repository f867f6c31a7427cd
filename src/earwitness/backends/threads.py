"""Python threads that each run torch on their own share of the cores.

One operation spread over all the cores leaves them waiting for each other, and for Python, between operations.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import torch

LARGEST_KEPT_BLOCK = 31 * 2**20
"""glibc gives each large block back to the system, until it has seen one of that size freed. Its limit is 32 MB."""


@contextmanager
def replica_pool(replicas: int, threads: int) -> Iterator[ThreadPoolExecutor]:
    # Faulting in fresh pages for every layer's activations would take a tenth of the time.
    np.empty(LARGEST_KEPT_BLOCK, np.uint8)
    before = torch.get_num_threads()
    try:
        with ThreadPoolExecutor(replicas, initializer=_set_up, initargs=(threads,)) as pool:
            yield pool
    finally:
        # A thread's count also becomes that of every thread that starts later.
        torch.set_num_threads(before)


def _set_up(threads: int) -> None:
    # A thread's first question gives it the process's count, which would undo an earlier setting.
    torch.get_num_threads()
    torch.set_num_threads(threads)
    # Attention gives some weights under 1e-38, which add nothing and take the processor many times as long.
    torch.set_flush_denormal(True)
