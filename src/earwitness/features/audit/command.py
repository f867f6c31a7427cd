"""`earwitness audit`."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from earwitness.console.arguments import COUNTING, INPUTS, QUIET, SAMPLING, RunFlags, split_commas
from earwitness.console.output import check_output, show_result
from earwitness.console.progress import show_progress
from earwitness.console.reading import NO_FLAGS, ReadFlags
from earwitness.core.errors import InputError, StoppedError
from earwitness.core.messages import listed
from earwitness.core.probing import DEFAULT_THRESHOLDS, DEFAULT_VOICES, Thresholds, VoiceOptions
from earwitness.core.running import DEFAULT_RUNNING
from earwitness.features.audit import steps
from earwitness.features.audit.frozen import check_apart
from earwitness.features.audit.report import describe
from earwitness.pipeline.yardstick import HELD_OUT, YARDSTICK
from earwitness.probes import PROBES

_PROBE_NAMES = listed([probe.name for probe in PROBES], "or")
_PROBE = Parameter(help=f"{_PROBE_NAMES}. Repeat it for more. By default, all that the inputs allow.")
_YARDSTICK = Parameter(group="With --peers")
_COST = Parameter(group="Saving time")
_VERDICTS = Parameter(group="Verdicts")


def _with_flags_of_probes(command: Callable[..., None]) -> Callable[..., None]:
    """Declare each probe's own options in the place of `**probe_options`, as a group of flags under its title."""
    signature = inspect.signature(command)
    *parameters, _ = signature.parameters.values()
    for probe in PROBES:
        if probe.own_options is not None:
            flags: Any = Annotated[type(probe.own_options), Parameter(name="*", group=probe.title)]
            keyword = inspect.Parameter.KEYWORD_ONLY
            parameters.append(inspect.Parameter(probe.name, keyword, default=probe.own_options, annotation=flags))
            command.__annotations__[probe.name] = flags
    command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    return command


@_with_flags_of_probes
def audit(
    *predictions: str,
    corpus: Annotated[tuple[str, ...], QUIET] = (),
    model: Annotated[tuple[str, ...], QUIET] = (),
    peers: str | None = None,
    quick: Annotated[bool, _COST, QUIET] = False,
    dry_run: Annotated[bool, _COST, QUIET] = False,
    without: Annotated[tuple[str, ...], _YARDSTICK, QUIET] = (),
    new_version: Annotated[bool, _YARDSTICK, QUIET] = False,
    panel: Annotated[tuple[str, ...], _VERDICTS, QUIET] = (),
    probe: Annotated[tuple[str, ...], _PROBE, QUIET] = (),
    reference: Annotated[str | None, INPUTS] = None,
    corrected: str | None = None,
    edits: Annotated[str | None, INPUTS] = None,
    held_out: str | None = None,
    marks: Annotated[tuple[str, ...], INPUTS, QUIET] = (),
    families: Annotated[tuple[str, ...], INPUTS, QUIET] = (),
    limit: Annotated[int | None, SAMPLING] = None,
    seed: Annotated[int, SAMPLING] = 0,
    language: Annotated[str | None, INPUTS] = None,
    normalizer: Annotated[str | None, COUNTING] = None,
    equivalences: Annotated[Path | None, COUNTING] = None,
    missing: Annotated[Literal["empty", "common", "own"] | None, COUNTING] = None,
    out: Path | None = None,
    json: Annotated[bool, QUIET] = False,
    voices: Annotated[VoiceOptions, Parameter(name="*", group="Stock voices")] = DEFAULT_VOICES,
    thresholds: Annotated[Thresholds, Parameter(name="*"), _VERDICTS] = DEFAULT_THRESHOLDS,
    running: RunFlags = DEFAULT_RUNNING,
    reading: ReadFlags = NO_FLAGS,
    **probe_options: Any,
) -> None:
    """Test models for signs of fitting a benchmark, from their saved predictions or by running them.

    ```
    earwitness audit predictions/ --out audit
    earwitness audit --corpus test/ --model hf:./tuned --peers audit --quick
    ```

    Args:
        predictions: Prediction files or folders. NAME=PATH names a model.
        corpus: A manifest or a folder, with audio. Repeat it to compare spelling across corpora.
        model: A model to run, such as hf:openai/whisper-tiny or hf:./my-checkpoint. Repeat it for more.
        peers: An earlier audit's --out folder. Each model is judged alone against that audit's, with its options.
        quick: Transcribe only the clips that bear on a verdict, and stop once it is settled. It gives no WER.
        dry_run: Only say how much audio each model would be given, and how long that would take.
        without: Peers to leave out, separated by commas. Any unique part of a name will do.
        new_version: Make the yardstick's next version. The models join the peers, and all are judged again.
        panel: The models to compare with, separated by commas. Any unique part of a name will do. The default is all.
        reference: The references, for prediction files that lack them.
        corrected: A manifest of the same clips with what was really said. It takes the place of the panel's vote.
        edits: The edits.csv of an earlier audit, with rows set to confirmed or rejected.
        held_out: A corpus that the models can't have seen. Without --model, their predictions on it.
        marks: The key that `corpus mark` used on these references. Repeat it for every key that you have tried.
        families: A TOML file with more spelling families.
        limit: Use a random sample of this many clips from each corpus.
        seed: Chooses that sample, and the noise in masks.
        language: The language of clips that declare none. The default is English.
        normalizer: For WER: fair (the default), whisper or leaderboard.
        equivalences: For WER: a text file of forms that count as the same.
        missing: For WER: count a missing prediction as empty (the default), or score the clips that all models have,
            or each model's own.
        out: Write report.html, result.json, yardstick.json and CSV tables to this folder.
        json: Print JSON instead of tables.
    """
    check_apart(peers, out)
    if quick and out and (out / YARDSTICK).exists():
        raise InputError(
            f"{out} holds a full audit, whose yardstick a quick one would lose. Give --out another folder."
        )
    check_output(out, "audit", "observations.csv", YARDSTICK, HELD_OUT)
    with show_progress() as progress:
        result = steps.audit(
            predictions,
            corpora=corpus,
            models=model,
            peers=peers,
            quick=quick,
            dry_run=dry_run,
            without=split_commas(without),
            new_version=new_version,
            panel=split_commas(panel),
            probes=split_commas(probe),
            reference=reference,
            corrected=corrected,
            edits=edits,
            held_out=held_out,
            marks=marks,
            families=families,
            limit=limit,
            seed=seed,
            language=language,
            normalizer=normalizer,
            equivalences=equivalences,
            missing=missing,
            voices=voices,
            thresholds=thresholds,
            running=running,
            options=reading,
            progress=progress,
            **probe_options,
        )
    show_result(result, out, describe=describe, as_json=json)
    failures = [row for row in result.estimates if row.measure == "failure_rate" and not row.group]
    if mute := {row.model for row in failures} - {row.model for row in failures if row.value != 1}:
        raise StoppedError(f"Every clip failed for {', '.join(sorted(mute))}. Mend the cause above, then run it again.")
