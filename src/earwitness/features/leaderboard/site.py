"""A leaderboard's pages. The templates have the tabs, the sortable tables and the evidence, and all else is blocks."""

from collections.abc import Iterator, Sequence
from importlib.resources import files
from typing import NamedTuple

from jinja2 import Environment, PackageLoader
from markupsafe import Markup, escape

from earwitness import render
from earwitness.core.estimates import Estimate
from earwitness.core.messages import listed
from earwitness.features.leaderboard import fitting
from earwitness.features.leaderboard.evidence import VerdictEvidence, evidence_pages
from earwitness.features.leaderboard.publishing import FIGURES_SCHEMA, PAGE, figures_shown
from earwitness.features.leaderboard.standings import Leaderboard
from earwitness.features.leaderboard.tables import SortableTable, private_ranking, public_ranking
from earwitness.pipeline.verdicts import caveat, glossary, legend
from earwitness.render import Block, Facts, IntervalPlot, Paragraph, ScatterPlot, Section, page, wording
from earwitness.render.addresses import stem

_ASSETS = files(__package__) / "templates"
_METHOD = {
    "Average": "The unweighted mean over test sets. A model that lacks a set gets no average and no rank.",
    "Intervals": "95%, clustered by speaker or recording where those are known.",
    "Ties": "Going down from the best, a model shares a rank until it is shown to be worse than that rank's leader, "
    "allowing for all the pairs compared. The comparison is clip by clip where the results allow it. Elsewhere it "
    "uses the intervals alone, and finds more ties.",
    "RTFx": "All the public audio's length over the time taken to transcribe it. For a signed entry, the maintainer "
    "timed a random sample. Other timings come with the results, from whatever hardware ran them.",
    "Private sets": "They are not published, which makes them hard to tune for. Each weighs as much as a public set. "
    "A group's score is the mean over the private sets that have it.",
    "Signed": "The maintainer rescored the submitted predictions, ran the pinned model again on a random sample of "
    "them, ran any private sets and probes, and signed the figures. The signature was checked when this page was "
    "built.",
    "Yardstick": "The models that a verdict compares with, frozen with their transcripts. A model that is added later "
    "is judged against the same one, and changes no other model's figures.",
}


class View(NamedTuple):
    """What the Ranking and Plots tabs show at one position of the switch for the private sets."""

    name: str
    lead: str
    table: SortableTable
    notes: Sequence[Block]
    plots: Iterator[Block]


def render_site(board: Leaderboard) -> str:
    judged = {row.model for row in board.probes if row.verdict}
    no_audit = Paragraph("No model has been audited on a public set yet.", "note")
    script = page.script() + (_ASSETS / "site.js").read_text(encoding="utf-8")
    template = _templates(board).get_template("site.html")
    return template.render(
        views=_views(board),
        probe_plots=[Section("Do the best scores follow the reference's mistakes?", fitting.plots(board))],
        about_verdicts=[Paragraph(caveat(board.probes), "caveat"), legend() if judged else no_audit],
        audited_sets=fitting.audited_sets(board),
        unaudited=listed([row.model for row in board.standings if row.model not in judged]),
        about=_about(board),
        figures={"schema": FIGURES_SCHEMA, "models": figures_shown(board)},
        script=Markup(script),
        script_digest=page.digest(script),
    )


def render_evidence(board: Leaderboard, copies: dict[str, bytes]) -> dict[str, bytes]:
    return evidence_pages(board, _templates(board), copies)


def _templates(board: Leaderboard) -> Environment:
    templates = page.environment(PackageLoader(__package__))
    style = page.style() + Markup((_ASSETS / "site.css").read_text(encoding="utf-8"))
    templates.globals.update(board=board, style=style, index=PAGE, evidence_of=VerdictEvidence, glossary=glossary)
    templates.globals.update(caveat=caveat)
    # A report shortens a long text, but a maker's reply is shown whole.
    templates.filters.update(whole=lambda text: escape(wording.printable(text)), stem=stem, verdict=render.verdict)
    return templates


def _views(board: Leaderboard) -> list[View]:
    public = public_ranking(board)
    units = (
        "Under each rate is its 95% interval. RTFx is seconds of audio per second of processing, so higher is faster."
    )
    notes = [Paragraph(f"{wording.RANKS} {units}", "note")]
    if board.flags:
        notes.append(Paragraph(caveat(board.probes), "note"))
    lead = "Ranked by average word error rate (WER) on the public sets. Lower is better."
    averages = [row.average for row in board.standings if row.average]
    views = [View("public", lead, public, notes, _plots(board, averages, "the public sets"))]
    if board.private_sets:
        caution = (
            "Private scores are shown only as aggregates, and groups with few speakers are suppressed. Every model's "
            "WER rises if the private sets are harder, so look for one that rises more than the others. A rank also "
            "rises when a model above it has no private score, so a change is coloured only if models changed places."
        )
        notes = [*notes, Paragraph(" ".join([caution, *board.notes]), "note")]
        lead = "Ranked by average WER on the public and private sets together. Changes are from the public ranking."
        averages = [row.overall for row in board.by_overall_average() if row.overall]
        plots = _plots(board, averages, "the public and private sets")
        views.append(View("private", lead, private_ranking(board), notes, plots))
    return views


def _plots(board: Leaderboard, averages: Sequence[Estimate], sets: str) -> Iterator[Block]:
    speeds = {row.model: row.rtfx.value for row in board.standings if row.rtfx}
    dots = [render.Dot(row.model, row.value or 0, speed) for row in averages if (speed := speeds.get(row.model))]
    speed_plot = ScatterPlot(
        dots,
        f"Average word error rate on {sets} against RTFx",
        f"Average WER on {sets} against RTFx. The upper left is best. Speeds compare only if they were measured on "
        "the same hardware.",
        y_title="RTFx, log scale (higher is faster)",
        y_scale="log",
    )
    untimed = Paragraph("Fewer than two ranked models have timings on every public set.", "note")
    yield Section("What does accuracy cost in speed?", [speed_plot if len(dots) > 1 else untimed])
    if averages:
        intervals = IntervalPlot(
            averages,
            f"Average word error rate on {sets}, with 95% intervals",
            f"Average WER on {sets}, with its 95% interval. Intervals can overlap although one model is clearly "
            "better, because ranks compare models on the same clips.",
            digits=2,
            with_counts=False,
        )
        yield Section("How sure is each average?", [intervals])


def _about(board: Leaderboard) -> Iterator[Block]:
    wer = f"Words replaced, dropped or added, over the words of the reference. The normaliser is {board.normalizer}."
    method = {"WER": wer, **_METHOD}
    if not board.private_sets:
        del method["Private sets"]
    if not board.judgements:
        del method["Yardstick"]
    yield Section("How the ranking is made", [Facts(list(method.items()))])
    sizes = []
    for corpus in board.corpora:
        others = [name for name, kept in board.other_names.items() if kept == corpus.name]
        also = f". It is also called {listed(others)}, and counts once." if others else ""
        sizes.append((corpus.name, wording.corpus_size(corpus) + also))
    yield Section("Public test sets", [Facts(sizes)])
    if signed := [row for row in board.standings if row.signed_by]:
        keys = ", ".join(dict.fromkeys(str(row.signed_by) for row in signed))
        rows = [[row.model, *row.facts.values()] for row in signed]
        note = ("Signed with ", render.Span(keys, "code"), ".")
        table = render.Grid(["Model", *signed[0].facts], rows, note=note, source="the entries")
        yield Section("Signed entries", [table])
