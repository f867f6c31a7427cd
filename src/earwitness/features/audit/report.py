"""An audit's report. It names no probe: all words about one come from its `Probe`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from earwitness.core.estimates import Estimate
from earwitness.core.messages import listed
from earwitness.core.results import Result
from earwitness.features.audit.advice import advice_blocks, advice_in_json
from earwitness.features.audit.answer import finding, headline, tally
from earwitness.features.audit.evidence import Dossier, anchors_of, evidence, is_by_panel
from earwitness.features.audit.grids import PANEL, companion_of, details, effect_cell, grid_of_tests, verdict_grid
from earwitness.features.audit.grounds import grounds, published_peers
from earwitness.features.audit.model_pages import side_pages
from earwitness.pipeline.verdicts import caveat, legend, probes_in, rate_against_wer, reasons
from earwitness.probes.interface import Probe
from earwitness.render import (
    Answer,
    Block,
    Bullets,
    Cell,
    Column,
    Detail,
    Facts,
    Grid,
    Heading,
    IntervalPlot,
    Only,
    Paragraph,
    Report,
    Section,
    Span,
    Text,
    addresses,
    rate_cell,
    verdict,
    wording,
)
from earwitness.render.figures import Figures, exclusions, figures_of, most_suspect_first

MOVERS_NAMED = 3
_FILES = {
    addresses.EVIDENCE: "All the evidence, to filter and search.",
    f"{addresses.MODELS}/": "A page for each model, which can be sent to its maker as it is.",
    f"{addresses.SIDE_FILES}/": f"What {addresses.EVIDENCE} loads as you browse it.",
    "edits.csv": "The reference's edits. Listen, set each status to confirmed or rejected, and pass it to --edits.",
}


def describe(result: Result) -> Report:
    corpora = figures_of(result)
    dossier = Dossier(result, corpora)
    tests = [row for row in result.estimates if row.verdict]
    findings = _findings(corpora)
    answer = Answer(
        headline(tests),
        [Paragraph(tally(tests), "lede"), Paragraph(caveat(tests), "caveat"), *advice_blocks(result)],
        _overview(result, corpora, findings, anchors_of(dossier)),
        question="Does each model write what it hears, or what the benchmark expects?",
        is_alarm=any(figures.flagged for figures in corpora),
    )

    sections: list[Section] = []
    for figures in corpora:
        sections += _results(result, figures, f" on {figures.name}" if len(corpora) > 1 else "")
    if sections:
        sections[0] = replace(sections[0], anchor="results", nav="Results")
    places = Only("page", evidence(dossier))
    question = "What did each model write?"
    sections.append(Section(question, [places], topic="Evidence", anchor="evidence", nav="Evidence"))

    models = [{"corpus": corpus, "model": model, "sentence": f"{model} {words}"} for corpus, model, words in findings]
    in_json = {"headline": headline(tests), "detail": tally(tests), "models": models, **advice_in_json(result)}
    blocks: list[Block] = [Only("terminal", _corpora(result)), *sections]
    return Report(answer, blocks, files=_FILES, in_json=in_json, pages=partial(side_pages, dossier))


def _findings(corpora: Sequence[Figures]) -> list[tuple[str, str, str]]:
    """For each corpus and model, the words that follow the model's name."""
    findings = []
    for figures in filter(probes_in, corpora):
        findings += [(figures.name, model, finding(figures, model)) for model in figures.models]
    return findings


def _corpora(result: Result) -> Iterator[Block]:
    for corpus in result.corpora:
        yield Heading(f"{corpus.name}: {wording.corpus_size(corpus)}")
        yield Bullets(wording.corpus_notes(corpus))


def _overview(
    result: Result, corpora: Sequence[Figures], findings: Sequence[tuple[str, str, str]], anchors: Mapping[str, str]
) -> Iterator[Block]:
    """The verdicts stand next to the headline, which is above them on a page and below them in a terminal."""
    sentences: list[Text] = []
    for corpus, model, words in findings:
        sentences.append((f"On {corpus}, " if len(corpora) > 1 else "", Span(model, "strong"), f" {words}"))
    by_model = Bullets(sentences, "Model by model")
    skipped = Facts([(name.capitalize(), need) for name, need in result.skipped.items()], "Probes that did not run")

    yield Only("terminal", [skipped, by_model])
    for figures in corpora:
        grid = verdict_grid(figures, figures.models, anchors)
        yield grid if probes_in(figures) else Only("page", [grid])
    keys: list[tuple[Text, Text]] = [("Figures", "The excess over the control, or a share of the corpus.")]
    if any(corpus.panel for corpus in result.corpora):
        keys.append((PANEL, "One of the models that vote on what was really said. The others judge it."))
    yield Only("page", [legend(*keys), grounds(result, corpora), published_peers(result), by_model, skipped])


def _results(result: Result, figures: Figures, where: str) -> list[Section]:
    """A section for each probe. Word errors follow the probe that judges the references, or else come last."""
    probes = probes_in(figures)
    sections = [Section(each.question, _probe(result, figures, each), topic=each.title + where) for each in probes]
    judge = next((probe for probe in probes if probe.judges_references), None)
    if figures.overall("wer"):
        place = probes.index(judge) + 1 if judge else len(sections)
        sections.insert(place, _word_errors(result, figures, judge, where))
    return sections


def _probe(result: Result, figures: Figures, probe: Probe) -> Iterator[Block]:
    rows = figures.verdicts(probe.measure)
    tested = [row for row in rows if row.denominator or row.excluded]
    companion = companion_of(figures, probe)
    tests = grid_of_tests(figures, probe, tested)
    key = (companion.meaning + " " if companion else "") + _left_out_in_words(tested)
    yield Only("page", [Paragraph(f"{probe.background} {probe.method}"), _rate_plot(figures, probe, rows)])
    yield Only("terminal", [Paragraph(probe.method, "note"), tests, Paragraph(key, "note")])
    yield reasons(probe, rows)
    if probe.judges_references and figures.summary and is_by_panel(result, figures):
        link = Span("How it was chosen, and what its edits touch", link="record")
        yield Only("page", [Paragraph((f"The panel is {listed(figures.summary.panel)}. ", link, "."), "note")])

    effects = IntervalPlot(
        rows,
        f"{probe.title}: each model's effect on {figures.name}, with 95% intervals",
        "The verdict rests on this effect: the excess over the control, in percentage points, with its 95% interval.",
        effects=True,
    )
    if tests.rows:
        yield Detail("The test behind each verdict", [effects, tests])
    yield from details(figures, probe, rows, figures.models)


def _rate_plot(figures: Figures, probe: Probe, rows: Sequence[Estimate]) -> IntervalPlot:
    """Draw the narrower rows that the verdicts rest on, if every model has one."""
    narrower = []
    for overall in rows if probe.basis else ():
        if row := figures.get(probe.measure, overall.model, probe.basis):
            narrower.append(replace(row, verdict=overall.verdict))
    is_narrow = len(narrower) == len(rows)
    rate = f"{probe.rate} {probe.basis_words}" if is_narrow else probe.rate
    return IntervalPlot(
        most_suspect_first(narrower) if is_narrow else rows,
        f"{rate} of each model on {figures.name}, with 95% intervals",
        f"{rate} with its 95% interval, clustered by {rows[0].cluster_by}.",
    )


def _left_out_in_words(rows: Sequence[Estimate]) -> str:
    spans = []
    for cause in exclusions(rows):
        counts = [row.excluded.get(cause, 0) for row in rows]
        spans.append(f"{cause.replace('_', ' ')} {wording.span(counts)}")
    return f"Left out per model: {', '.join(spans)}." if spans else ""


def _word_errors(result: Result, figures: Figures, judge: Probe | None, where: str) -> Section:
    verdicts = figures.overall(judge.measure) if judge else []
    copiers = {row.model for row in verdicts if row.verdict == "flagged"}
    question = "How accurate is each model?"
    blocks: list[Block] = []
    if figures.overall("wer_corrected"):
        question = "What is the copying worth?" if copiers else "What does a corrected reference change?"
        blocks.append(Only("page", _worth(figures, copiers, is_by_panel(result, figures))))
    if judge:
        blocks.append(rate_against_wer(figures, judge))
    blocks.append(_error_rates(figures))

    if figures.has_ties("wer") or figures.has_ties("wer_corrected"):
        blocks.append(Paragraph(wording.RANKS, "note"))
    blocks.append(Bullets(figures.gaps()))
    return Section(question, blocks, topic=f"Word error rate{where}")


def _worth(figures: Figures, copiers: set[str], by_panel: bool) -> Iterator[Block]:
    yield Paragraph(
        "A model that repeats the reference's mistakes is rewarded for them. Scoring it against the corrected "
        "reference takes that reward away."
        + (" These corrections are the panel's, so they favour its members." if by_panel else "")
    )
    for model in [model for model in figures.flagged if model in copiers][:MOVERS_NAMED]:
        before, after = figures.get("wer", model), figures.get("wer_corrected", model)
        if before and after and before.rank and after.rank and before.rank != after.rank:
            yield Paragraph((Span(model, "strong"), f" goes from rank {before.rank} to rank {after.rank}."))


def _error_rates(figures: Figures) -> Grid:
    is_corrected, controls = bool(figures.overall("wer_corrected")), figures.groups("wer")
    rows = figures.overall("wer")
    gaps = wording.unanswered_columns(rows)
    columns: list[str | Column] = ["Model", Column("WER", terminal="interval"), "Rank"]
    columns += ["Corrected WER", "Rank", *controls] if is_corrected else controls
    lines = []
    for row, *unanswered in zip(rows, *gaps.values(), strict=True):
        flag = [verdict("flagged")] if row.model in figures.flagged else []
        line: list[Text | Cell] = [Cell(row.model, notes=flag), replace(rate_cell(row, 2), notes=()), figures.rank(row)]
        if is_corrected:
            corrected = figures.get("wer_corrected", row.model)
            line += [rate_cell(corrected, 2), figures.rank(corrected)]
        line += [effect_cell(figures.get("wer", row.model, group), 2) for group in controls]
        lines.append(line + unanswered)
    note = "Under each rate: its 95% interval, and errors over reference words."
    return Grid([*columns, *gaps], lines, note=note, terminal="figure", rows_are="models")
