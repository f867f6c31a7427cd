"""The `command:` scheme: any recogniser, as a child process that reads and writes JSON lines. No shell runs it."""

import base64
import hashlib
import itertools
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from earwitness.audio.encode import encode
from earwitness.audio.pauses import windows_of
from earwitness.backends.child import Child
from earwitness.backends.programs import program_digest, split_line, without_secrets
from earwitness.core.corpus import base_language
from earwitness.core.environment import child_environment
from earwitness.core.errors import AttemptError, InputError, StoppedError
from earwitness.core.models import ModelInfo, Samples, Transcript
from earwitness.core.running import RunOptions

PROTOCOL = 1


class _Description(BaseModel, strict=True):
    """The answer to `describe`. Other keys are ignored."""

    protocol: int = Field(ge=1)
    revision: str = ""
    precision: str = "unknown"
    languages: list[str] | None = None
    regions: list[str] = []
    window_s: float | None = Field(default=None, ge=1, allow_inf_nan=False)
    batch_size: int = Field(default=1, ge=1)
    guesses_from_context: bool = True


class CommandModel:
    """`[name=NAME] [revision=TEXT] PROGRAM [ARGUMENT]...`: a `Transcriber`."""

    def __init__(self, line: str, options: RunOptions) -> None:
        pinned, self._arguments = _parse(line)
        self._name, self._timeout_s = pinned.get("name", without_secrets(line)), options.timeout_s
        self._ids = itertools.count(1)
        self._child: Child | None = None
        self._files = program_digest(self._arguments)
        try:
            self._declared = declared = self._start()
        finally:
            self.unload()
        if not (revision := " ".join(filter(None, (declared.revision, pinned.get("revision"))))):
            raise InputError(
                f"{self._name} declares no revision, so the cache couldn't tell when it changes. "
                "Add one to its answer to describe, or pin one: command:revision=TEXT PROGRAM."
            )
        # Two programs may well both call themselves v1.
        arguments = hashlib.sha256(json.dumps(self._arguments).encode()).hexdigest()[:16]
        self.info = ModelInfo(
            self._name,
            revision,
            declared.precision,
            decoding=f"v1, arguments {arguments}, window {declared.window_s}",
            tasks=("transcribe",),
            languages=tuple(filter(None, map(base_language, declared.languages))) if declared.languages else None,
            guesses_from_context=declared.guesses_from_context,
            batch_size=declared.batch_size,
            engine="command",
            destination="command",
            window_s=declared.window_s,
            regions=(*declared.regions, *(declared.languages or ())),
            files=self._files.whole,
        )

    def load(self) -> None:
        if self._child:
            return
        try:
            if program_digest(self._arguments).code != self._files.code:
                raise InputError(f"{self._name} has been edited since this run began. Run the same command again.")
            if self._start() != self._declared:
                raise InputError(f"{self._name} describes itself differently now. Keep it unchanged while it runs.")
            self._prepare("load")
        except BaseException:
            self.unload()
            raise

    def unload(self) -> None:
        self._stop()

    def transcribe(self, clips: Sequence[Samples], languages: Sequence[str | None]) -> list[str]:
        self.load()
        window_s, size = self.info.window_s, self.info.batch_size
        parts = list(windows_of(clips, window_s) if window_s else enumerate(clips))
        texts: list[list[Transcript]] = [[] for _ in clips]
        for start in range(0, len(parts), size):
            batch = parts[start : start + size]
            heard = self._hear([{"wav": _wav(part), "language": languages[place]} for place, part in batch])
            for (place, _), text in zip(batch, heard, strict=True):
                texts[place].append(text)
        return [Transcript.joined(pieces) for pieces in texts]

    def _hear(self, clips: list[dict[str, str | None]]) -> list[Transcript]:
        try:
            reply = self._ask("transcribe", clips=clips)
            texts = reply.get("texts")
            if not isinstance(texts, list) or [type(text) for text in texts] != [str] * len(clips):
                raise self._garbled("did not give one text for each clip")
        except AttemptError:
            # Now, and not at the next clip, whose time would then include loading the weights.
            try:
                self.load()
            except InputError as error:
                raise StoppedError(str(error)) from None
            raise
        model = reply.get("model")
        return [Transcript(text, model if isinstance(model, str) else None) for text in texts]

    def _start(self) -> _Description:
        try:
            self._child = Child(self._arguments, child_environment())
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            raise InputError(f"{self._arguments[0]} can't be run ({cause}). Check the program's path.") from None
        reply = self._prepare("describe")
        if isinstance(version := reply.get("protocol"), int) and version > PROTOCOL:
            raise InputError(f"{self._name} speaks protocol {version}, and this release only {PROTOCOL}. Upgrade it.")
        try:
            return _Description.model_validate(reply)
        except ValidationError as error:
            fault = error.errors()[0]
            raise InputError(f"{self._name} describes itself wrongly. {fault['loc'][0]}: {fault['msg']}.") from None

    def _prepare(self, ask: str) -> dict[str, Any]:
        try:
            return self._ask(ask)
        except AttemptError as error:
            raise InputError(f"Asked to {ask}, {error}") from None

    def _ask(self, ask: str, **details: object) -> dict[str, Any]:
        if self._child is None:
            raise StoppedError(f"{self._name} was stopped.")
        number = next(self._ids)
        question = json.dumps({"protocol": PROTOCOL, "id": number, "ask": ask, **details})
        try:
            reply = json.loads(self._child.exchange(question.encode(), self._timeout_s))
        except TimeoutError:
            self._stop()
            late = f"{self._name} gave no answer in {self._timeout_s:g} s. Flush each line, or raise --timeout-s."
            raise AttemptError("timeout", late, transient=True) from None
        except EOFError:
            raise AttemptError("crashed", f"{self._name} ended ({self._stop()}).", transient=True) from None
        except (ValueError, RecursionError):
            reply = None
        if not isinstance(reply, dict) or reply.get("id") != number:
            raise self._garbled("wrote a line that is not JSON with the question's id. Send its logs to stderr")
        if reply.get("error"):
            cause = " ".join(str(reply["error"]).split())[:200]
            kind = "out_of_memory" if "out of memory" in cause.lower() else "model_error"
            raise AttemptError(kind, f"{self._name} failed ({cause}).")
        return reply

    def _garbled(self, fault: str) -> AttemptError:
        """A child that is out of step could give one clip's text for another, so it is stopped."""
        self._stop()
        return AttemptError("malformed_reply", f"{self._name} {fault}.", transient=True)

    def _stop(self) -> str:
        child, self._child = self._child, None
        return child.stop() if child else ""


def _parse(line: str) -> tuple[dict[str, str], list[str]]:
    try:
        words = split_line(line)
    except ValueError as error:
        raise InputError(
            f"command:{without_secrets(line)} can't be split into words ({error}). Check its quotes."
        ) from None
    pinned = {}
    while words and (match := re.fullmatch(r"(name|revision)=(.+)", words[0])):
        pinned[match[1]] = match[2]
        del words[0]
    if not words:
        raise InputError(f"command:{line} names no program. Write command:PROGRAM ARGUMENTS.")
    home = str(Path.home())
    return pinned, [home + word[1:] if word.startswith(("~/", "~\\")) else word for word in words]


def _wav(samples: Samples) -> str:
    return base64.b64encode(encode(samples, "WAV")).decode()
