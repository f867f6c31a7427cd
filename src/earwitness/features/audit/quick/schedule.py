"""The looks that a quick audit takes at one probe's places in one corpus, and the clips of each.

It starts with the clips that have the most places for each second of audio, and takes more whenever the model seems to
copy. Those clips are short, and a model can copy more in long ones, so they never clear it. That takes a random sample.
Both orders, and every look in them, are fixed before any answer is seen. The answers only choose which looks are taken.
"""

from collections import Counter, deque
from collections.abc import Mapping, Sequence
from random import Random
from typing import Literal, NamedTuple

from earwitness.core.corpus import Clip, Corpus
from earwitness.core.estimates import Verdict
from earwitness.probes.interface import Probe
from earwitness.stats.sequential import Look, look_sizes
from earwitness.stats.verdicts import MIN_ITEMS_TO_CLEAR

FIRST_LOOK = 22
"""A flag takes 20 places at which the model took a side, and it takes none at a few."""
FEWEST_TO_CLEAR = 1.25 * MIN_ITEMS_TO_CLEAR
"""A smaller sample seldom has enough effective items, so a look at it would be wasted."""
SAME_CLUSTER = 0.05
"""How much less a clip is taken to tell for each place of its cluster that comes before it."""
_CHARACTERS_PER_S = 15


class Stage(NamedTuple):
    """One look, at these clip ids: the `chosen` ones, a sample that was `drawn`, or `all` that have a place."""

    kind: Literal["chosen", "drawn", "all"]
    clips: frozenset[str]
    look: Look

    def settles(self, verdict: Verdict | None) -> bool:
        return self.kind == "all" or verdict == "flagged" or (self.kind == "drawn" and verdict == "not_flagged")


class Schedule:
    """`places` has the number in each clip. `stage` is the look to take now, and `clips` are all that have a place.

    To hear them `at_once` is to take only the last look.
    """

    def __init__(self, corpus: Corpus, places: Mapping[str, float], seed: int, probe: Probe, *, at_once: bool) -> None:
        self._audible = {clip.id for clip in corpus.clips if clip.audio}
        useful = [clip for clip in corpus.clips if clip.audio and clip.id in places]
        self.clips = frozenset(clip.id for clip in useful)
        self._places, self._clears_early = places, probe.clears_early
        at_random = Random(seed).sample(useful, len(useful))

        sizes = [] if at_once else look_sizes(FIRST_LOOK, sum(places[clip] for clip in self.clips))
        sample_sizes = [size for size in sizes if size >= FEWEST_TO_CLEAR] if probe.clears_early else []
        planned = len(sizes) + len(sample_sizes)
        by_worth = _most_telling_first(at_random, places, corpus.clustering()[1])
        if sample_sizes and probe.asks:
            # Each clip is altered once and heard twice, so it starts with those that a clearance would need anyway.
            needed = self._first(at_random, sample_sizes[0])
            by_worth.sort(key=lambda clip: clip.id not in needed)
        self._chosen: deque[Stage] = deque()
        self._drawn: deque[Stage] = deque()
        for size in sizes:
            self._chosen.append(Stage("chosen", self._first(by_worth, size), Look.early(planned, len(sizes))))
        for size in sample_sizes:
            sample = self._first(at_random, size)
            look = Look.early(planned, len(sample_sizes), drawn=len(sample) / len(useful))
            self._drawn.append(Stage("drawn", sample, look))
        self._last = Look.last(planned)
        self.go_on(seems_to_copy=True)

    def go_on(self, *, seems_to_copy: bool) -> None:
        """Move to the next look in the order that could settle it, or to the last if that order has no more."""
        # Where a clearance takes every clip, another look on the way there costs no audio.
        waiting = self._chosen if seems_to_copy or not self._clears_early else self._drawn
        self.stage = waiting.popleft() if waiting else Stage("all", self.clips, self._last)

    def add(self, places: Mapping[str, float]) -> bool:
        """Say whether these are in clips that the plan lacks. If so, it gives up the early looks and takes them all."""
        new = (places.keys() & self._audible) - self.clips
        if new:
            self.clips |= new
            self.stage = Stage("all", self.clips, self._last)
        return bool(new)

    def _first(self, order: Sequence[Clip], size: int) -> frozenset[str]:
        taken, places = [], 0.0
        for clip in order:
            if places >= size:
                break
            taken.append(clip.id)
            places += self._places[clip.id]
        return frozenset(taken)


def _most_telling_first(clips: Sequence[Clip], places: Mapping[str, float], clusters: Mapping[str, str]) -> list[Clip]:
    """By places for each second. One speaker's places tell less than as many from several, so they are spread out."""
    worth = {clip.id: places[clip.id] / seconds_of(clip) for clip in clips}
    earlier: Counter[str] = Counter()
    for clip in sorted(clips, key=lambda clip: -worth[clip.id]):
        worth[clip.id] /= 1 + SAME_CLUSTER * earlier[clusters[clip.id]]
        earlier[clusters[clip.id]] += round(places[clip.id]) or 1
    return sorted(clips, key=lambda clip: -worth[clip.id])


def seconds_of(clip: Clip) -> float:
    """A clip's length, or a guess from its text where the corpus gives none. No audio is opened."""
    return clip.duration_s or max(len(clip.reference), 1) / _CHARACTERS_PER_S
