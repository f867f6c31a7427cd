"""The tables that an audit's report has for all the models, and each model's page for one."""

from collections.abc import Iterator, Mapping, Sequence

from earwitness.core.estimates import Estimate
from earwitness.features.audit.answer import effect_size
from earwitness.pipeline.verdicts import glossary, probes_shown
from earwitness.probes.interface import Companion, Probe
from earwitness.render import Block, Cell, Column, Detail, Grid, Paragraph, Span, Text, rate_cell, verdict, wording
from earwitness.render.figures import Figures, exclusions

PANEL = Span("panel", "tag")


def verdict_grid(figures: Figures, models: Sequence[str], anchors: Mapping[str, str]) -> Grid:
    has_wer = "wer" in figures.measures
    columns = [Column("Model"), *([Column("WER", "Word error rate", terminal="hidden")] if has_wer else [])]
    probes = probes_shown(figures)
    for probe in probes:
        has_run = bool(figures.overall(probe.measure))
        columns.append(Column(probe.title, probe.question, left=True, terminal="figure" if has_run else "hidden"))
    rows = []
    for model in models:
        tag = (" ", PANEL) if figures.summary and model in figures.summary.panel else ()
        link = Span(model, link=anchors.get(model, ""))
        name = Cell((link, *tag), mark="flagged" if model in figures.flagged else "")
        wer = figures.get("wer", model)
        outcomes = [_outcome(probe, figures.get(probe.measure, model)) for probe in probes]
        errors = [Cell(wording.rate(wer, 2), notes=[wording.unanswered(wer)])] if has_wer else []
        rows.append([name, *errors, *outcomes])
    size = Span(f" ({wording.corpus_size(figures.summary)})" if figures.summary else "", "muted")
    return Grid(columns, rows, (f"Verdicts on {figures.name}", size), look="cards", rows_are="models")


def _outcome(probe: Probe, row: Estimate | None) -> Cell:
    if row is None:
        return Cell(Span("Not run", "muted"))
    return Cell(verdict(row.verdict), notes=[] if row.effect is None else [effect_size(probe, row)])


def grid_of_tests(figures: Figures, probe: Probe, rows: Sequence[Estimate]) -> Grid:
    groups = [group for group in probe.beside if group in figures.groups(probe.measure)]
    companions = [companion] if (companion := companion_of(figures, probe)) else []
    columns: list[str | Column] = ["Model", Column("Rate", terminal="beside"), "Left out"]
    columns += [group.capitalize() for group in groups] + [each.title for each in companions]
    for title in ("Control", "Effect, points", "Adjusted p", "Detectable, points"):
        columns.append(Column(title, terminal="hidden"))

    lines = []
    for row in rows:
        narrower = [figures.get(probe.measure, row.model, group) for group in groups]
        line: list[Text | Cell] = [
            Cell(row.model, notes=[verdict(row.verdict)]),
            Cell(wording.rate(row), wording.interval(row), wording.fraction(row)),
            f"{sum(row.excluded.values()):,}",
            *(wording.fraction(each) if each else wording.ABSENT for each in narrower),
            *(wording.rate(figures.get(each.measure, row.model)) for each in companions),
            row.control or wording.ABSENT,
            Cell(wording.points(row.effect), wording.points_interval(row.effect_low, row.effect_high)),
            wording.p_value(row.p_adjusted),
            wording.points(row.detectable, 0),
        ]
        lines.append(line)
    note = (
        "“Detectable” is the smallest excess that this audit would flag four times in five. "
        "P-values are adjusted for multiple tests."
    )
    return Grid(columns, lines, note=note, terminal="figure", rows_are="models")


def companion_of(figures: Figures, probe: Probe) -> Companion | None:
    return probe.companion if probe.companion and figures.overall(probe.companion.measure) else None


def details(figures: Figures, probe: Probe, rows: Sequence[Estimate], models: Sequence[str]) -> Iterator[Block]:
    """What lies behind a probe's rates, folded away."""
    yield Detail("What was left out, by cause", _left_out(rows))
    if groups := figures.groups(probe.measure):
        yield Detail("Breakdown and controls", _breakdown(figures, probe.measure, groups, models))
    if companion := companion_of(figures, probe):
        breakdown = _breakdown(figures, companion.measure, [None, *figures.groups(companion.measure)], models)
        yield Detail(companion.title, [Paragraph(companion.meaning), *breakdown])


def _left_out(rows: Sequence[Estimate]) -> Iterator[Block]:
    if not (causes := exclusions(rows)):
        return
    lines = []
    for row in rows:
        lines.append([row.model, *(f"{row.excluded.get(cause, 0):,}" for cause in causes)])
    yield Grid(["Model", *(cause.replace("_", " ") for cause in causes)], lines, rows_are="models")
    yield glossary(causes)


def _breakdown(figures: Figures, measure: str, groups: Sequence[str | None], models: Sequence[str]) -> Iterator[Block]:
    """None stands for the overall row."""
    rows = []
    for model in models:
        rows.append([Cell(model), *(effect_cell(figures.get(measure, model, group)) for group in groups)])
    note = "Each cell has the rate, its 95% interval and its counts."
    yield Grid(["Model", *(group or "Overall" for group in groups)], rows, note=note, rows_are="models")
    yield glossary(filter(None, groups))


def effect_cell(row: Estimate | None, digits: int = 1) -> Cell:
    effect = row.effect if row else None
    return rate_cell(row, digits, "" if effect is None else f"effect {wording.points(effect)} points")
