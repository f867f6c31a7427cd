"""Settle the device before any weights load. On a machine with no accelerator, this loads no torch."""

import ctypes
import os
import platform
import re
from functools import cache
from pathlib import Path

from earwitness.core.errors import CapabilityError, InputError


def choose_device(asked: str) -> str:
    """Give the device that `asked` means here, as torch names it."""
    if not re.fullmatch(r"auto|cpu|mps|cuda(:(0|[1-9][0-9]*))?", asked):
        raise InputError(f"device is {asked!r}. Use auto, cpu, mps, cuda or cuda:N.")
    if asked == "cpu":
        return asked
    present = (*accelerators(), "cpu")
    if asked == "auto":
        return present[0]
    if (device := "cuda:0" if asked == "cuda" else asked) not in present:
        raise CapabilityError(
            f"There is no device {asked}: torch finds {', '.join(present)}. "
            "Choose one of those, or check the driver and that torch was built for it."
        )
    return device


def has_own_memory(device: str) -> bool:
    """Such a device says when it is full. Filling the main memory, which Apple's shares, ends the process."""
    return device.startswith("cuda")


@cache
def accelerators() -> tuple[str, ...]:
    if not _has_driver():
        return ()
    import torch

    if torch.cuda.is_available():
        return tuple(f"cuda:{number}" for number in range(torch.cuda.device_count()))
    return ("mps",) if torch.backends.mps.is_available() else ()


def cores() -> int:
    """Count the cores that this process may use. `OMP_NUM_THREADS` limits them, as it does for torch."""
    present = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(present, int(limit)) if limit.isdecimal() and int(limit) > 0 else present


def prefer_huge_pages() -> None:
    """Have torch ask Linux for huge pages. It reads this setting once, when it first allocates.

    A CTC model's first layers take tens of megabytes afresh for each clip, and faulting in 4 kB at a time is slow.
    """
    if Path("/sys/kernel/mm/transparent_hugepage").exists():
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")


def _has_driver() -> bool:
    """Look for Apple silicon, or AMD's or NVIDIA's driver. Asking torch costs seconds, even if all is cached."""
    if (platform.system(), platform.machine()) == ("Darwin", "arm64") or Path("/dev/kfd").exists():
        return True
    try:
        ctypes.CDLL("nvcuda.dll" if platform.system() == "Windows" else "libcuda.so.1")
    except OSError:
        return False
    return True
