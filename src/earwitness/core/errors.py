"""The errors that Earwitness raises on purpose. Each message is one line that names the cause and the fix."""

FAILURE_KINDS = (
    *("connection_lost", "crashed", "malformed_reply", "model_error", "no_language", "out_of_memory", "rate_limited"),
    *("rejected", "server_error", "timeout", "too_large", "unavailable", "unreachable", "unsupported_language"),
    *("empty_audio", "no_audio", "transcript_mismatch", "unreadable_audio", "empty_answer", "no_prediction", "other"),
)
"""Why a clip can have no answer, in Earwitness's own words. A user's back end may name any other, which is private."""


class EarwitnessError(Exception):
    """Base of every deliberate error."""


class InputError(EarwitnessError):
    """A file, an option or a model's name can't be used as given."""


class CapabilityError(InputError):
    """The plan needs something that this model or this installation lacks."""


class StoppedError(EarwitnessError):
    """The run ended early. Finished work is in the cache, and the same command resumes it."""


class OutageError(StoppedError):
    """The run ended early because one service is down, or asks for a long rest. Other models can still be run."""


class AccessError(InputError):
    """A model refuses every clip alike, as a service does with a wrong key. It ends the run at once."""


class AttemptError(EarwitnessError):
    """A back end failed one attempt at a clip. The runner counts it under `kind`, and tries again if it is `transient`.

    `retry_after_s` is how long a service asked to be left alone.
    """

    def __init__(self, kind: str, message: str, transient: bool = False, retry_after_s: float | None = None) -> None:
        super().__init__(message)
        self.kind, self.transient, self.retry_after_s = kind, transient, retry_after_s


OUT_OF_MEMORY = ("memoryerror", "out of memory", "can't allocate memory", "alloc_failed", "bad_alloc")
"""CUDA and MPS say the second, torch on a CPU the third, cuBLAS the fourth and C++ libraries the last."""


def is_out_of_memory(error: BaseException) -> bool:
    first_line = f"{type(error).__name__}: {error}".partition("\n")[0].lower()
    return any(sign in first_line for sign in OUT_OF_MEMORY)
