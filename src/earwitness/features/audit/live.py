"""The part of an audit that runs models: transcripts of the clips, and whatever else the probes ask for."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

from earwitness.backends import ModelLike, name_of, open_models
from earwitness.core.conditions import ORIGINAL
from earwitness.core.corpus import Clip
from earwitness.core.errors import CapabilityError, InputError
from earwitness.core.messages import Message, Warn, sentences
from earwitness.core.models import Model, Request
from earwitness.core.probing import Thresholds, VoiceOptions
from earwitness.core.progress import Progress
from earwitness.core.results import Result
from earwitness.core.running import RunOptions
from earwitness.formats.joining.chunks import chunks_by_call, whole_calls
from earwitness.pipeline import alterations
from earwitness.pipeline.alterations import LiveStudio
from earwitness.pipeline.inputs import Inputs, cause_of, no_effect
from earwitness.pipeline.transcripts import Heard, Passes, aligns, check_models, failures_of, has_audio
from earwitness.probes.interface import Asking
from earwitness.run import Runner, Workload, check_plan
from earwitness.run.rehearsal import Rehearsal

_Question: TypeAlias = Callable[[LiveStudio, bool], Mapping[str, object]]


class LiveModels:
    """Transcribes the corpora, and answers what the probes that were admitted ask.

    In a `dry_run` no model runs, and `workloads` says what each would have been given.
    """

    def __init__(
        self, specs: Sequence[ModelLike], inputs: Inputs, language: str, running: RunOptions, warn: Warn, dry_run: bool
    ) -> None:
        self.models = open_models(specs, running)
        self.specs = list(map(name_of, specs))
        self.cannot_guess = {model.info.name for model in self.models if not model.info.guesses_from_context}
        self.identities: dict[str, dict[str, str]] = {}
        self._inputs, self._language, self._running, self._warn = inputs, language, running, warn
        self._clips = [clip for part in inputs.audited for clip in part.corpus.clips]
        self._needs: dict[str, Callable[[Clip], bool]] = {}
        self._questions: dict[str, _Question] = {}
        self._is_dry = dry_run
        self.workloads: tuple[Workload, ...] = ()
        # A dry run needs no key, and reports a vault's refusal without meeting it.
        check_models([] if dry_run else self.models, inputs.everything, language, running, warn)

    def admit(self, probe: str, asking: Asking, options: Any, voices: VoiceOptions) -> None:
        """Open the models that a probe needs. Raises CapabilityError if it needs an aligner, and none will do."""
        if any(chunks_by_call(part.corpus) for part in self._inputs.everything):
            if asking.is_optional:
                return
            template = "The {probe} probe needs each clip's own words, and these chunks have their call's."
            raise CapabilityError(Message("chunks_lack_words", template, probe=probe))
        spec = asking.aligner(options) if asking.aligner else ""
        kept = self._inputs.kept.get(probe, {})
        try:
            aligner = self._open_aligner(spec) if spec else None
        except CapabilityError as error:
            if not all(part.corpus.name in kept for part in self._inputs.everything):
                raise
            aligner = None
            template = "{cause} Only the audio that the yardstick has masks for can be masked."
            self._warn(Message("yardstick_masks_only", template, cause=cause_of(error)))
        speakers, checker = self._open_voices(voices) if asking.speaks else ({}, None)

        def question(studio: LiveStudio, speaks: bool) -> Mapping[str, object]:
            equipped = replace(studio, aligner=aligner, aligner_spec=spec, kept=kept, frozen=self._inputs.frozen)
            return asking.ask(replace(equipped, speakers=speakers, checker=checker) if speaks else equipped, options)

        self._questions[probe] = question
        if needs := asking.needs:
            self._needs[probe] = lambda clip: needs(clip, clip.language or self._language, options)

    def _open_aligner(self, spec: str) -> Model:
        with_audio = [clip for clip in self._clips if clip.audio]
        requests = []
        for clip in with_audio:
            language = clip.language or self._language
            if clip.audio and aligns(spec, language):
                requests.append(Request(clip.audio, task="align", language=language))
        if with_audio and not requests:
            template = "The default aligner knows only English. Name a CTC model with --aligner."
            raise CapabilityError(Message("aligner_english_only", template))
        aligner = alterations.open_aligner(spec, self._running)
        check_plan(aligner.info, requests)
        return aligner

    def _open_voices(self, options: VoiceOptions) -> tuple[dict[str, Model], Model | None]:
        """The voices by name, and the checker. A model with no decoder is given no renditions, so it may check them."""
        languages = {clip.language or self._language for clip in self._clips}
        guessers = [model for model in self.models if model.info.guesses_from_context]
        if options.listener and (options.stock_voice == "none" or not guessers):
            raise no_effect("listener", "it checks what a stock voice reads to a model with a decoder.")
        if options.stock_voice == "none":
            return {}, None
        speakers: dict[str, Model] = {}
        fetch = not self._is_dry
        try:
            voice = alterations.open_voice(options, languages, self._running, fetch=fetch)
            speakers = alterations.voices_to_check_in(voice, options, self._running, self._warn, fetch=fetch)
            alterations.warn_if_own_voice(voice, self._clips, self._warn)
            checker = alterations.open_checker(options, languages, guessers, self._running) if guessers else None
        except CapabilityError as error:
            if options.stock_voice != "auto":
                raise InputError(str(error)) from error
            self._warn(sentences(alterations.NO_CONTROL, cause_of(error)))
            return speakers, None
        if checker and self._inputs.frozen and len(guessers) > 1:
            usual = alterations.open_checker(options, languages, [], self._running).info.name
            if usual != checker.info.name:
                raise InputError(
                    f"{usual} usually checks the stock voice, so testing it here would change the other models' rows. "
                    "Audit it by itself, or name another model with --listener."
                )
        return speakers, checker

    def _is_needed(self, probes: Sequence[str], clip: Clip) -> bool:
        """Saved predictions have every clip, and the live models' WERs must be comparable with theirs."""
        if not probes or any(part.hypotheses for part in self._inputs.everything):
            return True
        return any(probe not in self._needs or self._needs[probe](clip) for probe in probes)

    @contextmanager
    def session(
        self, seed: int, thresholds: Thresholds, progress: Progress, probes: Sequence[str] = ()
    ) -> Iterator["LiveSession"]:
        """Keep one runner open, so that a model stays loaded between one question and the next.

        Given all the `probes` that will run, it transcribes only the clips that they need.
        """
        if self._is_dry:
            runner: Runner = Rehearsal([part.corpus for part in self._inputs.everything], self._running)
        else:
            runner = Runner(progress=progress, options=self._running)
        with runner:
            # What goes wrong with a rehearsal's stand-ins says nothing of the real run.
            warn: Warn = (lambda _: None) if self._is_dry else self._warn
            passes = Passes(runner, self._language, warn, partial(self._is_needed, probes))
            yield LiveSession(
                passes, {model.info.name: model for model in self.models}, self._questions, seed, thresholds
            )
        self.identities = passes.identities()
        if isinstance(runner, Rehearsal):
            self.workloads = runner.workloads()

    @property
    def steered(self) -> dict[str, str]:
        """The condition of each model that runs with steering applied."""
        infos = [model.info for model in self.models]
        return {info.name: info.condition for info in infos if info.condition != ORIGINAL.name}

    def marked_if_steered(self, result: Result) -> Result:
        """A steered model's figures must not pass for the model's own."""
        steered = self.steered
        if not steered:
            return result
        template = "{models:,} ran with steering applied, so its figures are not those of the model as released."
        notice = Message("steered", template, models=list(steered))
        rows = (replace(row, condition=steered.get(row.model, row.condition)) for row in result.estimates)
        items = (item._replace(condition=steered.get(item.model, item.condition)) for item in result.observations)
        if isinstance(result.notice, Message):
            notice = sentences(notice, result.notice)
        return replace(result, estimates=tuple(rows), observations=tuple(items), notice=notice)


@dataclass(frozen=True)
class LiveSession:
    """The models while they can be run. `questions` are what each probe that was admitted asks."""

    passes: Passes
    models: Mapping[str, Model]
    questions: Mapping[str, _Question]
    seed: int
    thresholds: Thresholds

    def hear(self, inputs: Inputs, models: Sequence[str], probes: Collection[str], *, speaks: bool = True) -> Inputs:
        """Give the inputs with these models' hypotheses and failures added, and with these probes' answers.

        Unless it `speaks`, the probes get no stock voice.
        """
        corpora = [part.corpus for part in inputs.everything if has_audio(part.corpus)]
        studio = LiveStudio(
            passes=self.passes,
            live={model: self.models[model] for model in models},
            corpora=corpora,
            held_out=inputs.held_out.corpus.name if inputs.held_out else None,
            corrected=inputs.corrected,
            seed=self.seed,
            thresholds=self.thresholds,
            is_sole_probe=len(probes) == 1,
        )
        # The probes go first: they ask for the plain transcripts too, while each model is loaded.
        answers = {probe: ask(studio, speaks) for probe, ask in self.questions.items() if probe in probes}
        heard: dict[str, dict[str, Heard]] = {part.corpus.name: {} for part in inputs.everything}
        for model in models:
            for corpus in corpora:
                heard[corpus.name][model] = self.passes.heard(self.models[model], corpus)
        return replace(_with_transcripts(inputs, heard), answers=answers)


def _with_transcripts(inputs: Inputs, heard: Mapping[str, Mapping[str, Heard]]) -> Inputs:
    """`heard` is by corpus and model. A call's chunks are joined, and a chunk's failure becomes its call's."""
    parts, failures = [], {}
    for part in inputs.everything:
        by_model = heard[part.corpus.name]
        texts = {model: own.texts for model, own in by_model.items()}
        parts.append(whole_calls(replace(part, hypotheses={**part.hypotheses, **texts})))

        call_of: dict[str, str] = {}
        for call, chunks in chunks_by_call(part.corpus).items():
            call_of |= {chunk.id: call for chunk in chunks}
        failed = failures_of(by_model).items()
        failures[part.corpus.name] = {(model, call_of.get(clip, clip)): cause for (model, clip), cause in failed}
    return replace(inputs.with_each(parts), failures=failures)
