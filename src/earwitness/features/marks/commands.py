"""`earwitness corpus mark` and `prove`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from earwitness.console.arguments import QUIET, RunFlags, split_commas
from earwitness.console.output import show_result, show_warnings
from earwitness.console.progress import show_progress
from earwitness.console.reading import NO_FLAGS, ReadFlags
from earwitness.core.running import DEFAULT_RUNNING
from earwitness.features.marks import checking, report
from earwitness.features.marks.marking import mark_corpus
from earwitness.render.terminal import print_report

_TWO_STEPS = Parameter(group="Marking in two steps")
_PLACES = Parameter(group="Choosing the places")
_LIVE = Parameter(group="Running a model")


def mark(
    path: str,
    /,
    *,
    key: Path,
    out: Path | None = None,
    recipient: Annotated[tuple[str, ...], QUIET] = (),
    commit_to: Annotated[str | None, _TWO_STEPS] = None,
    public_value: Annotated[str | None, _TWO_STEPS] = None,
    free_under: Annotated[tuple[str, ...], _PLACES, QUIET] = (),
    families: Annotated[tuple[str, ...], _PLACES, QUIET] = (),
    language: Annotated[str, _PLACES] = "en",
    json: Annotated[bool, QUIET] = False,
    reading: ReadFlags = NO_FLAGS,
) -> None:
    """Write references to publish, in which a secret key chooses among spellings that are equally right.

    ```
    earwitness corpus mark test.jsonl --key marks.key --out release
    earwitness corpus mark test.jsonl --key marks.key --out copies \\
      --recipient acme,initech
    ```

    Args:
        path: A manifest or a folder, with the references.
        key: The secret key's file. It is made if it is absent, and is only ever added to.
        out: The folder for marked.jsonl and commitment.txt.
        recipient: A name that gets a copy of its own, in a folder of that name. Repeat it for more.
        commit_to: Only commit, to a public random value that is yet to be drawn. Say where and when it will be.
        public_value: That value, once it is drawn.
        free_under: Use only the marks that cost nothing under this normaliser too: whisper or leaderboard.
        families: A TOML file with more pairs of spellings.
        language: The language of clips that declare none.
        json: Print JSON instead of tables.
    """
    result = mark_corpus(
        path,
        key,
        out,
        recipients=split_commas(recipient),
        commit_to=commit_to,
        public_value=public_value,
        free_under=split_commas(free_under),
        families=families,
        language=language,
        options=reading,
    )
    show_warnings(result.warnings)
    if json:
        print(report.marking_json(result))
    else:
        print_report(report.describe_marking(result))


def prove(
    *predictions: str,
    key: Path,
    commitment: Annotated[tuple[str, ...], QUIET],
    public_value: str | None = None,
    corpus: Annotated[tuple[str, ...], _LIVE, QUIET] = (),
    model: Annotated[tuple[str, ...], _LIVE, QUIET] = (),
    json: Annotated[bool, QUIET] = False,
    running: RunFlags = DEFAULT_RUNNING,
    reading: ReadFlags = NO_FLAGS,
) -> None:
    """Check that a key is the one that was committed to, and test transcripts against its marks.

    ```
    earwitness corpus prove transcripts.jsonl --key marks.key --commitment 5f0c...
    earwitness corpus prove --corpus test.jsonl --model hf:./tuned \\
      --key marks.key --commitment 5f0c...
    ```

    Args:
        predictions: Prediction files or folders. They need no references.
        key: The key's file, from the benchmark's owner.
        commitment: The commitment, as it was published with the benchmark. Repeat it for each that was.
        public_value: The public random value, as you find it at its own source.
        corpus: The clips with their audio, to run a model yourself.
        model: A model to run, which is also tested by its likelihoods if it can score text.
        json: Print JSON instead of tables.
    """
    with show_progress() as progress:
        result = checking.check_marks(
            predictions,
            key=key,
            commitments=split_commas(commitment),
            public_value=public_value,
            corpora=corpus,
            models=model,
            running=running,
            options=reading,
            progress=progress,
        )
    show_result(result, None, as_json=json, describe=report.describe_check)
