"""Probes' verdicts as blocks, for every report that shows them. All words about one probe come from its `Probe`."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

from earwitness.core.estimates import Estimate, Verdict
from earwitness.core.messages import Message, listed
from earwitness.probes import PROBES
from earwitness.probes.interface import Probe
from earwitness.render import Dot, Facts, ScatterPlot, Span, Text, verdict, wording
from earwitness.render.figures import Figures

_VERDICTS: dict[Verdict, str] = {
    "flagged": "It follows the benchmark clearly more than a control does.",
    "not_flagged": "No excess over a control shows, and a large one is ruled out. A small one may remain.",
    "inconclusive": "These data can't tell. That is neither a pass nor a flag.",
}
_SHARED_TERMS = {
    "no_hypothesis": "The model has no output for the clip.",
    "panel": "A control: the panel's own rate on the same clips. The effect is the model's excess over it.",
    "held-out": "A control: the model's rate on clips that it can't have seen. The effect is the excess over it.",
    "unintelligible": "Another model could not make out the sentence in this rendition.",
    "no_rendition": "The clip was not spoken in this voice.",
    "unchecked_rendition": "The model that checks renditions failed on this one.",
    "speaks_the_reference": "The rendition seems to say the flawed reference, not what was said.",
    "same_as_original": "The rendition is the original recording.",
    "at_the_join": "The edit is next to the donor, whose words could be taken for the clip's.",
    "clip_not_transcribed": "The model passed over the clip for the donor.",
    "overruns_window": "With the donor, the clip is longer than the model hears at once.",
    "no_donor": "There was too little other speech to make a donor.",
    "nothing_to_cut": "The window around the edit is the whole clip.",
}


def probes_in(figures: Figures) -> list[Probe]:
    return [probe for probe in PROBES if figures.overall(probe.measure)]


def probes_shown(figures: Figures) -> list[Probe]:
    """Those that ran, and those whose absence a reader should know of."""
    return [probe for probe in PROBES if not probe.on_request or figures.overall(probe.measure)]


def caveat(rows: Iterable[Estimate]) -> str:
    """What the flags among these verdicts show."""
    measures = {row.measure for row in rows}
    proofs = [probe.proves for probe in PROBES if probe.proves and probe.measure in measures]
    if not proofs:
        return wording.CAVEAT
    has_others = any(probe.measure in measures for probe in PROBES if not probe.proves)
    others = "Any other flag is evidence that a model fits this benchmark, and never shows that it was trained on it."
    return " ".join([*proofs, others] if has_others else proofs)


def legend(*more: tuple[Text, Text]) -> Facts:
    """What each verdict means."""
    return Facts([*((verdict(name), meaning) for name, meaning in _VERDICTS.items()), *more], look="legend")


def glossary(names: Iterable[str]) -> Facts:
    """The meanings of those groups and causes of exclusion that need explaining."""
    terms = dict(_SHARED_TERMS)
    for probe in PROBES:
        terms |= probe.terms
    return Facts([(name.replace("_", " "), terms[name]) for name in names if name in terms], look="terms")


def rate_against_wer(figures: Figures, probe: Probe) -> ScatterPlot:
    dots = []
    for row in figures.verdicts(probe.measure):
        wer = figures.get("wer", row.model)
        if wer and wer.value is not None and row.value is not None:
            dots.append(Dot(row.model, wer.value, row.value, row.verdict))
    meaning = (
        "Copying would put a model at the upper left, but so can chance when edits are few. Only a triangle is a flag."
    )
    return ScatterPlot(
        dots,
        f"Word error rate against {probe.rate.lower()} on {figures.name}. The tables have the same values.",
        (*map(verdict, _VERDICTS), "\n", meaning),
        y_title=f"{probe.rate} (higher follows the reference)",
    )


def reasons(probe: Probe, rows: Sequence[Estimate]) -> Facts:
    """The rows' reasons in their order, with what many share said once. A flagged model always gets its figures."""
    explained = [row for row in rows if row.reason]
    parts = [_parts(row.reason or "") for row in explained]
    shared = _shared_ending(parts) if len({row.reason for row in explained}) > 1 else []

    groups: defaultdict[Hashable, list[tuple[Estimate, str]]] = defaultdict(list)
    for row, whole in zip(explained, parts, strict=True):
        own = whole[: len(whole) - len(shared)]
        text = " ".join(own)
        likeness = tuple(part.likeness if isinstance(part, Message) else part for part in own)
        groups[row.verdict, text if row.verdict == "flagged" else likeness].append((row, text))
    items = [_reason(probe, group, len(rows)) for group in groups.values()]
    if shared:
        items.append((Span("Every model", "muted"), " ".join(shared)))
    return Facts(items)


def _parts(reason: str) -> Sequence[str]:
    """A result that an earlier release stored has plain strings, each of which is one part."""
    return reason.parts if isinstance(reason, Message) else (reason,)


def _shared_ending(reasons: Sequence[Sequence[str]]) -> list[str]:
    """The closing parts that all have. Each reason keeps its first part."""
    shared: list[str] = []
    for last, *others in zip(*(reversed(parts[1:]) for parts in reasons), strict=False):
        if any(other != last for other in others):
            break
        shared.insert(0, last)
    return shared


def _reason(probe: Probe, group: Sequence[tuple[Estimate, str]], models: int) -> tuple[Text, Text]:
    first, text = group[0]
    same = [row.model for row, own in group if own == text]
    alike = [row for row, own in group if own != text]
    who = f"All {models} models" if len(same) == models > 2 else listed(same)
    likewise = Span(_likewise(probe, alike) if alike else "", "muted")
    return verdict(first.verdict), (Span(f"{who}.", "strong"), f" {text}", likewise)


def _likewise(probe: Probe, rows: Sequence[Estimate]) -> str:
    sentence = f" Likewise {listed([row.model for row in rows])}, with other figures"
    sizes = [round(100 * row.detectable) for row in rows if row.verdict == "not_flagged" and row.detectable is not None]
    if len(sizes) == len(rows):
        sentence += f" (smallest detectable: {wording.span(sizes)}{'%' if probe.effect_is_share else ' points'})"
    return sentence + "."
