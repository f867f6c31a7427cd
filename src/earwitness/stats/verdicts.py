"""Three-way verdicts, corrected for everything that one audit tested."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from earwitness.core.estimates import Absence, Estimate, Verdict
from earwitness.core.messages import Message, phrase, sentences
from earwitness.stats.contrasts import Contrast
from earwitness.stats.intervals import ALPHA
from earwitness.stats.student import multiplier

POWER_Z = 0.8416
"""The normal quantile for detecting an effect four times in five."""
HOPELESS_FACTOR = 50
PROOF_ALPHA = 0.001
"""An exact test's flag is called proof, and can name a culprit. One false flag in twenty audits would be too many."""

# A clearance from an audit that would have missed a real copier means nothing. The known ones exceed their peers by
# 30 to 40 points, so an audit must be able to detect that much, and on enough items for its intervals to hold.
MAX_DETECTABLE = 0.40
MIN_ITEMS_TO_CLEAR = 30

_UNITS = {
    str(unit): unit
    for unit in (phrase("clip"), phrase("speaker"), phrase("recording"), phrase("passage"), phrase("mark"))
}


@dataclass(frozen=True, slots=True)
class Proviso:
    """A second contrast that must be significant too, and what to say when it isn't."""

    contrast: Contrast | None
    otherwise: Message


@dataclass(frozen=True, slots=True)
class Check:
    """One control's test. It flags a significant excess of `flag_at` or more, and clears below `clear_below`.

    `lead_in` is the start of a sentence that the size of the effect continues, and `where` is any end to it.
    A `diluted` contrast can understate the excess, so it can flag a model but not clear it.
    `margin` is how much honest models differ. The contrast's p-value is tested against it, on one side.
    An effect that `is_share` is worded as one, and gives its own `detectable`, since it is no difference of rates.
    A p-value that `is_exact` decides a flag alone, at `PROOF_ALPHA`, since no honest model has any excess.
    """

    control: str
    lead_in: Message
    contrast: Contrast
    flag_at: float
    clear_below: float
    provisos: tuple[Proviso, ...] = ()
    diluted: bool = False
    margin: float = 0.0
    is_share: bool = False
    detectable: float | None = None
    where: Message | None = None
    is_exact: bool = False


@dataclass(frozen=True, slots=True)
class Claim:
    """One model's overall row for one probe, with its checks. `items` names what is counted, in the plural.

    With no checks, `untested` says why and what would help. `capped` means that no excess can be larger than
    the row's own rate. The reason opens with `tally` and ends with `caveat`, whatever the verdict. An `obstacle` says
    why the model can't be cleared, and an `excuse` why it can't be flagged either. `if_flagged` and
    `rows_if_flagged` are shown only with a flag. Near-copies of one system name the same `family`. From the claim as it
    is decided, `without` gives each witness that it rests on, and what the claim would be without that one.
    """

    row: Estimate
    items: Message
    checks: tuple[Check, ...] = ()
    untested: Message | None = None
    capped: bool = False
    tally: Message | None = None
    caveat: Message | None = None
    obstacle: Message | None = None
    excuse: Message | None = None
    if_flagged: Message | None = None
    rows_if_flagged: tuple[Estimate, ...] = ()
    family: str = ""
    without: "Callable[[Claim], Iterable[tuple[str, Claim]]] | None" = field(default=None, compare=False, repr=False)


class Tested(NamedTuple):
    """How many tests one system had, on one measure and corpus."""

    corpus: str
    measure: str
    family: str
    tests: int


def decide(claims: Sequence[Claim], alpha: float, earlier: Sequence[Tested] = ()) -> list[Estimate]:
    """Give each claim's row its verdict and reason, in order, followed by the rows that go with the flags.

    The correction for multiple tests spans the `earlier` ones too.
    """
    tests = _count_tests(claims, earlier)
    rows = [_decide(claim, alpha, tests) for claim in claims]
    flagged = [claim for claim, row in zip(claims, rows, strict=True) if row.verdict == "flagged"]
    return rows + [row for claim in flagged for row in claim.rows_if_flagged]


def decide_without_witnesses(claims: Sequence[Claim], alpha: float, earlier: Sequence[Tested] = ()) -> list[Absence]:
    """Decide each claim again without each of its witnesses, under the correction that `decide` makes."""
    tests, absences = _count_tests(claims, earlier), []
    for claim in claims:
        for witness, reduced in claim.without(claim) if claim.without else ():
            row = _decide(reduced, alpha, tests)
            assert row.verdict
            subject, counts = (row.measure, row.model, row.corpus), (row.numerator, row.denominator)
            effect = (row.effect, row.effect_low, row.effect_high)
            absences.append(Absence(*subject, witness, row.verdict, str(row.reason), *counts, *effect))
    return absences


def _count_tests(claims: Sequence[Claim], earlier: Sequence[Tested]) -> int:
    return max(sum(each.tests for each in distinct_tests(claims, earlier)), 1)


def distinct_tests(claims: Sequence[Claim], earlier: Sequence[Tested] = ()) -> list[Tested]:
    """Near-copies repeat one test, so adding them must not raise the bar for anyone."""
    tests = {each[:3]: each.tests for each in earlier if each.family}
    alone = [each for each in earlier if not each.family]
    for claim in claims:
        key = (claim.row.corpus, claim.row.measure, claim.family)
        if claim.family:
            tests[key] = max(tests.get(key, 0), len(claim.checks))
        elif claim.checks:
            alone.append(Tested(*key, len(claim.checks)))
    return [*(Tested(*key, count) for key, count in tests.items()), *alone]


def _alpha_of(check: Check, alpha: float) -> float:
    return min(alpha, PROOF_ALPHA) if check.is_exact else alpha


def _decide(claim: Claim, alpha: float, tests: int) -> Estimate:
    if not claim.checks:
        return replace(claim.row, verdict="inconclusive", reason=sentences(claim.untested, claim.caveat))

    tried = [_Test(claim, check, _alpha_of(check, alpha) / tests) for check in claim.checks]
    flags = [test for test in tried if test.flags]
    unsettled = [test for test in tried if not test.clears]
    test = max(flags or unsettled or tried, key=lambda test: test.contrast.value)
    finding = Message("excess_measured", "{excess}.", excess=test.excess())
    if test.check.is_exact:
        template = "Corrected for all that this audit tried, p = {p:.2g}."
        finding = Message("exact_p", template, p=min(test.p * tests, 1.0))
    verdict: Verdict = "inconclusive"
    if claim.excuse:
        reason = sentences(finding, claim.excuse)
    elif flags:
        verdict, reason = "flagged", sentences(finding, claim.if_flagged)
    elif test.check.is_exact and test.p * tests < alpha:
        template = "That is suspicious, but a flag needs p under {level:g}. More {items} would settle it."
        reason = sentences(finding, Message("short_of_proof", template, level=PROOF_ALPHA, items=claim.items))
    elif test.check.is_exact and test.clears and not claim.obstacle:
        verdict, reason = "not_flagged", sentences(finding, test.power())
    elif test.check.is_exact:
        reason = sentences(finding, claim.obstacle or test.too_few())
    elif claim.obstacle and test.contrast.value < test.check.flag_at:
        reason = sentences(finding, claim.obstacle)
    elif unsettled:
        reason = sentences(finding, test.what_would_settle())
    else:
        verdict, reason = "not_flagged", sentences(test.clearance(), test.power())
    return replace(
        claim.row,
        verdict=verdict,
        reason=sentences(claim.tally, reason, claim.caveat),
        control=test.check.control,
        effect=test.contrast.value,
        effect_low=test.contrast.low,
        effect_high=test.contrast.high,
        p_adjusted=min(test.p * tests, 1.0),
        detectable=test.detectable,
    )


class _Test:
    """One check of a claim, at the level of significance that the audit leaves for each of its tests.

    It `clears` if no excess shows, a large one is ruled out, and the audit would have caught a real copier.
    """

    def __init__(self, claim: Claim, check: Check, level: float) -> None:
        self.claim, self.check = claim, check
        self.contrast = contrast = check.contrast
        self.p = _p_value(check)
        self.flags = self.p < level and (check.is_exact or (contrast.value >= check.flag_at and contrast.low > 0))

        # The standard errors that significance takes.
        self._critical = multiplier(2 * level if check.margin else level, contrast.degrees)
        self.detectable = _detectable(check, self._critical)
        # With enough items any two honest models differ, so an excess that is surely inside the margin is none.
        self._is_ordinary = check.is_exact or contrast.low <= 0 or contrast.high < check.margin
        self._rules_out = any(high < check.clear_below for _, high in self._ceilings())
        self.clears = self._is_ordinary and self._rules_out and self._has_power()

    def _ceilings(self) -> list[tuple[float, float]]:
        """The figures that bound the excess from above, each with the top of its interval."""
        row = self.claim.row
        ceilings = [] if self.check.diluted else [(self.contrast.value, self.contrast.high)]
        if self.claim.capped and row.value is not None and row.high is not None:
            ceilings.append((row.value, row.high))
        return ceilings

    def _has_power(self) -> bool:
        if self.detectable is None or self.contrast.size < MIN_ITEMS_TO_CLEAR:
            return False
        # A user who accepts a large excess needs no audit that can detect a smaller one.
        return self.detectable <= max(MAX_DETECTABLE, 1.5 * self.check.clear_below)

    def _size(self, fraction: float) -> Message:
        if self.check.is_share:
            return phrase("{share:.0%}", share=fraction)
        return phrase("{points:.0f} points", points=100 * fraction)

    def excess(self) -> Message:
        """What the check measured, as a sentence that lacks its full stop."""
        value, low, high = self.contrast.value, self.contrast.low, self.contrast.high
        if self.check.is_share:
            size, lowest, highest = map(share_in_words, (value, low, high))
        else:
            # An interval that excludes zero must not be rounded onto it.
            lowest, highest = _points(max(low, 0.01) if low > 0 else low), _points(high)
            size = phrase("{number} {size:point|points}", number=_points(value), size=abs(round(100 * value)))
        lead_in, where = self.check.lead_in, self.check.where or phrase("")
        template = "{lead_in} {size} (95% interval {low} to {high}){where}"
        return phrase(template, lead_in=lead_in, size=size, low=lowest, high=highest, where=where)

    def clearance(self) -> Message:
        check, excess = self.check, self.excess()
        if self.contrast.low > 0:
            template = "{excess}, which is within the {margin} by which honest models differ."
            return Message("excess_within_margin", template, excess=excess, margin=self._size(check.margin))
        kind = phrase("a share") if check.is_share else phrase("an excess")
        bound = phrase("{kind} of {size}", kind=kind, size=self._size(check.clear_below))
        ruled_out = bound if check.clear_below else phrase("any excess")
        if self.contrast.high < check.clear_below and not check.diluted:
            return Message("excess_ruled_out", "{excess}, which rules out {size}.", excess=excess, size=ruled_out)
        assert self.claim.row.high is not None
        template = "Its own rate is at most {rate:.1%} (95% interval), which rules out {size}."
        return Message("own_rate_rules_out", template, rate=self.claim.row.high, size=ruled_out)

    def power(self) -> Message:
        kind = phrase("share") if self.check.is_share else phrase("excess")
        template = "The smallest {kind} that this audit could have detected reliably is {size}."
        return Message("smallest_detectable", template, kind=kind, size=self._size(self.detectable or 0))

    def too_few(self) -> Message:
        template = "There are too few {items} to clear it: this audit could have missed a real copier."
        return Message("too_few_to_clear", template, items=self.claim.items)

    def what_would_settle(self) -> Message:
        check, contrast = self.check, self.contrast
        if contrast.baseline + check.flag_at > 1:
            template = "The control's own rate leaves no room for an excess. Another control would settle it."
            return Message("control_leaves_no_room", template)
        if not self._is_ordinary and contrast.value < check.flag_at:
            template = "That is more than chance, but under the {line} that a flag needs."
            return Message("under_the_line", template, line=self._size(check.flag_at))
        if self._is_ordinary and self._rules_out:
            return self.too_few()
        factors = []
        if _reaches(contrast, check.flag_at):
            # A proviso that shows much of the excess lacks only items, like the contrast itself.
            lacking = [proviso for proviso in check.provisos if not _reaches(proviso.contrast, check.flag_at / 2)]
            if lacking:
                return lacking[0].otherwise
            parts = [contrast, *(proviso.contrast for proviso in check.provisos if proviso.contrast)]
            factors.append(max(map(self._times_to_show, parts)))
        for value, high in self._ceilings():
            if value < check.clear_below:
                factors.append(((high - value) / (check.clear_below - value)) ** 2)
        return _more_items(self.claim, min(factors, default=math.inf))

    def _times_to_show(self, part: Contrast) -> float:
        """How many times the items would make this excess significant. An interval narrows with their square root."""
        if part.value <= self.check.margin:
            return math.inf
        widening = self._critical / multiplier(ALPHA, self.contrast.degrees)
        return (widening * (part.value - part.low) / (part.value - self.check.margin)) ** 2


def _p_value(check: Check) -> float:
    """Every part must hold, so the weakest one sets the p-value. Only an excess counts, never a shortfall."""
    if check.is_exact:
        return check.contrast.p
    parts = [check.contrast, *(proviso.contrast for proviso in check.provisos)]
    weakest = max(part.p if part and part.value > 0 else 1.0 for part in parts)
    return weakest / 2 if check.margin and weakest < 1 else weakest


def _detectable(check: Check, critical: float) -> float | None:
    """The smallest true excess, in whole points, that a normal approximation flags four times in five."""
    if check.detectable is not None:
        return check.detectable if check.detectable <= 1 else None
    contrast = check.contrast
    baseline_variance = contrast.baseline * (1 - contrast.baseline) / contrast.baseline_size
    for points in range(1, int(100 * (1 - contrast.baseline)) + 1):
        rate = min(contrast.baseline + points / 100, 1.0)
        error = math.sqrt(rate * (1 - rate) / contrast.size + baseline_variance)
        # A score test judges the excess by the variance that it would have if both rates were the same.
        common = contrast.baseline + points / 100 * contrast.size / (contrast.size + contrast.baseline_size)
        null_error = math.sqrt(common * (1 - common) * (1 / contrast.size + 1 / contrast.baseline_size))
        if check.margin:
            at_margin = min(contrast.baseline + check.margin, 1.0)
            null_error = math.sqrt(at_margin * (1 - at_margin) / contrast.size + baseline_variance)
        if points / 100 - POWER_Z * error >= max(check.flag_at, check.margin + critical * null_error):
            return points / 100
    return None


def _points(fraction: float) -> Message:
    points = round(100 * fraction)
    return phrase("{points:+d}", points=points) if points else phrase("{points:d}", points=0)


def unit_in_words(cluster_by: str) -> Message:
    return phrase("{units:or}", units=[_UNITS[unit] for unit in cluster_by.split(" or ")])


def share_in_words(share: float) -> Message:
    """In whole percents, except that a small share keeps one digit, so that it is not rounded onto zero."""
    percent = float(f"{100 * max(share, 1e-4):.1g}") if 0 < share < 0.01 else round(100 * share)
    return phrase("{percent:g}%", percent=percent)


def _more_items(claim: Claim, factor: float) -> Message:
    if factor > HOPELESS_FACTOR:
        template = "Only far more {items}, over {times} times as many, would settle it."
        return Message("needs_far_more_items", template, items=claim.items, times=HOPELESS_FACTOR)
    source = phrase("")
    if claim.row.cluster_by != "clip":
        source = phrase(", from more {unit}s,", unit=unit_in_words(claim.row.cluster_by))
    template = "If that holds, about {times} times as many {items}{source} would settle it."
    return Message("needs_more_items", template, times=max(math.ceil(factor), 2), items=claim.items, source=source)


def _reaches(contrast: Contrast | None, size: float) -> bool:
    return contrast is not None and contrast.value > 0 and contrast.value >= size
