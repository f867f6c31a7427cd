"""`corpus prove`: hold a key against the commitments that were published, and test transcripts against it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from earwitness.core.errors import InputError
from earwitness.core.estimates import Estimate
from earwitness.core.messages import Message
from earwitness.core.progress import Progress, no_progress
from earwitness.core.results import Result
from earwitness.core.running import DEFAULT_RUNNING, RunOptions
from earwitness.features.audit import audit
from earwitness.formats import read_predictions
from earwitness.formats.mark_keys import MarkKey, plain_value, read_key
from earwitness.formats.options import DEFAULTS, ReadOptions
from earwitness.formats.records import Data, Records, as_sources
from earwitness.pipeline.inputs import check_lists
from earwitness.pipeline.marks import KeyFile
from earwitness.probes.marks import MEASURE, PROBE, SHOWN_DIGITS

if TYPE_CHECKING:
    from earwitness.backends import ModelLike

COMMAND = "corpus prove"
_COMMITMENT = re.compile(r"[0-9a-f]{64}")


def check_marks(
    predictions: Data = (),
    *,
    key: str | Path,
    commitments: Sequence[str],
    public_value: str | None = None,
    corpora: Data = (),
    models: "Sequence[ModelLike]" = (),
    running: RunOptions = DEFAULT_RUNNING,
    options: ReadOptions = DEFAULTS,
    progress: Progress = no_progress,
) -> Result:
    """Test models against the marks that the commitments cover. The arguments are those of `corpus prove`.

    It raises InputError if the key is not the one that was committed to.
    """
    check_lists(commitments=commitments)
    secret = read_key(key)
    wanted = [_held(secret, key, commitment) for commitment in commitments]
    if not wanted:
        raise InputError("Give --commitment, as the benchmark's owner published it.")
    if public_value is not None and any(secret.values.get(each) != plain_value(public_value) for each in wanted):
        raise InputError(f"The marks of {key} do not rest on that public value, so they may have been chosen.")

    predictions, corpora = as_sources(predictions, "predictions"), as_sources(corpora)
    if not (predictions or models):
        raise InputError("There is nothing to check. Give prediction files, or --corpus with --model.")
    reference = None if corpora or _have_references(predictions, options) else _sentences(secret, wanted)
    result = audit(
        predictions,
        corpora=corpora,
        models=models,
        probes=[PROBE.name],
        reference=reference,
        marks=[KeyFile(key, wanted)],
        running=running,
        options=options,
        progress=progress,
    )
    rows = tuple(row for row in result.estimates if row.measure == MEASURE)
    warnings = list(result.warnings)
    if reference:
        # The key has only the clips that carry a mark.
        warnings = [each for each in warnings if getattr(each, "code", "") != "predictions_not_in_reference"]
    warnings += _if_partial(rows, secret, wanted)
    settings = {"key": str(key), "commitments": wanted, "public_value": public_value and plain_value(public_value)}
    return replace(result, command=COMMAND, estimates=rows, warnings=tuple(warnings), settings=settings, attachments={})


def _held(key: MarkKey, path: str | Path, given: str) -> str:
    commitment = given.strip().lower()
    if not _COMMITMENT.fullmatch(commitment):
        raise InputError("--commitment takes the 64 letters and digits that `corpus mark` printed.")
    if commitment == key.secret.hex():
        raise InputError("--commitment was given the key's own secret. Give the commitment that `corpus mark` printed.")
    if commitment not in key.markings:
        # Only its start, since it may be another key's secret.
        raise InputError(
            f"{path} does not match the commitment that starts with {commitment[:SHOWN_DIGITS]}. It is another key, or "
            "its places or recipients were changed afterwards, so it proves nothing."
        )
    return commitment


def _have_references(predictions: Sequence[str | Path], options: ReadOptions) -> bool:
    try:
        read_predictions(predictions, options=options, warn=lambda _: None)
    except InputError:
        return False  # Any other fault in them is raised when they are read again.
    return True


def _sentences(key: MarkKey, commitments: Sequence[str]) -> Records:
    rows: dict[str, dict[str, str]] = {}
    for commitment in commitments:
        for sentence in key.markings[commitment].sentences:
            rows |= {one: {"id": one, "text": sentence.text, "language": sentence.language} for one in sentence.clips}
    return Records(list(rows.values()), "the marked clips")


def _if_partial(rows: Sequence[Estimate], key: MarkKey, commitments: Sequence[str]) -> Iterator[Message]:
    """Whoever knows the marks can make any model agree with them, by handing over only the clips where it does."""
    marks = min(sum(len(each.places) for each in key.markings[commitment].sentences) for commitment in commitments)
    for row in rows:
        heard = row.denominator + sum(count for cause, count in row.excluded.items() if cause != "no_hypothesis")
        if row.verdict == "flagged" and heard < marks:
            template = (
                "The transcripts of {model} cover {heard:,} of the {marks:,} marks. Its flag holds only if those clips "
                "were chosen without regard to the marks. Ask for the rest."
            )
            yield Message("marks_partly_heard", template, model=row.model, heard=heard, marks=marks)
