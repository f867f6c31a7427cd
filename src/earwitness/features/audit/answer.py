"""An audit's verdicts in plain words: a headline, and one sentence for each model."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from earwitness.core.estimates import Estimate
from earwitness.core.messages import counted, listed
from earwitness.pipeline.verdicts import probes_shown
from earwitness.probes import PROBES
from earwitness.probes.findings import effect_in_points
from earwitness.probes.interface import Probe
from earwitness.render.figures import Figures
from earwitness.render.wording import points_interval
from earwitness.stats.verdicts import share_in_words

MAX_NAMES_IN_HEADLINE = 2
_OPENINGS = {"not_flagged": "is not flagged", "inconclusive": "could not be judged", "untested": "was not tested"}


def effect_size(probe: Probe, row: Estimate) -> str:
    """The figure that the verdict rests on."""
    return share_in_words(row.effect or 0) if probe.effect_is_share else effect_in_points(row)


def headline(tests: Sequence[Estimate]) -> str:
    """`tests` are the rows that have a verdict."""
    models = list(dict.fromkeys(row.model for row in tests))
    flagged = list(dict.fromkeys(row.model for row in tests if row.verdict == "flagged"))
    if flagged:
        is_few = len(flagged) <= MAX_NAMES_IN_HEADLINE
        subject = listed(flagged) if is_few else f"{len(flagged)} of {len(models)} models"
        return f"{subject} {'shows' if len(flagged) == 1 else 'show'} {_shown(tests, flagged)}."
    unsettled = [row for row in tests if row.verdict == "inconclusive"]
    if len(unsettled) == len(tests):
        return "Nothing could be decided."
    unflagged = "No model was flagged" if len(models) > 1 else f"{models[0]} was not flagged"
    if not unsettled:
        return f"{unflagged} by the probes that ran."
    return f"{unflagged}, but {len(unsettled)} of {len(tests)} tests could not tell."


def _shown(tests: Sequence[Estimate], flagged: Sequence[str]) -> str:
    """A proof, if every flagged model has that one."""
    for probe in (probe for probe in PROBES if probe.proves):
        if {row.model for row in tests if row.measure == probe.measure and row.verdict == "flagged"} == {*flagged}:
            return probe.proof_in_brief
    return "signs of fitting the benchmark"


def tally(tests: Sequence[Estimate]) -> str:
    if not tests:
        return "No probe could run on these inputs. That neither clears nor accuses a model."
    verdicts = Counter(str(row.verdict) for row in tests)
    outcomes = {"flagged": "raised a flag", "not_flagged": "found nothing", "inconclusive": "could not tell"}
    parts = [f"{verdicts[verdict]} {words}" for verdict, words in outcomes.items() if verdict in verdicts]
    caution = " An inconclusive test neither clears nor accuses a model." if "inconclusive" in verdicts else ""
    return f"Of {counted(len(tests), 'test')}, {listed(parts)}.{caution}"


def finding(figures: Figures, model: str) -> str:
    """What was found, how large it is, and what was not tested. It follows the model's name."""
    topics: dict[str, list[str]] = defaultdict(list)
    clauses = []
    for probe in probes_shown(figures):
        row = figures.get(probe.measure, model)
        if row and row.verdict == "flagged":
            clauses.append(f"is flagged for {probe.topic}: it {probe.finding(row)}")
        elif row and row.verdict and row.effect is not None:
            topics[row.verdict].append(f"{probe.topic} ({_size_and_interval(probe, row)})")
        elif row and row.verdict and (row.denominator or row.verdict == "not_flagged"):
            topics[row.verdict].append(probe.topic)
        else:
            topics["untested"].append(probe.topic)
        topics["untested"] += _untested_parts(figures, probe, model)
    for kind, opening in _OPENINGS.items():
        if topics[kind]:
            clauses.append(f"{opening} for {listed(topics[kind], 'or')}")
    return f"{'; it '.join(clauses)}."


def _untested_parts(figures: Figures, probe: Probe, model: str) -> list[str]:
    if probe.companion is None:
        return []
    parts = []
    for group in figures.groups(probe.companion.measure):
        row = figures.get(probe.companion.measure, model, group)
        if row and (words := probe.companion.untested(row)):
            parts.append(f"{probe.topic} {words}")
    return parts


def _size_and_interval(probe: Probe, row: Estimate) -> str:
    if row.effect_low is None or row.effect_high is None:
        return effect_size(probe, row)
    if probe.effect_is_share:
        low, high = share_in_words(row.effect_low), share_in_words(row.effect_high)
        return f"{effect_size(probe, row)}, interval {low} to {high}"
    return f"{effect_size(probe, row)}, interval {points_interval(row.effect_low, row.effect_high, 0)}"
