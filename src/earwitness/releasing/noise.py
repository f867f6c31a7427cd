"""Word error rates under differential privacy, where neighbouring corpora differ by all that one speaker said.

Each speaker gives one number for each model: their own WER, capped. OpenDP clamps, sums and counts those, and adds
discrete Laplace noise. Everything else that is released comes from its output or from the query.
"""

import hashlib
import json
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from typing import Any, NamedTuple

from earwitness.core.corpus import Corpus, Custodian
from earwitness.core.custody import VaultError
from earwitness.core.errors import CapabilityError, InputError
from earwitness.core.estimates import Estimate
from earwitness.core.extras import install_command
from earwitness.core.labels import find_label
from earwitness.core.messages import Message, phrase
from earwitness.core.results import Result
from earwitness.releasing.copy import ReleasePolicy, scoring_settings
from earwitness.releasing.groups import IDENTIFYING, Slicer
from earwitness.stats.noisy import PART_ALPHA, Noisy, noisy_share

UNITS = 10_000
"""Rates are counted in hundredths of a point. Noise on whole numbers has none of floating point's leaks."""
COUNT_SHARE = 0.2
METHOD = phrase(
    "mean of the speakers' capped rates, with OpenDP's discrete Laplace noise; counts are noisy, in 1/10,000"
)
BUDGET_NOTES = "noise"
"""The vault's notes that hold its privacy budget, and the answers that it has paid for."""
BUDGET_SCHEMA = 1


@dataclass(frozen=True, slots=True, kw_only=True)
class NoiseQuery:
    """One release under differential privacy.

    `epsilon` is its cost, shared among its figures. `budget` sets the vault's total, once. Each speaker's WER is capped
    at `max_wer`: a lower cap means less noise and more bias. `groups` are "column=value", and are taken to be public.
    """

    epsilon: float
    budget: float | None = None
    max_wer: float = 1.0
    groups: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not 0.001 <= self.epsilon < math.inf:
            raise InputError(f"epsilon is {self.epsilon}. Give a number from 0.001 up, such as 1.")
        if not 0.01 <= self.max_wer <= 10:
            raise InputError(f"max_wer is {self.max_wer}. Give a fraction from 0.01 to 10, such as 0.5 for 50%.")


@dataclass(frozen=True, slots=True)
class _Cell:
    """The whole corpus or one group: each model's rate for each of its speakers."""

    group: str | None
    speakers: int
    rates: Mapping[str, Sequence[int]]


def release_with_noise(
    result: Result, result_id: str, corpus: Corpus, query: NoiseQuery, policy: ReleasePolicy, slices: Slicer
) -> Result:
    """Each model's noisy WER on one sealed corpus, and on the groups that the query names. Nothing else is copied."""
    assert corpus.custodian
    _check(result, corpus)
    groups = sorted({_group(text, corpus, slices) for text in query.groups})
    counts = _counts(result, corpus.name)
    ceiling = round(query.max_wer * UNITS)
    cells = [_cell(None, corpus, counts, ceiling)]
    for group in groups:
        # A group that has no clips gets noise like any other, since saying so would be an exact answer.
        parts = slices(corpus, group.partition("=")[0])
        part = parts.get(find_label(group, parts) or group, Corpus(corpus.name, ()))
        cells.append(_cell(group, part, counts, ceiling))
    asked = {"result": result_id, "epsilon": query.epsilon, "ceiling": ceiling, "groups": groups}
    bought = buy(corpus.custodian, asked, query.epsilon, query.budget, lambda: _draw(cells, query.epsilon, ceiling))

    answers = [each for each in bought.answer if not each["group"] or each["count"][0] >= policy.min_speakers]
    rows = [row for answer in answers for row in _rows(answer, corpus.name, ceiling)]
    noise = {"epsilon": query.epsilon, "max_wer": query.max_wer, "groups": groups}
    release = {"sealed": [corpus.name], "min_speakers": policy.min_speakers, **noise}
    template = (
        "Released with differential privacy for each speaker, at epsilon {epsilon:g}. Each WER is the mean of the "
        "speakers' own rates, capped at {max_wer:.0%}, plus noise. The intervals include the noise."
    )
    return Result(
        "noise",
        tuple(rows),
        warnings=tuple(_warnings(bought, len(bought.answer) - len(answers), policy.min_speakers)),
        settings={**scoring_settings(result), "release": release},
        notice=Message("released_with_noise", template, epsilon=query.epsilon, max_wer=query.max_wer),
    )


def _warnings(bought: "Purchase", suppressed: int, least: int) -> Iterator[Message]:
    left = bought.budget - bought.spent
    yield Message("budget_left", "The privacy budget has {left:.6g} of {total:g} left.", left=left, total=bought.budget)
    if bought.repeated:
        yield Message("query_repeated", "This query was answered before, so these are the same figures, at no cost.")
    if suppressed:
        template = "Suppressed, for a noisy count under {least} speakers: {groups} of the groups."
        yield Message("noisy_groups_suppressed", template, least=least, groups=suppressed)


def _check(result: Result, corpus: Corpus) -> None:
    if not all(clip.speaker for clip in corpus.clips):
        raise InputError(f"{corpus.name}: some clips name no speaker, so no one's part can be bounded. Add speakers.")
    if result.settings.get("quick"):
        raise InputError(
            "That result is on chosen clips, and one speaker can change the choice. Run it without --quick."
        )
    if result.settings.get("limit"):
        raise InputError("That result is on a sample, in which one speaker displaces others. Run it without --limit.")


def _group(text: str, corpus: Corpus, slices: Slicer) -> str:
    """The group's name as `slices` has it. A mistyped column is caught here, as spent budget never comes back."""
    column, _, value = (part.strip() for part in text.partition("="))
    column = column.lower()
    if not value or column in IDENTIFYING:
        raise InputError("A --group is COLUMN=VALUE, such as accent=scottish, and names no speaker or recording.")
    if not slices(corpus, column):
        raise InputError(f"--group {text}: {corpus.name} has no such column, so nothing was spent. Check its name.")
    return f"{column}={value}"


def _counts(result: Result, corpus: str) -> dict[str, dict[str, tuple[int, int]]]:
    """Errors and reference words, by model and clip."""
    found: defaultdict[str, dict[str, tuple[int, int]]] = defaultdict(dict)
    for score in result.clip_scores:
        if score.corpus == corpus and score.reference_words:
            found[score.model][score.clip] = score.errors, score.reference_words
    if not found:
        raise InputError(f"That {result.command} kept no errors by clip. Add noise to a result of score or benchmark.")
    return found


def _cell(group: str | None, part: Corpus, counts: Mapping[str, Mapping[str, tuple[int, int]]], ceiling: int) -> _Cell:
    """The models share one count of speakers, so a model that has nothing for one of them gets the cap there."""
    scored = [clip for clip in part.clips if any(clip.id in own for own in counts.values())]
    speakers = {clip.speaker for clip in scored}
    rates = {}
    for model, own in counts.items():
        errors, words = Counter[str | None](), Counter[str | None]()
        for clip in scored:
            wrong, length = own.get(clip.id, (0, 0))
            errors[clip.speaker] += wrong
            words[clip.speaker] += length
        rates[model] = [round(UNITS * errors[one] / words[one]) if words[one] else ceiling for one in speakers]
    return _Cell(group, len(speakers), rates)


def _draw(cells: Collection[_Cell], epsilon: float, ceiling: int) -> list[dict[str, Any]]:
    """One speaker can be in every cell, so the cells share epsilon. Within one, all the models divide by its count."""
    # Rounding must not take the sum of the shares over epsilon.
    share = epsilon / len(cells) * (1 - 1e-9)
    answers = []
    for cell in cells:
        count = noisy_sum([1] * cell.speakers, 1, share * COUNT_SHARE)
        model_share = share * (1 - COUNT_SHARE) / len(cell.rates)
        totals = {model: noisy_sum(rates, ceiling, model_share) for model, rates in cell.rates.items()}
        answers.append({"group": cell.group, "count": count, "totals": totals})
    return answers


def noisy_sum(by_speaker: Sequence[int], ceiling: int, epsilon: float) -> Noisy:
    measure, reach = mechanism(ceiling, epsilon)
    return Noisy(measure(list(by_speaker)), reach)


@cache
def mechanism(ceiling: int, epsilon: float) -> tuple[Any, float]:
    """OpenDP's measurement for a sum of one value a speaker, and how far its noise reaches."""
    try:
        import opendp.prelude as dp
    except ImportError as error:
        raise CapabilityError(f"Noise needs OpenDP, the noise extra. Run: {install_command('noise')}") from error

    dp.enable_features("contrib")
    speakers = dp.vector_domain(dp.atom_domain(T="i64")), dp.symmetric_distance()
    total = speakers >> dp.t.then_clamp((0, ceiling)) >> dp.t.then_sum()  # type: ignore[no-untyped-call]
    scale = dp.binary_search_param(lambda scale: total >> dp.m.then_laplace(scale), d_in=1, d_out=epsilon, T=float)
    # OpenDP's formula overflows at scales far below this, where the noise is all but always zero.
    return total >> dp.m.then_laplace(scale), dp.discrete_laplacian_scale_to_accuracy(max(scale, 0.01), PART_ALPHA)


def _rows(answer: Mapping[str, Any], corpus: str, ceiling: int) -> Iterator[Estimate]:
    count = Noisy(*answer["count"])
    for model, total in answer["totals"].items():
        shares = noisy_share(Noisy(*total), count, ceiling)
        value, low, high = (share * ceiling / UNITS for share in shares) if shares else (None, None, None)
        speakers = max(count.value, 0)
        yield Estimate(
            *("wer", model, corpus),
            numerator=round((value or 0) * speakers * UNITS),
            denominator=speakers * UNITS,
            value=value,
            low=low,
            high=high,
            group=answer["group"],
            method=METHOD,
            clusters=speakers,
            cluster_by="speaker",
        )


class Purchase(NamedTuple):
    answer: Any
    repeated: bool
    spent: float
    budget: float


def buy(custodian: Custodian, query: object, epsilon: float, budget: float | None, draw: Callable[[], Any]) -> Purchase:
    """Give the stored answer to a query, or draw and pay for one. It is stored before anyone can see it.

    Epsilons add up. `budget` sets the total on first use, and after that can only be repeated.
    """
    key = hashlib.sha256(json.dumps(query, sort_keys=True).encode()).hexdigest()
    with custodian.notes(BUDGET_NOTES) as notes:
        if notes.get("schema", BUDGET_SCHEMA) > BUDGET_SCHEMA:
            raise VaultError("A newer Earwitness keeps this vault's privacy budget. Upgrade this one.")
        total = _total(notes.get("budget"), budget)
        answers = notes.get("answers", {})
        # As decimals, so that ten queries at 0.1 fit a budget of 1.
        spent = sum(Fraction(str(each["epsilon"])) for each in answers.values())
        if not (repeated := key in answers):
            if spent + Fraction(str(epsilon)) > Fraction(str(total)):
                raise InputError(
                    f"The privacy budget is spent: {float(spent):g} of {total:g} is used, and this release needs "
                    f"{epsilon:g}. Nothing was released. Earlier queries can be repeated for free."
                )
            spent += Fraction(str(epsilon))
            answers[key] = {"epsilon": epsilon, "answer": draw()}
            notes.update(schema=BUDGET_SCHEMA, budget=total, answers=answers)
    return Purchase(answers[key]["answer"], repeated, float(spent), total)


def _total(stored: float | None, asked: float | None) -> float:
    if stored is not None:
        if asked not in (None, stored):
            raise InputError(f"This vault's privacy budget is {stored:g}, and can't be changed. Drop --budget.")
        return stored
    if asked is None:
        raise InputError("This vault has no privacy budget yet. An owner sets it once, with --budget, such as 4.")
    if not 0 < asked < math.inf:
        raise InputError(f"--budget is {asked}. Give the total epsilon as a number above 0.")
    return asked
