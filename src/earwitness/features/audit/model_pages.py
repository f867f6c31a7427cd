"""The pages beside an audit's report: one with all the evidence, and one for each model to send to its maker.

A model's page links to no other file, and has no other model's verdict or transcript.
It does not quote a held-out corpus.
"""

from collections.abc import Iterator, Mapping, Sequence

from earwitness.core.estimates import Absence, Estimate
from earwitness.core.messages import Message, counted, listed
from earwitness.core.results import Result
from earwitness.features.audit.answer import finding, headline
from earwitness.features.audit.evidence import (
    FILTERS,
    NO_SAMPLE,
    REVIEWS,
    Dossier,
    Exhibit,
    all_places,
    in_words,
    steadiness,
)
from earwitness.features.audit.grids import details, grid_of_tests, verdict_grid
from earwitness.features.audit.grounds import grounds
from earwitness.features.audit.reproducing import how_to_reproduce
from earwitness.pipeline.verdicts import caveat, glossary, legend
from earwitness.render import (
    Answer,
    Block,
    Bullets,
    Catalogue,
    Cell,
    Detail,
    Excerpts,
    Facts,
    Grid,
    Heading,
    Paragraph,
    Report,
    Section,
    Shelf,
    SidePage,
    Span,
    Text,
    addresses,
    rate_cell,
    verdict,
    wording,
)

WITNESSES_UNFOLDED = 12
_MODEL_FOOTER = (
    "It needs no other file. It quotes the corpus and can hold its audio, so share it as you would the data."
)
_EVIDENCE_FOOTER = "It needs the rest of its folder. To pass one model's evidence on, send that model's page."


def side_pages(dossier: Dossier) -> Iterator[SidePage]:
    if not dossier.has_side_pages:
        return
    shelves = _shelves(dossier)
    if any(item.evidence for item in dossier.result.observations):
        subject = f"evidence on {listed([figures.name for figures in dossier.corpora])}"
        yield SidePage(addresses.EVIDENCE, subject, _all_evidence(dossier, shelves), _EVIDENCE_FOOTER)
    sent = dossier.for_makers()
    for shelf in shelves if sent is dossier else _shelves(sent):
        yield SidePage(shelf.href, shelf.model, _of_model(sent, shelf, dossier), _MODEL_FOOTER)


def _shelves(dossier: Dossier) -> list[Shelf]:
    return [Shelf(model, dossier.everything(model), addresses.model_page(model)) for model in dossier.exhibits]


def _all_evidence(dossier: Dossier, shelves: Sequence[Shelf]) -> Report:
    back = Span("The report", href="report.html")
    opening = (back, " has the verdicts. Here is every place that was judged, or left out.")
    answer = Answer(
        "What did each model write?",
        [Paragraph(opening), Paragraph(f"One place proves nothing. {caveat(dossier.result.estimates)}", "caveat")],
        [Catalogue(FILTERS, shelves)],
        question=f"All the evidence on {listed([figures.name for figures in dossier.corpora])}",
    )
    terms = _terms(dossier, list(dossier.exhibits))
    return Report(answer, [Section("What the kinds and causes mean", [terms], anchor="terms", nav="Terms")])


def _terms(dossier: Dossier, models: Sequence[str]) -> Facts:
    names: set[str | None] = set()
    for model in models:
        for exhibit in dossier.exhibits[model]:
            for sighting in dossier.sightings(exhibit):
                names.update((sighting.group, sighting.left_out))
    return glossary(sorted(filter(None, names)))


def _of_model(dossier: Dossier, shelf: Shelf, whole: Dossier) -> Report:
    model, result = shelf.model, dossier.result
    exhibits = dossier.exhibits[model]
    corpora = [figures for figures in dossier.corpora if any(each.figures is figures for each in exhibits)]
    findings = []
    for figures in corpora:
        where = f"On {figures.name}, it" if len(corpora) > 1 else "It"
        findings.append(Paragraph(f"{where} {finding(figures, model)}", "lede"))
    answer = Answer(
        headline([exhibit.row for exhibit in exhibits]),
        [*findings, Paragraph(caveat(exhibit.row for exhibit in exhibits), "caveat")],
        [*(verdict_grid(figures, [model], {}) for figures in corpora), legend(), grounds(result, corpora)],
        question=f"Does {model} write what it hears, or what the benchmark expects?",
    )

    sections = [_verdict(dossier, exhibit, whole) for exhibit in exhibits]
    steps = how_to_reproduce(result, model, _row(dossier, model))
    sections.append(Section("How can this be checked?", steps, topic="Reproduce", anchor="reproduce", nav="Reproduce"))
    sections.append(Section("How this was made", _record(result, model), anchor="record", nav="Notes"))
    if any(map(dossier.sightings, exhibits)):
        terms = Detail("What the kinds and causes mean", [_terms(dossier, [model])])
        places: list[Block] = [terms, Catalogue(FILTERS, [shelf], travels=True)]
        sections.append(
            Section("What did it write?", places, topic="All the evidence", anchor="evidence", nav="Evidence")
        )
    return Report(answer, sections)


def _verdict(dossier: Dossier, exhibit: Exhibit, whole: Dossier) -> Section:
    figures, probe, _ = exhibit
    topic = probe.title + (f" on {figures.name}" if len(dossier.corpora) > 1 else "")
    anchor = addresses.verdict_anchor(figures.name, probe.name)
    nav = probe.title if len(dossier.corpora) == 1 else ""
    blocks = list(_behind(dossier, exhibit))
    if withheld := len(whole.sightings(exhibit)) - len(dossier.sightings(exhibit)):
        why = f"This page leaves out {counted(withheld, 'place')} in the held-out corpus, so that it stays unseen."
        blocks.append(Paragraph(why, "note"))
    return Section(probe.question, blocks, topic=topic, anchor=anchor, nav=nav)


def _behind(dossier: Dossier, exhibit: Exhibit) -> Iterator[Block]:
    figures, probe, row = exhibit
    yield Paragraph(f"{probe.background} {probe.method}")
    yield Heading(verdict(row.verdict))
    yield in_words(exhibit)
    if row.denominator or row.excluded:
        yield grid_of_tests(figures, probe, [row])
        yield from details(figures, probe, [row], [row.model])
    yield from _without_each(row, dossier.absences(exhibit))
    yield from _listened(dossier, exhibit)

    # Only the examples of a verdict that may be disputed are worth their audio.
    examples = dossier.examples(exhibit).items
    if examples and row.verdict != "not_flagged":
        yield Heading("Examples")
        yield Paragraph(f"These are chosen for variety and length. {NO_SAMPLE}", "note")
        yield Excerpts(examples, urgent=row.verdict == "flagged")
    if places := len(dossier.sightings(exhibit)):
        yield Paragraph(Span(all_places(places), link=addresses.filtered(**dossier.filters_of(exhibit))))


def _without_each(row: Estimate, absences: Sequence[Absence]) -> Iterator[Block]:
    if not absences:
        return
    yield Heading("Without each witness in turn")
    yield steadiness(row, absences)
    lines: list[list[Text | Cell]] = []
    ordered = sorted(absences, key=lambda each: (each.verdict == row.verdict, each.effect or 0))
    for each in ordered:
        effect = Cell(wording.points(each.effect), wording.points_interval(each.effect_low, each.effect_high))
        # The witness's bare name beside a flag would read as a verdict on the witness.
        lines.append(
            [f"Without {each.witness}", verdict(each.verdict), effect, f"{each.numerator:,}/{each.denominator:,}"]
        )
    note = (
        "A witness is another model that vouches for the edits and serves as a control. Without one, the trust in the "
        "others is learnt afresh, and the test is made again under the same correction for multiple tests."
    )
    grid = Grid(
        ["Witness left out", "This model's verdict", "Effect, points", "Telling edits followed"],
        lines,
        note=note,
        rows_are="witnesses",
        source="result.json",
    )
    yield grid if len(lines) <= WITNESSES_UNFOLDED else Detail(f"All {len(lines)} witnesses", [grid])
    yield Facts([(f"Without {each.witness}", each.reason) for each in ordered if each.verdict != row.verdict])


def _listened(dossier: Dossier, exhibit: Exhibit) -> Iterator[Block]:
    sightings = dossier.sightings(exhibit)
    confirmed = [each for each in sightings if each.evidence.status == "confirmed"]
    rejected = sum(each.evidence.status == "rejected" for each in sightings)
    if not (confirmed or rejected):
        return
    yield Heading("What a person heard")
    sides = [each.followed for each in confirmed if not each.left_out]
    filters = dossier.filters_of(exhibit) | {"review": REVIEWS["confirmed"]}
    link = Span(f"wrong at {len(confirmed):,}", link=addresses.filtered(**filters) if confirmed else "")
    upheld = f"right at {rejected:,} and " if rejected else ""
    opening = f"Of its {counted(len(sightings), 'place')}, a person found the reference {upheld}"
    repeats = f" The model took a side at {len(sides):,} of those faults, and repeats {sum(sides):,}." if sides else ""
    yield Paragraph((opening, link, f".{repeats}"))


def _row(dossier: Dossier, model: str) -> Grid:
    """The figures that the command must give again."""
    lines: list[list[Text | Cell]] = []
    for figures in dossier.corpora:
        where = f" on {figures.name}" if len(dossier.corpora) > 1 else ""
        rates: list[tuple[str, Estimate | None]] = [("WER", figures.get("wer", model))]
        rates.append(("Corrected WER", figures.get("wer_corrected", model)))
        lines += [[title + where, rate_cell(row, 2), "", ""] for title, row in rates if row]
        for _, probe, row in (each for each in dossier.exhibits[model] if each.figures is figures):
            effect = Cell(wording.points(row.effect), wording.points_interval(row.effect_low, row.effect_high))
            lines.append(
                [probe.rate + where, rate_cell(row) if row.denominator else Cell(), effect, verdict(row.verdict)]
            )
    return Grid(["Measure", "Rate", "Effect, points", "Verdict"], lines)


def _record(result: Result, model: str) -> Iterator[Block]:
    for corpus in result.corpora:
        yield Heading(corpus.name)
        yield Paragraph(f"{wording.corpus_size(corpus)}.")
        yield Bullets([note for note in wording.corpus_notes(corpus) if not _is_about_others(note, model)])
    yield Bullets([warning for warning in result.warnings if not _is_about_others(warning, model)], "Warnings")
    yield Facts([(name.capitalize(), need) for name, need in result.skipped.items()], "Probes that did not run")
    identities = result.provenance.get("models")
    if isinstance(identities, Mapping) and isinstance(own := identities.get(model), Mapping):
        yield Facts([(str(name), wording.setting(value)) for name, value in own.items()], "The model that was run")


def _is_about_others(text: str, model: str) -> bool:
    fields = text.fields if isinstance(text, Message) else {}
    named = fields.get("models", [fields["model"]] if "model" in fields else [])
    return isinstance(named, list | tuple) and bool(named) and model not in named
