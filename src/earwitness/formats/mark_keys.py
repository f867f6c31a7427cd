"""The key file of `corpus mark`, and what follows from it: each commitment, and each copy's choices.

It is JSON Lines, and lines are only ever added. The first has the secret. A `marking` has the places and the
recipients, so that its commitment fixes all that an owner could otherwise choose after seeing a model's transcripts.
A `value` is the public random value that one marking waited for.
"""

import hashlib
import hmac
import json
import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

from earwitness.core.disk import folder_lock, stop_if_full, write_whole
from earwitness.core.errors import InputError
from earwitness.core.marks import MarkableSentence, MarkedCopy, MarkPlace
from earwitness.formats import files

FORMAT = "earwitness-marks-key"
SCHEMA = 1
SECRET_BYTES = 32

_HAS_A_WORD = re.compile(r"[\w%§°]")


@dataclass(frozen=True, slots=True)
class Marking:
    """All that one commitment covers, but for the secret. None among the `recipients` is the copy for everyone.

    `corpus` is a digest of the references, and `options` one of what decided the places. `draw` names the public
    random value that the choices wait for, if they do.
    """

    corpus: str
    options: str
    recipients: tuple[str | None, ...]
    draw: str | None
    sentences: tuple[MarkableSentence, ...] = field(repr=False)

    def record(self) -> dict[str, object]:
        return {
            "record": "marking",
            "corpus": self.corpus,
            "options": self.options,
            "recipients": self.recipients,
            "draw": self.draw,
            "sentences": self.sentences,
        }


@dataclass(slots=True)
class MarkKey:
    """`markings` and `values` are by commitment, in the order in which they were made."""

    secret: bytes = field(default_factory=lambda: secrets.token_bytes(SECRET_BYTES), repr=False)
    markings: dict[str, Marking] = field(default_factory=dict)
    values: dict[str, str] = field(default_factory=dict)

    def add(self, marking: Marking) -> str:
        """Give its commitment. That reveals nothing, since the secret is too long to guess."""
        commitment = hashlib.sha256(_canonical([FORMAT, SCHEMA, self.secret.hex(), marking.record()])).hexdigest()
        self.markings[commitment] = marking
        return commitment

    def is_waiting(self, commitment: str) -> bool:
        return self.markings[commitment].draw is not None and commitment not in self.values

    def copy(self, commitment: str, recipient: str | None) -> MarkedCopy:
        """Each place of each copy has a bit of its own."""
        seed = hmac.digest(self.secret, _canonical([commitment, self.values.get(commitment), recipient]), "sha256")
        choices = []
        for number, sentence in enumerate(self.markings[commitment].sentences):
            names = (f"{number}:{at}".encode() for at in range(len(sentence.places)))
            choices.append(tuple(hmac.digest(seed, name, "sha256")[0] & 1 for name in names))
        return MarkedCopy(recipient, choices)

    def records(self) -> Iterator[Mapping[str, object]]:
        yield {"format": FORMAT, "schema": SCHEMA, "secret": self.secret.hex()}
        yield from (marking.record() for marking in self.markings.values())
        yield from ({"record": "value", "commitment": each, "value": value} for each, value in self.values.items())


def plain_value(value: str) -> str:
    """A public value without its case, spacing or 0x. Otherwise each way to write it would be another try."""
    return "".join(filter(str.isalnum, value.casefold().strip().removeprefix("0x")))


def _canonical(value: object) -> bytes:
    return json.dumps(value, sort_keys=True, separators=(",", ":")).encode()


def read_key(argument: str | Path) -> MarkKey:
    """No error quotes the file."""
    path = files.checked(argument)
    foreign = InputError(f"{path} is not a key that `earwitness corpus mark` made. Name the file that its --key named.")
    if not path.is_file():
        raise foreign
    lines = [line for line in files.read_bytes(path).splitlines() if line.strip()]
    try:
        head = json.loads(lines[0])
        is_ours, is_newer = head["format"] == FORMAT, head["schema"] > SCHEMA
    except (ValueError, LookupError, TypeError, RecursionError):
        raise foreign from None
    if not is_ours:
        raise foreign
    if is_newer:
        raise InputError(f"{path} was written by a newer Earwitness. Upgrade to use it.")

    number = 1
    try:
        key = MarkKey(bytes.fromhex(head["secret"]))
        _require(len(key.secret) == SECRET_BYTES)
        for number, line in enumerate(lines[1:], start=2):  # noqa: B007
            _enter(json.loads(line), key)
    except (ValueError, LookupError, TypeError, RecursionError):
        raise InputError(f"{path}, line {number}: the key is damaged, or was edited. Use an unchanged copy.") from None
    return key


def _enter(record: dict[str, Any], key: MarkKey) -> None:
    if record["record"] == "value":
        # A value that no commitment waits for could have been chosen to suit a model.
        _require(key.is_waiting(record["commitment"]) and _texts([record["value"]])[0] == plain_value(record["value"]))
        key.values[record["commitment"]] = record["value"]
        return
    recipients, draw = tuple(record["recipients"]), record["draw"]
    _texts([record["corpus"], record["options"], *(each for each in (draw, *recipients) if each is not None)])
    _require(record["record"] == "marking" and bool(recipients))
    sentences = tuple(map(_sentence, record["sentences"]))
    key.add(Marking(record["corpus"], record["options"], recipients, draw, sentences))


def _sentence(stored: Sequence[Any]) -> MarkableSentence:
    text, language, stored_places, clips = stored
    _texts([text, language])
    places = []
    for start, end, (first, second), (first_forms, second_forms), family, is_title in stored_places:
        _texts([first, second, family])
        forms = _texts(first_forms), _texts(second_forms)
        _require(
            text[start:end] in (first, second) and all(forms) and all(map(_HAS_A_WORD.search, forms[0] + forms[1]))
        )
        places.append(MarkPlace(start, end, (first, second), forms, family, bool(is_title)))
    _require(all(one.end <= other.start for one, other in pairwise(places)))
    return MarkableSentence(text, language, tuple(places), _texts(clips))


def _texts(values: Sequence[Any]) -> tuple[str, ...]:
    _require(isinstance(values, list) and all(isinstance(value, str) for value in values))
    return tuple(values)


def _require(holds: bool) -> None:
    if not holds:
        raise ValueError


@contextmanager
def extending(argument: str | Path) -> Iterator[MarkKey]:
    """Lend the key, or a new one if there is no such file. What the block adds is stored, unless it fails."""
    path = Path(argument).expanduser().resolve()
    with _explained(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with folder_lock(path.parent):
            is_new = not path.exists()
            key = MarkKey() if is_new else read_key(argument)
            stored = b"" if is_new else files.read_bytes(path).rstrip() + b"\n"
            known = set() if is_new else set(map(_canonical, key.records()))
            yield key
            if added := [line + b"\n" for line in map(_canonical, key.records()) if line not in known]:
                write_whole(path, [stored, *added], private=True, durable=True)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        stop_if_full(error, path)
        raise InputError(f"Can't write the key {path}: {error.strerror}. Give --key another path.") from error
