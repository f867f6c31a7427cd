"""The choices of how models are run."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias, get_args

from earwitness.core.errors import InputError

Engine: TypeAlias = Literal["auto", "torch", "transformers", "ctranslate2"]
Precision: TypeAlias = Literal["float32", "float16", "bfloat16", "int8"]


@dataclass(frozen=True, slots=True, kw_only=True)
class RunOptions:
    """How to run models.

    Args:
        device: cpu, mps, cuda or cuda:N. The default is the best that is there.
        precision: The arithmetic of open models. Anything but float32 can change transcripts.
        engine: What runs Whisper. auto is torch for plain transcription on a CPU, ctranslate2 for int8, and otherwise
            transformers.
        workers: Local processes that each hold the model, and share the cores. The default is this process alone.
        scheduler: The address of a Dask scheduler, whose workers then run the open models.
        concurrency: The most requests in flight to a hosted model.
        timeout_s: How long a hosted model or a command may take over one attempt.
        retries: How often to try a clip again after a failure that may pass, such as a rate limit.
        max_age_days: How long to trust the cached answer of a hosted model or a program, which can change without
            notice. The default is until the day ends, in UTC.
        allow_unencrypted: Let audio that is public cross a network without TLS, to a server or a cluster. Sealed clips
            never do.
        steer: Directions that explain saved. They are applied to the model that they were fitted on.
    """

    device: str = "auto"
    precision: Precision = "float32"
    engine: Engine = "auto"
    workers: int | None = None
    scheduler: str | None = None
    concurrency: int = 4
    timeout_s: float = 300.0
    retries: int = 4
    max_age_days: float | None = None
    steer: Path | None = None
    allow_unencrypted: bool = False

    def __post_init__(self) -> None:
        for name, allowed in (("precision", get_args(Precision)), ("engine", get_args(Engine))):
            if getattr(self, name) not in allowed:
                raise InputError(f"{name} is {getattr(self, name)!r}. Use {' or '.join(allowed)}.")
        for name in ("workers", "concurrency", "timeout_s"):
            if (value := getattr(self, name)) is not None and not 0 < value <= 1e6:
                raise InputError(f"{name} is {value}. Give a number above 0, and at most a million.")
        for name in ("retries", "max_age_days"):
            if (value := getattr(self, name)) is not None and not value >= 0:
                raise InputError(f"{name} is {value}. Give 0 or more.")
        if self.workers and self.scheduler:
            raise InputError("--workers starts local processes, and --scheduler uses a cluster's. Give only one.")


DEFAULT_RUNNING = RunOptions()
