"""`earwitness corpus build`, `check`, `leaks`, `size` and `split`."""

from datetime import date
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from earwitness.console.arguments import COUNTING, QUIET, RunFlags, split_commas
from earwitness.console.output import show_warnings
from earwitness.console.progress import show_progress
from earwitness.console.reading import NO_FLAGS, ReadFlags
from earwitness.core.errors import InputError
from earwitness.core.probing import DEFAULT_ALIGNER
from earwitness.core.running import DEFAULT_RUNNING
from earwitness.features.corpus import report
from earwitness.features.corpus.build import build_corpus
from earwitness.features.corpus.check import TARGETS, check_corpus
from earwitness.features.corpus.leaks import find_leaks
from earwitness.features.corpus.results import MATCH_KINDS, CorpusResult
from earwitness.features.corpus.size import size_corpus
from earwitness.features.corpus.split import SHARES, split_corpus
from earwitness.render.terminal import print_report

MAKEUP = Parameter(group="Checking the make-up")
REFERENCES = Parameter(group="Checking the references")
AUDIO = Parameter(group="Checking the audio")
CUTTING = Parameter(group="Cutting")


def build(
    path: str,
    /,
    *,
    out: Path,
    after: date | None = None,
    metadata: Path | None = None,
    shortest_s: Annotated[float, CUTTING] = 1.0,
    longest_s: Annotated[float, CUTTING] = 20.0,
    aligner: Annotated[str, CUTTING] = DEFAULT_ALIGNER,
    language: str = "en",
    json: Annotated[bool, QUIET] = False,
    reading: ReadFlags = NO_FLAGS,
    running: RunFlags = DEFAULT_RUNNING,
) -> None:
    """Cut long recordings and their transcripts into a fresh held-out set.

    ```
    earwitness corpus build recordings/ --out held-out
    earwitness corpus build calls.csv --after 2026-03-31 --out held-out
    ```

    Args:
        path: A manifest or an STM of the recordings, or a folder with a transcript beside each.
        out: The folder for manifest.jsonl and the clips.
        after: Keep only what was recorded after this day, such as a model's release: 2026-03-31.
        metadata: A table with a row for each recording: its name, its date, and any other columns for its clips.
        shortest_s: The shortest clip to keep, in seconds.
        longest_s: The longest.
        aligner: The CTC model that finds the words in the audio.
        language: The language of recordings that declare none.
        json: Print JSON instead of tables.
    """
    with show_progress() as progress:
        result = build_corpus(
            path,
            out,
            after=after,
            metadata=metadata,
            shortest_s=shortest_s,
            longest_s=longest_s,
            aligner=aligner,
            language=language,
            options=reading,
            running=running,
            progress=progress,
        )
    _show(result, as_json=json)


def check(
    path: str,
    /,
    *,
    target: Annotated[tuple[str, ...], QUIET] = (),
    stratum_column: Annotated[str, MAKEUP] = "stratum",
    by: Annotated[tuple[str, ...], QUIET] = (),
    min_clips: Annotated[int, MAKEUP] = 100,
    min_snr_db: Annotated[float, AUDIO] = 10.0,
    second_reference: Annotated[str | None, REFERENCES] = None,
    second_column: Annotated[str | None, REFERENCES] = None,
    traffic: Annotated[str | None, MAKEUP] = None,
    aligner: Annotated[str, AUDIO] = DEFAULT_ALIGNER,
    skip_alignment: Annotated[bool, QUIET] = False,
    language: Annotated[str, AUDIO] = "en",
    out: Path | None = None,
    keep: Annotated[tuple[str, ...], QUIET] = (),
    json: Annotated[bool, QUIET] = False,
    reading: ReadFlags = NO_FLAGS,
    running: RunFlags = DEFAULT_RUNNING,
) -> None:
    """Check a corpus's make-up, consent and provenance records, audio and references.

    ```
    earwitness corpus check calls.csv --target phone=0.7,video=0.3
    earwitness corpus check calls.csv --out checked --keep low_snr,clipping
    ```

    Args:
        path: A manifest, a folder or a vault.
        target: A stratum and its share, such as phone=0.7. Repeat it. The default is
            primary=0.6,secondary=0.2,difficult=0.2.
        stratum_column: The column that holds those names.
        by: A column whose values are subgroups. The default is every column with a few words as its values.
        min_clips: Results on a subgroup with fewer clips are exploratory.
        min_snr_db: A clip with a lower signal-to-noise ratio is noisy.
        second_reference: Another, independent transcription of some or all of the clips.
        second_column: The column that holds it, in that file or else in the corpus's own.
        traffic: A newer sample of live traffic to compare the make-up with. Its metadata is enough.
        aligner: The CTC model that holds each transcript against its audio.
        skip_alignment: Leave that check out. It is the slow one.
        language: The language of clips that declare none.
        out: Write manifest.jsonl to this folder: the corpus without the clips that are flagged.
        keep: With --out, keep the clips of this finding all the same, such as low_snr. Repeat it for more.
        json: Print JSON, with every clip of every finding.
    """
    with show_progress() as progress:
        result = check_corpus(
            path,
            targets=_named_shares("--target", target) or TARGETS,
            stratum_column=stratum_column,
            by=split_commas(by),
            min_clips=min_clips,
            min_snr_db=min_snr_db,
            second_reference=second_reference,
            second_column=second_column,
            traffic=traffic,
            aligner=None if skip_alignment else aligner,
            language=language,
            out=out,
            keep=split_commas(keep),
            options=reading,
            running=running,
            progress=progress,
        )
    _show(result, as_json=json)


def leaks(
    path: str,
    /,
    *,
    against: str,
    out: Path | None = None,
    drop: Annotated[tuple[str, ...], QUIET] = (),
    language: str = "en",
    json: Annotated[bool, QUIET] = False,
    reading: ReadFlags = NO_FLAGS,
) -> None:
    """Find the clips whose audio, text or source is also in tuning data or a public benchmark.

    ```
    earwitness corpus leaks test.jsonl --against tuning-audio/
    earwitness corpus leaks test.jsonl --against train.jsonl --out clean.jsonl
    ```

    Args:
        path: Your test set: a manifest, a folder or a vault.
        against: The other data, which may be much larger, and may lack transcripts or audio.
        out: Write the other data here without its overlapping clips, in its own format, to train on.
        drop: The overlaps that --out leaves out, separated by commas. The default is audio,text,provenance.
        language: The language of clips that declare none.
        json: Print JSON, with every match.
    """
    if drop and out is None:
        raise InputError("--drop says what --out leaves out. Give --out too.")
    kinds = split_commas(drop) or MATCH_KINDS
    with show_progress() as progress:
        result = find_leaks(path, against, out=out, drop=kinds, language=language, options=reading, progress=progress)
    _show(result, as_json=json)


def size(
    *predictions: str,
    difference: float = 0.01,
    reference: str | None = None,
    incumbent: str | None = None,
    power: float = 0.8,
    alpha: float = 0.05,
    normalizer: Annotated[str, COUNTING] = "fair",
    language: Annotated[str, COUNTING] = "en",
    json: Annotated[bool, QUIET] = False,
    reading: ReadFlags = NO_FLAGS,
) -> None:
    """Estimate from a pilot how many clips it takes to show a difference in WER.

    ```
    earwitness corpus size pilot/
    earwitness corpus size pilot/ --difference 0.02 --incumbent current
    ```

    Args:
        predictions: The pilot's prediction files or folders, best of two or more systems.
        difference: The smallest difference that matters. One point of WER is 0.01.
        reference: The references, for prediction files that lack them.
        incumbent: Compare each system with this one only.
        power: The chance of showing a difference of that size.
        alpha: The chance of showing one where there is none. Divide it by the number of pairs that you will test.
        normalizer: fair, whisper, leaderboard, or your own as module:function.
        language: The language of clips that declare none.
        json: Print JSON instead of a table.
    """
    result = size_corpus(
        predictions,
        difference=difference,
        reference=reference,
        incumbent=incumbent,
        power=power,
        alpha=alpha,
        normalizer=normalizer,
        language=language,
        options=reading,
    )
    _show(result, as_json=json)


def split(
    path: str,
    /,
    *,
    out: Path,
    part: Annotated[tuple[str, ...], QUIET] = (),
    disjoint: Annotated[tuple[str, ...], QUIET] = (),
    stratify: Annotated[tuple[str, ...], QUIET] = (),
    seed: int = 0,
    json: Annotated[bool, QUIET] = False,
    reading: ReadFlags = NO_FLAGS,
) -> None:
    """Split a corpus into parts that are alike in make-up and share no speaker, recording, customer or date.

    ```
    earwitness corpus split calls.csv --out parts
    earwitness corpus split calls.csv --out parts --part tuning=0.3,test=0.7
    ```

    Args:
        path: A manifest or a folder.
        out: The folder for the parts' manifests.
        part: A name and its share, such as test=0.7. Repeat it. The default is tuning=0.5,test=0.5.
        disjoint: A column whose values must each stay in one part. Repeat it. The default is speaker and recording.
        stratify: A column whose values each part should have its share of. Repeat it. The default is stratum.
        seed: Chooses the split.
        json: Print JSON instead of tables.
    """
    with show_progress() as progress:
        result = split_corpus(
            path,
            out,
            shares=_named_shares("--part", part) or SHARES,
            disjoint=split_commas(disjoint),
            stratify=split_commas(stratify),
            seed=seed,
            options=reading,
            progress=progress,
        )
    _show(result, as_json=json)


def _named_shares(flag: str, arguments: tuple[str, ...]) -> dict[str, float]:
    """Read arguments such as test=0.7 or test=70%."""
    shares = {}
    for argument in split_commas(arguments):
        name, _, number = (part.strip() for part in argument.rpartition("="))
        try:
            share = float(number.removesuffix("%")) / (100 if number.endswith("%") else 1)
        except ValueError:
            name = ""
        if not name or name in shares:
            raise InputError(f"{flag} {argument}: write each name once, with its share, as in {flag} name=0.6.")
        shares[name] = share
    return shares


def _show(result: CorpusResult, *, as_json: bool) -> None:
    show_warnings(result.warnings)
    if as_json:
        print(report.as_json(result))
    else:
        print_report(report.describe(result))
