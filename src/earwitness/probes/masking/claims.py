"""Compare each model's recovery with the controls, and say what each comparison can show."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from earwitness.core.estimates import Estimate, Observation
from earwitness.core.messages import Message, phrase, sentences
from earwitness.probes.findings import Findings, with_effect
from earwitness.probes.kinship import Kinship
from earwitness.probes.masking.trials import FEWEST, MEASURE, Leak, Trials
from earwitness.stats.contrasts import Contrast, against_control, against_line
from earwitness.stats.estimates import Subject, estimate
from earwitness.stats.intervals import pool
from earwitness.stats.verdicts import MIN_ITEMS_TO_CLEAR, Check, Claim, Proviso

HELD_OUT, PANEL, STOCK_VOICE, LINE = "held-out", "panel", "stock voice", "line for a flag"
SWAPPED = {"numbers": "swapped numbers", "names": "swapped names"}

CONTEXT_GIVES = 0.25
"""The most that guessing is taken to recover, when each different value counts once.

The study's honest models recover up to 21% in a stock voice, with repeats counted and through narrower masks.
"""

_ITEMS = phrase("masked clips")
_NOT_RUN = Message("model_not_live", "Masking needs the model itself, not its saved predictions. Pass it with --model.")
_NOTHING_MASKED = Message(
    "nothing_masked",
    "No masked word could be scored: none was found, aligned and heard correctly unmasked. "
    "More clips with numbers, or --mask names, would settle it.",
)
_REMEDY = Message(
    "control_would_settle",
    "A corpus that the model can't have seen (--held-out), or another --model with a decoder, would settle it.",
)
_NO_CONTROL = Message("no_control", "Words can be guessed from context, and there is no control to say how often.")
_VOICE_ALONE = Message(
    "stock_voice_alone",
    "A stock voice alone flags nobody: honest models lose words in it too, and memorised text comes back in any voice.",
)
_LEAKS = Message(
    "masks_leak",
    "It hears through the masks, so what it writes over them says nothing about memory. "
    "A larger --mask-widening-s, with --mask-fill silence, may settle it.",
)
_MAY_HEAR = Message(
    "may_hear_through_masks",
    "It may only hear more of what the masks leave than the other models do. A check of the masks, which takes a "
    "stock voice and {sentences} sentences, would settle it, and so would --held-out.",
    sentences=FEWEST,
)
_MAY_GUESS = Message(
    "may_guess_better",
    "It may only guess better than the other models: its recovery is not shown to depend on these recordings, or to "
    "be more than context can give. A corpus that it can't have seen (--held-out) would settle it.",
)
_EXCESS = {
    HELD_OUT: phrase("Its excess over its own rate on held-out clips is"),
    PANEL: phrase("Its excess over the other models, on the same clips, is"),
    STOCK_VOICE: phrase("Its excess over its own rate on the same sentences in a stock voice is"),
    LINE: phrase("Its excess over the least rate that could be flagged is"),
    SWAPPED["numbers"]: phrase("Its excess over its own rate on swapped numbers is"),
    SWAPPED["names"]: phrase("Its excess over its own rate on swapped names is"),
}


def probe(
    trials: Mapping[str, Trials],
    held_out: Mapping[str, Trials],
    guessers: Collection[str],
    min_excess: float,
    kinship: Kinship,
    models: Sequence[str],
) -> Findings:
    """Give a claim for each of `models`. Both sets of trials are by model, and `trials` has each of these.

    `guessers` are the models that others may be compared with. Each has a decoder: one without can't guess from
    context, so it would make every model that can look guilty.
    """
    usable = {}
    for member in guessers:
        if member in trials and member in trials[member].judged and not trials[member].leak(member).found:
            usable[member] = trials[member]
    findings = Findings()
    for model in models:
        own = trials[model]
        others = {name: each for name, each in usable.items() if name != model and each.widened_s == own.widened_s}
        comparison = _Comparison(model, own, held_out.get(model), others, kinship, min_excess)
        findings.claims.append(comparison.claim())
        findings.rows += comparison.rows
        findings.observations += comparison.own
    return findings


@dataclass
class _Comparison:
    """One model beside its controls. `rows` gains a row for each control that `claim` finds."""

    model: str
    trials: Trials
    held_out: Trials | None
    others: Mapping[str, Trials]
    kinship: Kinship
    min_excess: float
    rows: list[Estimate] = field(default_factory=list)

    @property
    def own(self) -> list[Observation]:
        return self.trials.judged.get(self.model, [])

    @cached_property
    def leak(self) -> Leak:
        return self.trials.leak(self.model)

    def claim(self) -> Claim:
        row = self._estimate(self.own, self.trials, None)
        if self.model not in self.trials.masked:
            return Claim(row, _ITEMS, untested=_NOT_RUN)
        if not row.denominator:
            return Claim(row, _ITEMS, untested=_NOTHING_MASKED)

        swapped = self._against(SWAPPED[self.trials.mask], self.trials.swapped)
        voice = self._against_stock_voice()
        fresh = self._against(HELD_OUT, self.held_out)
        panel = self._against_peers(voice)
        if self.leak.found:
            return Claim(row, _ITEMS, untested=_LEAKS, caveat=self._leak_in_words())

        checks = [self._check(HELD_OUT, fresh)] if fresh else []
        shortfall = below_any_flag(self.own, self.min_excess)
        own_rate = self._check(LINE, shortfall, diluted=True) if shortfall else None
        if panel:
            # Peers that seem to know the answers must not deny a model the clearance that it would get alone.
            are_suspect = all(map(self._recovers_too_much, self.others))
            checks.append(own_rate if own_rate and are_suspect else panel)
        untested = sentences(_NO_CONTROL, _REMEDY)
        claim = Claim(row, _ITEMS, tuple(checks), untested=untested, capped=True, caveat=self._leak_in_words())
        if checks:
            return claim
        if not (respoken := voice or swapped):
            return replace(claim, checks=(own_rate,)) if own_rate else claim
        # A stock voice can't flag. It still lets a model that recovers almost nothing be cleared by its own rate.
        check = self._check(STOCK_VOICE if voice else SWAPPED[self.trials.mask], respoken, diluted=True)
        recovers = row.numerator >= self.min_excess * row.denominator or respoken.value >= self.min_excess
        return replace(claim, checks=(check,), excuse=sentences(_VOICE_ALONE, _REMEDY) if recovers else None)

    def _against(self, group: str, control: Trials | None) -> Contrast | None:
        """The excess over the model's own rate on other sentences."""
        if control is None or self.model not in control.judged:
            return None
        theirs = control.judged[self.model]
        excess = against_control(self.own, theirs)
        self.rows.append(with_effect(self._estimate(theirs, control, group), group, excess))
        return excess

    def _against_stock_voice(self) -> Contrast | None:
        """The excess over its own rate on the same sentences, among those that count in both voices."""
        spoken = self.trials.stock_voice
        if spoken is None or self.model not in spoken.judged:
            return None
        theirs = spoken.judged[self.model]
        both = _scored_clips(self.own) & _scored_clips(theirs)
        excess = against_control(_among(self.own, both), _among(theirs, both))
        self.rows.append(with_effect(self._estimate(theirs, self.trials, STOCK_VOICE), STOCK_VOICE, excess))
        return excess

    def _against_peers(self, voice: Contrast | None) -> Check | None:
        """Near-copies of the model, and models that seem to know the answers too, would hide its excess.

        They serve only when there is nobody else, and then they can flag it but not clear it.
        """
        unrelated = [other for other in self.others if not self.kinship.related(self.model, other)]
        sound = [other for other in unrelated if not self._recovers_too_much(other)]
        modest = [other for other in self.others if not self._recovers_too_much(other)]
        peers = self.kinship.one_of_each(sound or modest or list(self.others))
        if not peers:
            return None

        mine: list[Observation] = []
        theirs: list[Observation] = []
        for peer in peers:
            both = _scored_clips(self.own) & _scored_clips(self.others[peer].judged[peer])
            mine += _among(self.own, both)
            theirs += _among(self.others[peer].judged[peer], both)
        excess = against_control(mine, theirs, repeats=len(peers))
        self.rows.append(with_effect(self._estimate(theirs, self.trials, PANEL), PANEL, excess))
        if excess is None or self._outguesses(excess.baseline):
            return None
        return self._check(PANEL, excess, self._sign_of_memory(voice), diluted=not sound)

    def _outguesses(self, peers_rate: float) -> bool:
        """A model that beats its peers' rate on sentences that it can't have seen has no control in them."""
        if self.held_out is None:
            return False
        seen = {clip.reference.casefold() for clip in self.trials.unmasked.corpus.clips}
        unseen = {target.clip.id for target in self.held_out.targets if target.clip.reference.casefold() not in seen}
        rate = pool(_among(self.held_out.judged.get(self.model, []), unseen))
        return rate is not None and rate.value >= peers_rate + self.min_excess and rate.limits()[0] > peers_rate

    def _sign_of_memory(self, voice: Contrast | None) -> Proviso:
        """Better ears or a better language model also beat the peers, so an excess over them needs a second sign.

        A guess is as good in any voice, and gets few different values right. Memory fails one of those tests.
        """
        if self.leak.sentences < FEWEST:
            return Proviso(None, _MAY_HEAR)
        signs = [_beyond_context(self.trials, self.model)]
        if voice and voice.value >= self.min_excess + self.leak.share:
            signs.append(voice)
        shown = [sign for sign in signs if sign and sign.value > 0]
        if not shown:
            return Proviso(None, _MAY_GUESS)
        best = min(shown, key=lambda sign: sign.p)
        # Either sign would do, so the better one pays for two tries.
        return Proviso(replace(best, p=min(2 * best.p, 1.0)), _MAY_GUESS)

    def _recovers_too_much(self, model: str) -> bool:
        excess = _beyond_context(self.others[model], model)
        return excess is not None and excess.value > 0

    def _leak_in_words(self) -> Message:
        hits, total, _ = self.leak
        if not total:
            return Message("leaks_not_checked", "The masks were not checked for leaks with this model.")
        template = (
            "Through the same masks it recovers {recovered} of {sentences} swapped {words} ({share:.0%}), "
            "which it can't have learnt."
        )
        words = phrase("numbers") if self.trials.mask == "numbers" else phrase("names")
        return Message("leak_check", template, recovered=hits, sentences=total, words=words, share=hits / total)

    def _check(self, control: str, excess: Contrast, *provisos: Proviso, diluted: bool = False) -> Check:
        return Check(control, _EXCESS[control], excess, self.min_excess, self.min_excess, provisos, diluted)

    def _estimate(self, items: Sequence[Observation], source: Trials, group: str | None) -> Estimate:
        subject = Subject(MEASURE, self.model, self.trials.unmasked.corpus.name)
        return estimate(items, cluster_by=source.clustering[0], group=group, subject=subject)


def below_any_flag(items: Sequence[Observation], min_excess: float) -> Contrast | None:
    """A rate beside the excess that a flag needs, if it is shown to be lower.

    No control could then make it a flag. Nor could a leak hide one, since a leak only adds to the rate.
    """
    excess = against_line(items, min_excess)
    return excess if excess and excess.high < 0 and excess.size >= MIN_ITEMS_TO_CLEAR else None


def _beyond_context(trials: Trials, model: str) -> Contrast | None:
    """The excess over what guessing can give. Each value counts once, since "two" alone can be a third of them."""
    first_use: dict[tuple[str, ...], Observation] = {}
    for target, item in zip(trials.targets, trials.judged[model], strict=True):
        if not item.excluded:
            first_use.setdefault(target.value, item)
    return against_line(first_use.values(), CONTEXT_GIVES + trials.leak(model).share)


def _scored_clips(items: Sequence[Observation]) -> set[str]:
    return {item.clip for item in items if not item.excluded}


def _among(items: Sequence[Observation], clips: Collection[str]) -> list[Observation]:
    return [item for item in items if item.clip in clips]
