"""Refuse weights that can't fit in memory. Linux would grant them, and then kill the process without a word."""

import math
import os
from contextlib import suppress
from pathlib import Path

from safetensors import SafetensorError, safe_open

from earwitness.backends.checkpoints import Checkpoint
from earwitness.core.errors import CapabilityError

WEIGHT_BYTES = {"float32": 4, "float16": 2, "bfloat16": 2, "int8": 5}
"""int8 is made from float32, so for a moment there are both."""

CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def require_room(checkpoint: Checkpoint, precision: str) -> None:
    weights, limit = _count_weights(checkpoint.folder), memory_bytes()
    needed = weights * WEIGHT_BYTES[precision]
    if needed <= limit:
        return
    fix = "Use --precision bfloat16, or" if weights * WEIGHT_BYTES["bfloat16"] <= limit else "Use"
    raise CapabilityError(
        f"{checkpoint.name} needs {needed / 1e9:.1f} GB to load in {precision}, and this machine or container has "
        f"{limit / 1e9:.1f} GB. {fix} a machine with more memory."
    )


def memory_bytes() -> float:
    """Give the most memory that this process could ever have. Windows refuses an allocation itself."""
    if not hasattr(os, "sysconf"):
        return math.inf
    limit = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    for path in CONTAINER_LIMITS:
        # With no limit, the file is absent or says "max".
        with suppress(OSError, ValueError):
            limit = min(limit, int(Path(path).read_bytes()))
    return limit


def _count_weights(folder: Path) -> int:
    count = 0
    for path in [*folder.glob("model.safetensors")] or folder.glob("model-*-of-*.safetensors"):
        # Loading names the fault in a damaged file.
        with suppress(OSError, SafetensorError), safe_open(path, "numpy") as file:
            for name in file.keys():  # noqa: SIM118
                count += math.prod(file.get_slice(name).get_shape())
    return count
