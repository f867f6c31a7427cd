"""Marks: places where two spellings are equally right, and a secret key chooses the one that is published."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

Choices: TypeAlias = tuple[int, ...]
"""For each place of one sentence, which of its two spellings: 0 or 1."""


class MarkPlace(NamedTuple):
    """`text[start:end]` is one of the two `spellings`. `forms` are the ways in which a transcript may write each.

    The places of one `family` have their spellings in the same order, such as British before American.
    """

    start: int
    end: int
    spellings: tuple[str, str]
    forms: tuple[tuple[str, ...], tuple[str, ...]]
    family: str
    is_title: bool = False


class MarkableSentence(NamedTuple):
    """A reference as it was before marking, with the ids of the clips that have it. Nothing here depends on a key."""

    text: str
    language: str
    places: tuple[MarkPlace, ...]
    clips: tuple[str, ...] = ()

    def choice_at(self, place: MarkPlace) -> int:
        """Which of the two spellings the text has."""
        return place.spellings.index(self.text[place.start : place.end])

    def spelt(self, choices: Sequence[int]) -> str:
        parts, done = [], 0
        for place, choice in zip(self.places, choices, strict=True):
            parts += [self.text[done : place.start], place.spellings[choice]]
            done = place.end
        return "".join(parts) + self.text[done:]


@dataclass(frozen=True, slots=True)
class MarkedCopy:
    """One version of the references. `choices` are by sentence. The copy for everyone has no `recipient`."""

    recipient: str | None
    choices: Sequence[Choices] = field(repr=False)


@dataclass(frozen=True, slots=True)
class CorpusMarks:
    """What one commitment covers, laid on a corpus. `numbers` says, by clip id, which of the `sentences` a clip has.

    `draw` names the public random value that the choices rest on, if they do, and `value` is that value.
    """

    commitment: str
    sentences: Sequence[MarkableSentence] = field(repr=False)
    numbers: Mapping[str, int] = field(repr=False)
    copies: Sequence[MarkedCopy]
    draw: str | None = None
    value: str | None = None
    untested_copies: int = 0
    """Other copies of this corpus that the key made. They count in the correction for multiple tests."""


Marks: TypeAlias = Mapping[str, Sequence[CorpusMarks]]
"""All that an audit's keys have marked, by corpus name."""
