"""What the commands that prepare a corpus found or made."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from earwitness.core.results import Result

MatchKind: TypeAlias = Literal["audio", "text", "provenance"]
MATCH_KINDS: tuple[MatchKind, ...] = ("audio", "text", "provenance")


@dataclass(frozen=True, slots=True)
class Finding:
    """One thing to put right. `check` is a snake_case name, and `clips` are the ids that it is about, if any."""

    check: str
    message: str
    clips: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Match:
    """A clip, and one in the other corpus that overlaps with it.

    `shared` says what a match by provenance has in common, such as the speaker. `similarity` is at most 1.
    `clip_s` and `other_s` are one moment at which the two sound the same.
    """

    clip: str
    other: str
    by: MatchKind
    shared: str | None = None
    similarity: float | None = None
    clip_s: float | None = None
    other_s: float | None = None


@dataclass(frozen=True, slots=True)
class SampleSize:
    """The corpus that would show a WER difference between two systems. `control` is None if the pilot had one.

    The range is what the pilot's own small size leaves open. `detectable` is the difference that the pilot could show.
    """

    model: str
    control: str | None
    difference: float
    clips: int
    clips_low: int
    clips_high: int
    clusters: int
    cluster_by: str
    duration_s: float | None
    detectable: float


@dataclass(frozen=True, slots=True)
class WrittenPart:
    """A manifest that was written."""

    name: str
    path: str
    clips: int
    duration_s: float | None


@dataclass(frozen=True, slots=True, repr=False)
class CorpusResult(Result):
    """A result with what `corpus check`, `leaks`, `size`, `split` or `build` adds to it."""

    findings: tuple[Finding, ...] = ()
    matches: tuple[Match, ...] = ()
    sizes: tuple[SampleSize, ...] = ()
    parts: tuple[WrittenPart, ...] = ()
