"""Each model's choice wherever a reference uses a spelling family, and how far it moves with the references'."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from statistics import fmean
from typing import NamedTuple, TypeAlias

from earwitness.core.corpus import Clip, Predictions
from earwitness.core.estimates import Estimate, Evidence, Observation
from earwitness.probes.findings import raw_context, set_aside
from earwitness.stats.contrasts import Contrast, Outcome, association, beyond_peers
from earwitness.stats.estimates import Subject, estimate
from earwitness.text.families import Occurrence, Spellings, WrittenForm
from earwitness.text.raw import looks_normalised

MEASURE = "switch_rate"

MIN_SHARED = 0.5
"""A peer that heard less than this share of a model's compared uses is no measure of them."""
NEAR_THE_MIDDLE = 0.15
"""A peer that is steadier than the middle one by more than this has a habit, which says nothing of the text's cues."""


class Use(NamedTuple):
    """One occurrence as one model wrote it. The observation's numerator is 1 if it has the reference's arm."""

    occurrence: Occurrence
    item: Observation

    @property
    def place(self) -> tuple[str, str, str, int]:
        """The same for every model."""
        return self.item.corpus, self.item.clip, self.occurrence.stratum, self.occurrence.start

    @property
    def wrote_first_arm(self) -> int:
        return self.item.numerator if self.occurrence.arm == 0 else 1 - self.item.numerator


class Spelling:
    """One corpus's uses. `occurrences` are those that grammar leaves open. `arms` counts them by stratum and arm."""

    def __init__(self, predictions: Predictions, spellings: Callable[[Clip], Spellings]) -> None:
        self.predictions = predictions
        self.corpus = predictions.corpus
        self.cluster_by, self._clusters = self.corpus.clustering()
        self.normalised = looks_normalised(clip.reference for clip in self.corpus.clips)
        self.has_families = any(spellings(clip) for clip in self.corpus.clips)
        self._spellings = spellings
        self._found: list[tuple[Clip, list[list[Occurrence]]]] = []
        self.occurrences: list[Occurrence] = []
        for clip in () if self.normalised else self.corpus.clips:
            if groups := spellings(clip).occurrences(clip.reference):
                self._found.append((clip, groups))
                self.occurrences += (found for found in chain(*groups) if not found.by_grammar)
        self.arms = Counter((found.stratum, found.arm) for found in self.occurrences)
        self._uses: dict[str, list[Use]] = {}

    def open_choices(self) -> dict[str, float]:
        """By clip id, the uses that can bear on a verdict: those with both arms here, or that a corpus could lend."""
        counts: dict[str, float] = defaultdict(float)
        for clip, groups in self._found:
            for found in chain(*groups):
                has_contrast = found.family.spans_corpora or (found.stratum, 1 - found.arm) in self.arms
                if has_contrast and not (found.by_grammar or found.family.dated):
                    counts[clip.id] += 1
        return dict(counts)

    def can_probe(self, model: str) -> bool:
        hypotheses = self.predictions.hypotheses.get(model)
        if self.normalised or hypotheses is None:
            return False
        # A quick audit transcribes nothing where no clip has a choice, and no text is not normalised text.
        return not (hypotheses and looks_normalised(hypotheses.values()))

    def uses(self, model: str) -> list[Use]:
        if model not in self._uses:
            self._uses[model] = list(self._judge(model)) if self.can_probe(model) else []
        return self._uses[model]

    def row(self, measure: str, model: str, items: Sequence[Observation], group: str | None = None) -> Estimate:
        subject = Subject(measure, model, self.corpus.name)
        return estimate(items, cluster_by=self.cluster_by, group=group, subject=subject)

    def arms_for(self, audited: "Spelling") -> set[tuple[str, int]]:
        """The arms that are this corpus's convention, and that the audited one lacks or uses less.

        Two corpora differ in their kind of text, so a family that follows the register is never lent.
        """
        lent = set()
        for found in self.occurrences:
            arm, other_arm = (found.stratum, found.arm), (found.stratum, 1 - found.arm)
            differs = audited.arms[arm] < audited.arms[other_arm] and self.arms[arm] >= self.arms[other_arm]
            if differs and found.family.spans_corpora:
                lent.add(arm)
        return lent

    @cached_property
    def _choices(self) -> dict[str, dict[str, list[WrittenForm | None]]]:
        """By clip id and hypothesis, since many models write the same."""
        choices: dict[str, dict[str, list[WrittenForm | None]]] = {}
        for clip, groups in self._found:
            texts = [own.get(clip.id, "") for own in self.predictions.hypotheses.values()]
            uses = list(chain(*groups))
            if all(found.by_grammar for found in uses):
                choices[clip.id] = {text: [None] * len(uses) for text in texts}
            else:
                choices[clip.id] = self._spellings(clip).choices(clip.reference, groups, texts)
        return choices

    def _judge(self, model: str) -> Iterator[Use]:
        for clip, groups in self._found:
            text = self.predictions.hypotheses[model].get(clip.id)
            place = MEASURE, model, self.corpus.name, clip.id, self._clusters[clip.id]
            for found, choice in zip(chain(*groups), self._choices[clip.id][text or ""], strict=True):
                if text is not None and choice and not (found.by_grammar or choice.by_grammar):
                    evidence = _evidence(clip, found, choice, text)
                    agrees = int(choice.arm == found.arm)
                    yield Use(found, Observation(*place, agrees, 1, group=found.family.name, evidence=evidence))
                else:
                    unheard = "no_hypothesis" if text is None else "misheard"
                    cause = "decided_by_grammar" if found.by_grammar or choice is not None else unheard
                    yield Use(found, Observation(*place, 0, 0, cause, found.family.name))


def _evidence(clip: Clip, found: Occurrence, choice: WrittenForm, hypothesis: str) -> Evidence:
    text = clip.reference
    before, after = raw_context(text, found.start, found.end)
    return Evidence(before, text[found.start : found.end], None, choice.text, after, text, hypothesis, clip.audio)


Arms: TypeAlias = tuple[list[Use], list[Use]]


@dataclass(frozen=True, slots=True)
class Switching:
    """One model on some uses.

    `counted` has every use, with all but each stratum's worse arm set aside. `compared` has the strata that have both
    arms, and `moves` is the association over them.
    """

    counted: list[Observation]
    compared: list[Arms]
    moves: Contrast | None

    def choices(self) -> dict[object, int]:
        """By place, 1 where the model wrote the first arm."""
        return {use.place: use.wrote_first_arm for first, second in self.compared for use in first + second}


def switching(uses: Sequence[Use]) -> Switching:
    counted = []
    strata: dict[str, Arms] = defaultdict(lambda: ([], []))
    for use in uses:
        if use.item.excluded or use.occurrence.family.dated:
            counted.append(set_aside(use.item, "decided_by_age"))
        else:
            strata[use.occurrence.stratum][use.occurrence.arm].append(use)

    compared, tables = [], []
    for first, second in strata.values():
        if not (first and second):
            counted += (set_aside(use.item, "one_arm") for use in first or second)
            continue
        worse, better = sorted((first, second), key=lambda arm: fmean(use.item.numerator for use in arm))
        counted += (use.item for use in worse)
        counted += (set_aside(use.item, "better_arm") for use in better)
        compared.append((first, second))
        tables.append((_first_arm_items(first), _first_arm_items(second)))
    return Switching(counted, compared, association(tables))


def _first_arm_items(arm: Sequence[Use]) -> list[Observation]:
    return [use.item._replace(numerator=use.wrote_first_arm) for use in arm]


def excess_over(own: Switching, peers: Sequence[Switching]) -> Contrast | None:
    """The model's movement beyond that of the steadier half of its peers, or None if no peer heard the same uses.

    So several models that switch can't hide each other, and one fixed habit can't accuse all who follow the text.
    """
    places = own.choices().keys()
    witnesses = []
    for peer in peers:
        choices = peer.choices()
        if peer.moves and len(choices.keys() & places) >= MIN_SHARED * len(places):
            witnesses.append((peer.moves.value, choices))
    if not (witnesses and own.moves):
        return None
    effects = sorted(effect for effect, _ in witnesses)
    middle = effects[max(len(effects) // 2 - 1, 0)]
    steadier = [choices for effect, choices in witnesses if middle - NEAR_THE_MIDDLE <= effect <= middle]
    return beyond_peers(own.moves, [_less_peers(arms, steadier) for arms in own.compared])


def _less_peers(arms: Arms, peers: Sequence[dict[object, int]]) -> tuple[list[Outcome], list[Outcome]]:
    """Each of a stratum's choices, less the share of the peers who wrote the first arm at that place."""
    shares: list[dict[object, float]] = [{}, {}]
    for arm, known in zip(arms, shares, strict=True):
        for use in arm:
            if written := [peer[use.place] for peer in peers if use.place in peer]:
                known[use.place] = fmean(written)
    if not all(shares):
        # Peers that heard only one arm say nothing of how an honest model moves between the two.
        shares = [{}, {}]

    outcomes: tuple[list[Outcome], list[Outcome]] = ([], [])
    for arm, known, differences in zip(arms, shares, outcomes, strict=True):
        usual = fmean(known.values()) if known else 0.0
        for use in arm:
            differences.append(Outcome(use.item.cluster, use.wrote_first_arm - known.get(use.place, usual)))
    return outcomes
