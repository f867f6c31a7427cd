"""An audit, from its arguments to its result: read the inputs, settle which probes run, and run them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from earwitness.core.errors import CapabilityError, InputError
from earwitness.core.messages import Message, Warn, listed
from earwitness.core.probing import DEFAULT_THRESHOLDS, DEFAULT_VOICES, Thresholds, VoiceOptions
from earwitness.core.progress import Progress, no_progress
from earwitness.core.results import Result
from earwitness.core.running import DEFAULT_RUNNING, RunOptions
from earwitness.features.audit.frozen import AuditOptions, inherited, open_yardstick
from earwitness.features.audit.given import GivenFiles
from earwitness.features.audit.making_peers import with_advice
from earwitness.features.audit.quick import QuickAudit, check_quick
from earwitness.features.audit.reopening import disclose_audit
from earwitness.formats.options import DEFAULTS, ReadOptions
from earwitness.formats.records import Data, as_source, as_sources
from earwitness.metrics.wer import Missing
from earwitness.pipeline.dry_run import Forecast, forecast
from earwitness.pipeline.inputs import (
    Inputs,
    cause_of,
    changed,
    check_lists,
    no_effect,
)
from earwitness.pipeline.marks import MarkKeys, marks_on, named_keys
from earwitness.pipeline.probing import ProbePlan
from earwitness.pipeline.provenance import provenance
from earwitness.pipeline.yardstick import Peers, Yardstick, judge_newcomers, judge_peers, with_newcomers
from earwitness.probes import PROBES
from earwitness.probes.interface import Supplies
from earwitness.text.families import load_spellings

if TYPE_CHECKING:
    from earwitness.backends import ModelLike
    from earwitness.features.audit.live import LiveModels

_QUICK_STOPS = "That is every clip that bears on a verdict. A quick audit stops sooner if its verdicts are settled."
_MASKS_HOLD = (
    "A model that recovers masked words, or hears through the masks, is given those clips up to three more times, "
    "and is always checked for leaks."
)


def audit(
    predictions: Data = (),
    *,
    corpora: Data = (),
    models: "Sequence[ModelLike]" = (),
    peers: Peers | None = None,
    without: Sequence[str] = (),
    new_version: bool = False,
    quick: bool = False,
    dry_run: bool = False,
    panel: Sequence[str] = (),
    probes: Sequence[str] = (),
    reference: Data | None = None,
    corrected: Data | None = None,
    edits: str | Path | None = None,
    held_out: Data | None = None,
    marks: MarkKeys = (),
    families: Sequence[str | Path] = (),
    limit: int | None = None,
    seed: int = 0,
    language: str | None = None,
    normalizer: str | None = None,
    equivalences: str | Path | None = None,
    missing: Missing | None = None,
    voices: VoiceOptions = DEFAULT_VOICES,
    thresholds: Thresholds = DEFAULT_THRESHOLDS,
    running: RunOptions = DEFAULT_RUNNING,
    options: ReadOptions = DEFAULTS,
    progress: Progress = no_progress,
    **probe_options: Any,
) -> Result:
    """Run the probes on saved predictions, on live models over corpora, or on both.

    The arguments are those of `earwitness audit`. With no `probes`, all that the inputs allow are run. `normalizer`,
    `equivalences` and `missing` affect only WER: the probes always compare words as `fair` does. A model is
    a spec, or your own `Transcriber`. A probe's own options go under its name, as in `masking=MaskOptions(...)`.
    `peers` is an earlier audit's folder or result, whose options then stand in for those that are left out.
    A `quick` audit transcribes only what its verdicts need. A `dry_run` runs no model, and gives a `Forecast`.
    """
    # Check the arguments.
    predictions, corpora = as_sources(predictions, "predictions"), as_sources(corpora)
    reference, corrected = as_source(reference, "reference"), as_source(corrected, "corrected")
    files = GivenFiles(predictions, corpora, reference, corrected, edits, as_source(held_out, "held-out"))
    check_lists(models=models, panel=panel, probes=probes, families=families, without=without)
    choice = _ProbeChoice(probes, probe_options, voices)
    asked = AuditOptions(
        language=language,
        normalizer=normalizer,
        equivalences=equivalences,
        missing=missing,
        panel=panel,
        families=families,
        thresholds=thresholds,
        own_options=choice.own_options,
    )
    if families:
        load_spellings(language or "en", families)

    # Take over the yardstick's options, if there is one.
    warnings: list[Message] = []
    warn = warnings.append
    _check_peers(peers, without, new_version, limit)
    if dry_run and not models:
        raise no_effect("dry_run", "saved predictions are audited in seconds, and no model has to run.")
    if quick:
        check_quick(bool(predictions), len(models), peers is not None, new_version)
    yardstick = None if peers is None else open_yardstick(peers, without, files.may_be_vaults, options)
    chosen = inherited(asked, yardstick, warn, may_differ=new_version) if yardstick else asked
    wer_normalizer = chosen.get_normalizer()

    # Read the files, open the models without their weights, and settle which probes run.
    if yardstick:
        yardstick = files.reviewing(yardstick, options, warn, may_differ=new_version)
        inputs = files.read_against(yardstick, options, warn, live=bool(models), may_be_none=new_version)
    else:
        inputs = files.read(options, warn, live=bool(models))
    inputs = inputs.sampled(limit, seed)
    live = _open_models(models, inputs, chosen.language or "en", running, warn, dry_run)
    supplies = _supplies(inputs, live, yardstick, new_version)
    keys = named_keys(marks)
    marked = marks_on(supplies.corpora, keys, warn)
    supplies, kept = supplies._replace(has_marks=bool(marked)), inputs.kept if new_version else ()
    choice.drop_unrequested(supplies, kept)
    if quick:
        choice.keep_quick_ones()
    choice.settle(supplies, live, warn, {**chosen.own_options, "marks": marked}, kept)
    cannot_guess = [*(live.cannot_guess if live else ()), *(yardstick.rules.cannot_guess if yardstick else ())]
    settings = chosen.settings(yardstick.peers if yardstick and not new_version else supplies.models, cannot_guess)
    settings = replace(settings, marks=marked)
    named = {"panel": panel, "corrected": corrected, "edits": edits, "families": families, "limit": limit, "seed": seed}
    if yardstick is None or new_version:
        choice.refuse_unused(named | {"seed": seed and not quick, "marks": keys}, thresholds, len(supplies.models))
    else:
        # The other options may only repeat the yardstick's, whether or not a probe that reads them runs.
        own = {"limit": limit, "seed": seed and not quick, "marks": keys}
        choice.refuse_unused(own, DEFAULT_THRESHOLDS, len(supplies.models))

    # Transcribe, examine, and decide the verdicts.
    plan = ProbePlan([probe.name for probe in choice.active], settings, wer_normalizer, chosen.missing or "empty")
    if live and dry_run:
        return _rehearsed(live, inputs, yardstick, plan, seed, quick, warnings, choice.skipped)
    if live and quick:
        with live.session(seed, chosen.thresholds, progress) as session:
            result = QuickAudit(inputs, yardstick, plan, seed, warn).run(list(session.models), session.hear)
    else:
        if live:
            with live.session(seed, chosen.thresholds, progress, list(plan.probes)) as session:
                inputs = session.hear(inputs, list(session.models), plan.probes)
        if yardstick and not new_version:
            result = judge_newcomers(yardstick, inputs, plan, warn)
        else:
            inputs = with_newcomers(yardstick.inputs, inputs) if yardstick else inputs
            identities, steered = (live.identities, live.steered) if live else ({}, {})
            result, _ = judge_peers(inputs, plan, warn, identities, yardstick, steered)
    if live:
        result = live.marked_if_steered(result)

    # Record how the result was made, and hand on only what a vault lets out.
    recorded = files.settings(live.specs if live else []) | choice.settings(plan, limit, seed)
    recorded |= {"families": list(map(str, families)), "reading": _changes(options), "running": _running(running)}
    if quick:
        recorded["quick"] = True
    if keys:
        recorded["marks"] = [str(key.path) for key in keys]
    if equivalences:
        recorded["equivalences"] = str(equivalences)
    if yardstick:
        recorded |= _peer_settings(peers, yardstick, new_version)
    corpora_used = {part.corpus.name: part.corpus for part in inputs.everything}
    corpora_used |= {part.corpus.name: part.corpus for part in yardstick.inputs.everything} if yardstick else {}
    origin = provenance(
        models=live.identities if live else {},
        inputs=files.digests(families, equivalences, options),
        has_audio=any(clip.audio for part in inputs.audited for clip in part.corpus.clips),
        **result.provenance,
    )
    said = tuple(dict.fromkeys(warnings))
    result = replace(result, warnings=said, settings=recorded, provenance=origin, skipped=choice.skipped)
    return with_advice(disclose_audit(result, list(corpora_used.values())), result, inputs)


def _rehearsed(
    live: "LiveModels",
    inputs: Inputs,
    yardstick: Yardstick | None,
    plan: ProbePlan,
    seed: int,
    quick: bool,
    warnings: list[Message],
    skipped: Mapping[str, Message],
) -> Forecast:
    with live.session(seed, plan.settings.thresholds, no_progress, [] if quick else list(plan.probes)) as session:
        if quick:
            QuickAudit(inputs, yardstick, plan, seed, warnings.append).hear_all(list(session.models), session.hear)
        else:
            session.hear(inputs, list(session.models), plan.probes)
    assumes = [_QUICK_STOPS] if quick else []
    if "masking" in plan.probes:
        assumes.append(_MASKS_HOLD)
    corpora = [part.corpus for part in inputs.everything]
    return forecast("audit", live.workloads, corpora, warnings, skipped, " ".join(assumes))


def _check_peers(peers: Peers | None, without: Sequence[str], new_version: bool, limit: int | None) -> None:
    if peers is None and (without or new_version):
        raise no_effect("without" if without else "new_version", "it needs an earlier audit, given with --peers.")
    if new_version and limit is not None:
        raise no_effect("limit", "a new version has all the clips of the one before.")


def _peer_settings(peers: Peers | None, yardstick: Yardstick, new_version: bool) -> dict[str, object]:
    path = str(peers) if isinstance(peers, str | Path) else "<peers>"
    return {"peers": path, "without": list(yardstick.left_out), "new_version": new_version}


def _changes(options: Any) -> dict[str, object]:
    return {name: getattr(options, name) for name in changed(options)}


def _running(running: RunOptions) -> dict[str, object]:
    """The options that can change what a model writes."""
    return {name: str(value) for name, value in _changes(running).items() if name in ("precision", "engine", "steer")}


def _open_models(
    models: "Sequence[ModelLike]", inputs: Inputs, language: str, running: RunOptions, warn: Warn, dry_run: bool
) -> "LiveModels | None":
    if models:
        # Imported here, since saved predictions need neither NumPy nor the runner.
        from earwitness.features.audit.live import LiveModels

        return LiveModels(models, inputs, language, running, warn, dry_run)
    if unused := changed(running):
        flag = unused[0].replace("_", "-")
        raise InputError(f"--{flag} has no effect on saved predictions. Add --model, or leave it out.")
    return None


def _supplies(inputs: Inputs, live: "LiveModels | None", yardstick: Yardstick | None, new_version: bool) -> Supplies:
    running = [model.info.name for model in live.models] if live else []
    models, corpora = [*inputs.models, *running], [part.corpus for part in inputs.audited]
    if yardstick is None:
        return Supplies(corpora, models, running)
    if not new_version:
        # Each newcomer is alone with the peers, so the probes that run don't depend on how many there are.
        return Supplies(
            [yardstick.inputs.part(corpus.name).corpus for corpus in corpora], [*yardstick.peers, ""], running
        )
    if namesakes := [model for model in models if model in yardstick.peers]:
        raise InputError(
            f"The yardstick has a peer called {namesakes[0]} already. Rename the new one with NAME=PATH, "
            "or replace the old one by naming it with --without."
        )
    return Supplies([part.corpus for part in yardstick.inputs.audited], [*yardstick.peers, *models], running)


class _ProbeChoice:
    """The probes that the user named, or else all. `settle` moves those that can't run from `active` to `skipped`."""

    def __init__(self, named: Sequence[str], options: Mapping[str, Any], voices: VoiceOptions) -> None:
        known = [probe.name for probe in PROBES]
        if unknown := [name for name in named if name not in known]:
            raise InputError(f"There is no probe called {unknown[0]!r}. Use {', '.join(known)}.")
        defaults = {probe.name: probe.own_options for probe in PROBES if probe.own_options is not None}
        if unknown := [name for name in options if name not in defaults]:
            raise TypeError(f"audit() got an unexpected keyword argument {unknown[0]!r}")
        self._named, self._voices = named, voices
        self.own_options = defaults | dict(options)
        self.active = [probe for probe in PROBES if not named or probe.name in named]
        self.skipped: dict[str, Message] = {}

    def drop_unrequested(self, supplies: Supplies, kept: Collection[str]) -> None:
        for probe in [probe for probe in self.active if probe.on_request and probe.name not in kept]:
            if need := probe.lacks(supplies):
                if self._named:
                    raise InputError(need)
                self.active.remove(probe)

    def keep_quick_ones(self) -> None:
        for probe in self.active:
            if probe.places is None:
                template = "The {probe} probe reads every clip, so a quick audit can't run it. Leave out --quick."
                self.skipped[probe.name] = Message("needs_every_clip", template, probe=probe.name)
                if self._named:
                    raise InputError(self.skipped[probe.name])
        self.active = [probe for probe in self.active if probe.name not in self.skipped]

    def settle(
        self,
        supplies: Supplies,
        live: "LiveModels | None",
        warn: Warn,
        options: Mapping[str, Any],
        kept: Collection[str],
    ) -> None:
        """A probe that the user named is never just skipped. One whose answers were `kept` needs no live model."""
        for probe in self.active:
            need = None if probe.name in kept else probe.lacks(supplies)
            if probe.asks and live and not need:
                try:
                    live.admit(probe.name, probe.asks, options.get(probe.name), self._voices)
                except CapabilityError as error:
                    need = cause_of(error)
            if need and not self._named:
                self.skipped[probe.name] = need
            elif need and probe.asks:
                raise CapabilityError(need)
            elif need:
                warn(need)
        self.active = [probe for probe in self.active if probe.name not in self.skipped]

    def refuse_unused(self, arguments: Mapping[str, object], thresholds: Thresholds, models: int) -> None:
        given = [name for name, value in arguments.items() if value]
        given += changed(*self.own_options.values(), self._voices, thresholds)
        for option in given:
            if cause := self._why_unused(option, given, models):
                raise no_effect(option, cause)

    def _why_unused(self, option: str, given: Sequence[str], models: int) -> str | None:
        readers = [probe.name for probe in PROBES if probe.reads(option)]
        active_readers = [probe for probe in self.active if probe.reads(option)]
        if option == "seed":
            return None if active_readers or "limit" in given else "nothing is sampled, and no audio is masked."
        if readers and not active_readers:
            return f"it serves {listed(readers)}, which will not run. {self.skipped.get(readers[0], '')}".strip()
        if option == "panel" and models == 1:
            return "there is no second model to compare with."
        causes = [probe.ignores(option, given, models) for probe in active_readers]
        return causes[0] if causes and all(causes) else None

    def settings(self, plan: ProbePlan, limit: int | None, seed: int) -> dict[str, object]:
        """What the result records of the options. Those of a probe that did not run are left out."""
        settings: dict[str, object] = {
            "panel": list(plan.settings.panel),
            "probes": list(plan.probes),
            "limit": limit,
            "seed": seed,
            **plan.normalizer.settings(),
            "missing": plan.missing,
        }
        for probe in self.active:
            if probe.name in self.own_options:
                settings |= asdict(plan.settings.own_options[probe.name])
            if probe.asks and probe.asks.speaks:
                settings |= asdict(self._voices)
        return settings | asdict(plan.settings.thresholds)
