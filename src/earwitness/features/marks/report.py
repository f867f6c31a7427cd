"""What `corpus mark` and `prove` print."""

import json
from collections.abc import Iterator

from earwitness.core.estimates import Estimate
from earwitness.core.messages import counted, listed
from earwitness.core.results import Result
from earwitness.features.marks.marking import MarkingResult
from earwitness.formats.result_json import plain, summary_json
from earwitness.pipeline.verdicts import reasons
from earwitness.probes.marks import PROBE
from earwitness.render import Block, Bullets, Grid, Heading, Paragraph, Report, ShellCommand, wording


def describe_marking(result: MarkingResult) -> Report:
    return Report(None, _marking(result))


def marking_json(result: MarkingResult) -> str:
    record = json.loads(summary_json(result))
    for row in record["estimates"]:
        row["model"] = None
    record |= {"copies": plain(result.copies), "draw": result.draw, "public_value": result.public_value}
    return json.dumps(record, indent=2, allow_nan=False)


def _marking(result: MarkingResult) -> Iterator[Block]:
    (clips,), (surviving,) = _rows(result, "marked_clips"), _rows(result, "surviving_marks")
    marks = counted(surviving.denominator, "mark")
    yield Heading(f"{clips.corpus}: {marks} in {clips.numerator:,} of {counted(clips.denominator, 'clip')}")
    yield Grid(["Kind", "Marks"], [[str(row.group), f"{row.numerator:,}"] for row in _rows(result, "marks")])
    yield Paragraph(f"{surviving.numerator:,} of them survive lower-casing and the removal of punctuation.")

    exposures = [[str(row.group), _exposure(row)] for row in _rows(result, "detectable_exposure")]
    yield Grid(["To be flagged four times in five at", "A model must repeat"], exposures)
    costs = _rows(result, "wer_cost")
    lines = [[str(row.group), f"{row.numerator:,}", f"{100 * (row.value or 0):.3f}"] for row in costs]
    yield Grid(["Normaliser", "Words changed", "WER moves by at most, points"], lines)
    # Once the value is drawn, the places can't be changed.
    if (costly := [str(row.group) for row in costs if row.numerator]) and result.public_value is None:
        yield Paragraph(f"To use only the marks that are free there too, add --free-under {','.join(costly)}.", "note")

    for commitment in dict.fromkeys(copy.commitment for copy in result.copies):
        names = [copy.recipient for copy in result.copies if copy.commitment == commitment and copy.recipient]
        yield Heading(f"Commitment for {listed(names)}" if names else "Commitment")
        yield ShellCommand(commitment)
    if written := [copy.path for copy in result.copies if copy.path]:
        yield Bullets(written, "Written")
    yield Paragraph(f"{_next_step(result)} Keep {result.settings['key']} secret, and keep a copy of it.")


def _exposure(row: Estimate) -> str:
    return "more marks than there are" if row.value is None else f"{row.value:.0%} of the clips"


def _next_step(result: MarkingResult) -> str:
    if result.draw is None:
        return "Publish the commitment with the data, and never the unmarked references."
    if result.public_value is None:
        return (
            f"Publish the commitment now, before “{result.draw}” is drawn. Then run this with --public-value and --out."
        )
    return f"The marks rest on the public value {result.public_value}. Never publish the unmarked references."


def _rows(result: Result, measure: str) -> list[Estimate]:
    return [row for row in result.estimates if row.measure == measure]


def describe_check(result: Result) -> Report:
    return Report(None, _check(result))


def _check(result: Result) -> Iterator[Block]:
    both = " and the public value" if result.settings["public_value"] else ""
    yield Heading(f"The key matches the commitment{both}.")
    for corpus in result.corpora:
        rows = [row for row in result.estimates if row.corpus == corpus.name and row.verdict]
        yield Heading(f"{corpus.name}: {wording.corpus_size(corpus)}")
        yield reasons(PROBE, sorted(rows, key=lambda row: (row.verdict != "flagged", row.p_adjusted or 1)))
        yield Bullets(
            [note for note in corpus.notes if getattr(note, "code", "") in ("marks_committed", "marks_drawn")]
        )
    yield Paragraph(f"{PROBE.proves} A flag holds only if the transcripts are the model's own, and none was held back.")
