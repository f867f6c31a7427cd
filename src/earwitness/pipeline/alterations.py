"""Get transcripts of altered audio, with the models that serve a test and are not under it.

An aligner finds the words, a stock voice reads a sentence anew, and a checker confirms that the rendition says it.
Opening one raises CapabilityError if a default can't be had, and the caller goes on without it and says so.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from earwitness.backends import open_model, scorer_of
from earwitness.core.conditions import Condition
from earwitness.core.corpus import AudioSource, Clip, Corpus, base_language
from earwitness.core.errors import CapabilityError, InputError
from earwitness.core.messages import Message, Private, Warn, phrase, sentences
from earwitness.core.models import Failure, Model, ModelInfo, Request, Span
from earwitness.core.probing import DEFAULT_ALIGNER, DEFAULT_THRESHOLDS, Thresholds, VoiceOptions
from earwitness.core.running import RunOptions
from earwitness.pipeline.inputs import cause_of
from earwitness.pipeline.transcripts import Heard, Passes
from earwitness.probes.findings import KeptAnswers
from earwitness.probes.interface import AudioTiming
from earwitness.run.renditions import Line, render
from earwitness.text.numbers import read_aloud

DEFAULT_VOICE = "piper:en_US-john-medium"
"""Not Piper's ljspeech: LJ Speech is itself a benchmark, and is in many models' training data."""
SECOND_VOICE = "piper:en_US-ljspeech-medium"
"""It reads only sentences with a swapped word, which no model can have learnt in any voice."""

ENGLISH_CHECKER = "hf:facebook/wav2vec2-base-960h"
"""It has no decoder, so it can't make a garbled word good from the context."""
OTHER_CHECKERS = ("hf:openai/whisper-base", "hf:openai/whisper-small")

NO_CONTROL = Message("no_stock_voice", "Masking has no stock voice as a control.")

MAX_LETTER_ERRORS = 0.15
"""Letters, not words: a small checker misspells every rare name, and that is no fault of the rendition."""


def open_aligner(spec: str, running: RunOptions) -> Model:
    with _optional(phrase("aligner"), is_default=spec == DEFAULT_ALIGNER):
        aligner = _open(spec, running)
    if "align" not in aligner.info.tasks:
        raise CapabilityError(f"{aligner.info.name} can't align. Give --aligner a CTC model.")
    return aligner


def open_voice(options: VoiceOptions, languages: set[str], running: RunOptions, *, fetch: bool = True) -> Model:
    """`fetch` makes sure of a default voice's weights, which a dry run does not need."""
    if options.stock_voice == "none":
        raise CapabilityError(Message("voice_off", "The stock voice is turned off. Name one with --stock-voice."))
    is_default = options.stock_voice == "auto"
    if is_default and "en" not in map(base_language, languages):
        template = "The default stock voice reads only English. Name another with --stock-voice."
        raise CapabilityError(Message("voice_english_only", template))
    voice = _open_default_voice(DEFAULT_VOICE, running, fetch) if is_default else _open(options.stock_voice, running)
    if "speak" not in voice.info.tasks:
        raise InputError(f"{voice.info.name} can't speak. Give --stock-voice a voice such as {DEFAULT_VOICE}.")
    return voice


def voices_to_check_in(
    first: Model, options: VoiceOptions, running: RunOptions, warn: Warn, *, fetch: bool = True
) -> dict[str, Model]:
    """What a mask gives away depends on the voice, so the default one is joined by a second."""
    voices = {first.info.name: first}
    if options.stock_voice == "auto":
        try:
            second = _open_default_voice(SECOND_VOICE, running, fetch)
            voices[second.info.name] = second
        except CapabilityError as error:
            template = "The masks are checked for leaks in only one voice. {cause}"
            warn(Message("one_voice_only", template, cause=cause_of(error)))
    return voices


def _open_default_voice(spec: str, running: RunOptions, fetch: bool) -> Model:
    with _optional(phrase("stock voice"), is_default=True):
        voice = _open(spec, running)
        # Its settings can be at hand while its weights are not, which would end the run halfway.
        if fetch:
            voice.load()
            voice.unload()
    return voice


def open_checker(options: VoiceOptions, languages: set[str], tested: Sequence[Model], running: RunOptions) -> Model:
    """The model that checks renditions. One that judged its own test material would pass just what it finds easy."""
    english = [ENGLISH_CHECKER] if set(map(base_language, languages)) == {"en"} else []
    for spec in [options.listener] if options.listener else [*english, *OTHER_CHECKERS]:
        with _optional(phrase("listener"), is_default=not options.listener):
            checker = _open(spec, running)
        own = checker.info
        if "transcribe" not in own.tasks:
            raise InputError(f"{own.name} can't transcribe. Give --listener a speech recogniser.")
        if not any(own.name == model.info.name or own.revision == model.info.revision for model in tested):
            return checker
    error = InputError if options.listener else CapabilityError
    template = "The model that checks renditions can't be one that is under test. Name another with --listener."
    raise error(Message("checker_under_test", template))


def _open(spec: str, running: RunOptions) -> Model:
    """Steering and a lower precision are for the models under test."""
    return open_model(spec, RunOptions(device=running.device, workers=running.workers))


@contextmanager
def _optional(role: Message, *, is_default: bool) -> Iterator[None]:
    """Nobody asked for a default, so being offline without it must not end the run."""
    try:
        yield
    except InputError as error:
        if not is_default:
            raise
        template = "The default {role} is not available: {cause}"
        raise CapabilityError(Message("default_unavailable", template, role=role, cause=cause_of(error))) from error


class Renditions(NamedTuple):
    """The usable renditions, as clips whose reference is the sentence spoken.

    By clip id, `causes` says why each other clip has none, and `heard` is what the checker wrote.
    """

    clips: tuple[Clip, ...]
    causes: dict[str, str]
    heard: dict[str, str]

    @property
    def audio(self) -> dict[str, AudioSource]:
        return {clip.id: clip.audio for clip in self.clips if clip.audio}


def warn_if_own_voice(voice: Model, clips: Sequence[Clip], warn: Warn) -> None:
    if any(clip.speaker == voice.info.name for clip in clips):
        template = "The stock voice {voice} is one of the corpus's own speakers. Name another with --stock-voice."
        warn(Message("voice_is_a_speaker", template, voice=Private(voice.info.name)))


def readable(text: str) -> str:
    """A voice spells out a word in capitals, so text that is all capitals is lowered."""
    return text.capitalize() if text.isupper() else text


def speak(passes: Passes, voice: Model, clips: Sequence[Clip]) -> dict[str, AudioSource | Failure]:
    """Render each clip's reference. The default voices are given only the English ones."""
    english_only = f"piper:{voice.info.name}" in (DEFAULT_VOICE, SECOND_VOICE)
    lines = {}
    for clip in clips:
        can_read = not english_only or base_language(clip.language or passes.language) == "en"
        if clip.audio and can_read and any(map(str.isalnum, clip.reference)):
            lines[clip.id] = Line(clip.audio, readable(clip.reference))
    passes.record(voice)
    label = phrase("Speaking in {voice}", voice=Private(voice.info.name))
    rendered = render(passes.runner, voice, list(lines.values()), label)
    passes.report([found if isinstance(found, Failure) else None for found in rendered], label)
    return dict(zip(lines, rendered, strict=True))


def checked(
    passes: Passes, checker: Model, clips: Sequence[Clip], audio: Mapping[str, AudioSource | Failure], name: str
) -> Renditions:
    """Keep the renditions in which the checker hears the clip's reference."""
    causes = {clip.id: "no_rendition" for clip in clips if clip.id not in audio}
    causes |= {clip.id: found.kind for clip in clips if isinstance(found := audio.get(clip.id), Failure)}
    rendered = _respoken(clips, audio)
    label = phrase("{model} checking {name}", model=Private(checker.info.name), name=name)
    passes.align_ahead(checker, rendered, label)
    heard = Heard.of(passes.transcribe(checker, rendered, label))
    for clip in rendered:
        if clip.id in heard.causes:
            causes[clip.id] = "unchecked_rendition"
        elif not is_intelligible(clip.reference, heard.texts[clip.id], clip.language or passes.language):
            causes[clip.id] = "unintelligible"
    return Renditions(tuple(clip for clip in rendered if clip.id not in causes), causes, heard.texts)


def _respoken(clips: Sequence[Clip], audio: Mapping[str, AudioSource | Failure]) -> list[Clip]:
    """The clips that have a rendition, with that as their audio."""
    found = [(clip, audio.get(clip.id)) for clip in clips]
    return [replace(clip, audio=new, duration_s=new.duration_s) for clip, new in found if isinstance(new, AudioSource)]


def is_intelligible(sentence: str, heard: str, language: str) -> bool:
    wanted = _letters(sentence, language)
    return Levenshtein.distance(wanted, _letters(heard, language)) <= MAX_LETTER_ERRORS * len(wanted)


def is_nearer(one: str, other: str, heard: str, language: str) -> bool:
    """Whether what was heard has more of one sentence's letters than of the other's."""
    first, second, found = (_letters(text, language) for text in (one, other, heard))
    return Levenshtein.distance(first, found) < Levenshtein.distance(second, found)


def _letters(text: str, language: str) -> str:
    return "".join(filter(str.isalnum, "".join(read_aloud(text, language))))


@dataclass(kw_only=True)
class LiveStudio:
    """It meets `probes.interface.Studio`. `live` are the models under test, and `speakers` the voices, by name."""

    passes: Passes
    live: Mapping[str, Model]
    aligner: Model | None = None
    aligner_spec: str = DEFAULT_ALIGNER
    speakers: Mapping[str, Model] = field(default_factory=dict)
    checker: Model | None = None
    corpora: Sequence[Corpus] = ()
    held_out: str | None = None
    corrected: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    seed: int = 0
    thresholds: Thresholds = DEFAULT_THRESHOLDS
    kept: Mapping[str, KeptAnswers] = field(default_factory=dict)
    frozen: bool = False
    is_sole_probe: bool = False

    def __post_init__(self) -> None:
        self.language = self.passes.language
        self.models: Sequence[ModelInfo] = [model.info for model in self.live.values()]
        self.voices: Sequence[str] = list(self.speakers)

    def hypotheses(self, model: str, corpus: Corpus) -> Mapping[str, str]:
        return self.passes.heard(self.live[model], corpus).texts

    def transcribe(
        self, model: str, clips: Sequence[Clip], name: str, conditions: Mapping[str, Condition] | None = None
    ) -> Mapping[str, str]:
        label = phrase("{model} on {name}", model=model, name=name)
        return Heard.of(self.passes.transcribe(self.live[model], clips, label, conditions)).texts

    def score(self, model: str, lines: Sequence[tuple[Clip, str]], name: str) -> Sequence[float | None] | None:
        if (scorer := scorer_of(self.live[model])) is None:
            return None
        requests = {}
        for at, (clip, text) in enumerate(lines):
            if clip.audio and (clip.duration_s or 0) <= (scorer.info.window_s or math.inf):
                requests[at] = Request(clip.audio, task="score", language=clip.language or self.language, text=text)
        label = phrase("{model} scoring {name}", model=model, name=name)
        # Not through `passes.run`, since the model's record must name the engine that wrote its transcripts.
        responses = dict(zip(requests, self.passes.runner.run(scorer, list(requests.values()), label), strict=True))
        self.passes.report([response.failure for response in responses.values()], label)
        nats = {at: sum(each.nats for each in found.scores) for at, found in responses.items() if found.scores}
        return [nats.get(at) for at in range(len(lines))]

    def align(self, lines: Sequence[tuple[Clip, Sequence[str]]], name: str) -> Mapping[str, Sequence[Span]]:
        return self.passes.align(self.aligner, lines, self.aligner_spec, name) if self.aligner else {}

    def timings(self, clips: Sequence[Clip]) -> Mapping[str, AudioTiming]:
        return self.passes.timings(clips)

    def speak(self, voice: str, clips: Sequence[Clip]) -> Sequence[Clip]:
        return _respoken(clips, speak(self.passes, self.speakers[voice], clips))

    def speak_clearly(self, clips: Sequence[Clip], name: str) -> tuple[Sequence[Clip], Mapping[str, str]] | None:
        if not self.voices or self.checker is None:
            return None
        rendered = speak(self.passes, self.speakers[self.voices[0]], clips)
        found = checked(self.passes, self.checker, clips, rendered, name)
        if not found.clips:
            template = "No rendition of {name} passed the listener's check."
            self.passes.warn(sentences(NO_CONTROL, Message("no_clear_rendition", template, name=name)))
        return found.clips, found.causes
