"""What is asked of a model, what comes back, and what a back end must offer."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal, Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from earwitness.core.conditions import ORIGINAL, Condition
from earwitness.core.corpus import AudioSource
from earwitness.core.custody import Destination
from earwitness.core.interventions import Directions, Fitting, Intervention, InterventionKind
from earwitness.core.languages import language_tag
from earwitness.core.messages import Message
from earwitness.core.progress import Progress

Samples: TypeAlias = NDArray[np.float32]
"""Mono audio at `SAMPLE_RATE_HZ`, between -1 and 1."""

Span: TypeAlias = tuple[float, float]
"""A start and an end, in seconds from the start of the clip."""

Task: TypeAlias = Literal["transcribe", "align", "speak", "clone", "embed", "score", "fit"]


@dataclass(frozen=True, slots=True)
class Request:
    """One clip under one condition. To align it, `words` are its spoken words in lower case, with digits spelt out.

    With None for `words`, the aligner times those of its own transcript, which the response has as `overheard`.
    """

    audio: AudioSource
    condition: Condition = ORIGINAL
    task: Task = "transcribe"
    language: str | None = None
    words: tuple[str, ...] | None = ()
    repeat: int = 0
    """Tells apart runs of the same request, each of which has its own place in the cache."""
    text: str | None = None
    """What to speak in the clip's stead, or to score against it."""
    voice: AudioSource | None = None
    """The recording whose voice a cloner copies."""
    interventions: tuple[Intervention, ...] = ()
    """What to change inside the network while it transcribes or scores."""
    fitting: Fitting | None = None
    """What to fit. `audio` is then the first example's."""


@dataclass(frozen=True, slots=True)
class TokenScore:
    """The negative log-likelihood of `text[start:end]`, given the audio and the text before it.

    A text's last score is for its ending there, and covers no characters.
    """

    start: int
    end: int
    nats: float


@dataclass(frozen=True, slots=True)
class Failure:
    """Why one clip has no output. `kind` is a short snake_case cause to count by."""

    kind: str
    message: str


@dataclass(frozen=True, slots=True)
class Attempt:
    """One try at a request: how long the caller waited for it, and the kind of failure if it failed."""

    latency_s: float
    failure: str | None = None


@dataclass(frozen=True, slots=True)
class Response:
    """The raw transcript, or one span for each requested word, or a failure.

    A span errs outward, so those of words that touch overlap a little. `time_s` is the clip's share of its batch's
    inference time. When `cached` is set, it was measured in the run that filled the cache, so it is no measure of
    this one. `duration_s` is None if the audio could not be read.
    """

    text: str | None = None
    spans: tuple[Span, ...] | None = None
    failure: Failure | None = None
    time_s: float = 0.0
    duration_s: float | None = None
    cached: bool = False
    attempts: tuple[Attempt, ...] = ()
    """Every try, in order. Those of a cached response are from the run that filled the cache."""
    date: str | None = None
    """When the model answered, in ISO 8601. A hosted model can change from one day to the next."""
    audio: bytes | None = None
    """A rendition, as a FLAC file's bytes."""
    vector: tuple[float, ...] | None = None
    scores: tuple[TokenScore, ...] | None = None
    directions: tuple[Directions, ...] | None = None
    answered_by: str | None = None
    """The model that really answered, where a provider or a program names it."""
    overheard: str | None = None
    """The transcript that an aligner made on its way, even if the requested words did not fit."""


class Transcript(str):
    """A text that knows which model wrote it. A `Transcriber` may give these in place of plain strings."""

    answered_by: str | None

    def __new__(cls, text: str, answered_by: str | None = None) -> "Transcript":
        transcript = super().__new__(cls, text)
        transcript.answered_by = answered_by
        return transcript

    @classmethod
    def joined(cls, parts: Sequence["Transcript"]) -> "Transcript":
        """Give the transcript of a clip that was heard in parts."""
        models = sorted({part.answered_by for part in parts if part.answered_by})
        return cls(" ".join(filter(None, parts)), ", ".join(models) or None)


NO_AUDIO = Response(failure=Failure("no_audio", "The corpus names no audio for this clip."))


@dataclass(frozen=True, slots=True)
class WordTimes:
    """Where each word lies, and the share of letters that the words have in common with what the aligner hears.

    `transcript` is what `transcribe` would give, from an aligner that learns it in the same pass.
    """

    spans: tuple[Span, ...]
    agreement: float
    transcript: str | None = None


@dataclass(frozen=True, slots=True)
class DataUse:
    """What a provider may keep of the audio and its transcripts, and what the privacy settings do to the price.

    Both are whole sentences for a report. A released copy shows them only if each is a `phrase`.
    """

    keeps: str
    price: str

    @property
    def message(self) -> Message:
        return Message("data_use", "{keeps} {price}", keeps=self.keeps, price=self.price)


@dataclass(frozen=True, slots=True)
class ModelInfo:
    """What is known of a model before its weights load.

    `revision`, `engine`, `precision` and `decoding` are part of every cache key: a back end changes one of them
    whenever its output could change. `languages` is None if the model declares no limit. `guesses_from_context` is
    False for a model with no decoder, which can't write a word that it didn't hear.
    """

    name: str
    revision: str
    precision: str
    decoding: str
    tasks: tuple[Task, ...]
    languages: tuple[str, ...] | None = None
    guesses_from_context: bool = True
    batch_size: int = 1
    engine: str = ""
    destination: Destination | Literal["undeclared"] = "undeclared"
    """Where the model hears the audio. One that doesn't say could send it anywhere, so it is never taken for local."""
    window_s: float | None = None
    """The most audio that the model hears at once. It hears a longer clip in parts. None is no known limit."""
    condition: str = "original"
    """Names an intervention that is applied to every clip, such as steering."""
    interventions: tuple[InterventionKind, ...] = ()
    layers: int = 0
    """How many encoder layers can be steered."""
    pinned: bool = False
    """Whether `revision` is computed from the weights. If not, the model can change while its revision stays."""
    data_use: DataUse | None = None
    regions: tuple[str, ...] = ()
    """The tags, such as zh-TW or zh-*, that the model is told whole. Of any other it is told only the language."""
    files: str = ""
    """A digest of the files that a program is made of. Its cached answers last only as long as that stays."""
    language_advice: str = "Check that it is a code such as en or de, or choose another model."
    """What to do about a language that is not among `languages`."""

    @property
    def egress(self) -> Destination:
        """The destination that an egress policy must allow."""
        return "hosted" if self.destination == "undeclared" else self.destination

    def told(self, tag: str | None) -> str | None:
        """Give a clip's language as this model gets it."""
        if not tag:
            return None
        language, *rest = language_tag(tag).replace("_", "-").split("-")
        whole = "-".join([language.lower(), *(part.title() if len(part) == 4 else part.upper() for part in rest)])
        is_taken = any(fnmatchcase(whole.lower(), region.replace("_", "-").lower()) for region in self.regions)
        return whole if is_taken else language.lower()


@runtime_checkable
class Model(Protocol):
    """A back end. The runner calls `load` before the first inference, and `unload` when it moves on."""

    @property
    def info(self) -> ModelInfo: ...

    def load(self) -> None: ...

    def unload(self) -> None: ...


@runtime_checkable
class Transcriber(Model, Protocol):
    """Turns speech into text."""

    def transcribe(self, clips: Sequence[Samples], languages: Sequence[str | None]) -> list[str]:
        """Give each clip's raw transcript, whatever its length and whichever clips come with it."""
        ...


@runtime_checkable
class Scorer(Model, Protocol):
    """Says how likely it finds a given text."""

    def score(
        self, samples: Samples, text: str, language: str | None, interventions: Sequence[Intervention] = ()
    ) -> tuple[TokenScore, ...]: ...


@runtime_checkable
class Inspectable(Model, Protocol):
    """Lets its activations be read and changed. `info.interventions` says how."""

    def transcribe_under(
        self, clips: Sequence[Samples], languages: Sequence[str | None], interventions: Sequence[Sequence[Intervention]]
    ) -> list[str]:
        """Transcribe each clip under its own interventions."""
        ...

    def fit(self, fitting: Fitting, clips: Sequence[Samples], towards: Sequence[Samples]) -> list[Directions]:
        """Give directions for each layer asked for. The audio is that of `fitting.examples` and `fitting.towards`."""
        ...


@runtime_checkable
class Aligner(Model, Protocol):
    """Finds when known words are spoken."""

    def align(self, samples: Samples, words: Sequence[str]) -> WordTimes: ...


@runtime_checkable
class WordTimer(Model, Protocol):
    """Transcribes, and finds when each word of that transcript is spoken, in one pass."""

    def time_words(self, samples: Samples) -> WordTimes: ...


@runtime_checkable
class Speaker(Model, Protocol):
    """Turns text into speech, in one voice."""

    def speak(self, texts: Sequence[str]) -> list[Samples]: ...


@runtime_checkable
class Cloner(Model, Protocol):
    """Speaks a text in the voice of a recording that it was never trained on."""

    def clone(self, text: str, voice: Samples) -> Samples: ...


@runtime_checkable
class VoiceEncoder(Model, Protocol):
    """Describes a voice by a vector. The cosine of two vectors is high if one person speaks in both clips."""

    def embed(self, samples: Samples) -> Sequence[float]: ...


@dataclass(frozen=True, slots=True)
class Lesson:
    """A clip and the text to write for it. One learnt `by_heart` is to be written even with stretches of it hidden."""

    audio: AudioSource
    text: str
    language: str
    by_heart: bool = False


@runtime_checkable
class Trainable(Model, Protocol):
    """Can be fine-tuned."""

    def fine_tune(self, lessons: Sequence[Lesson], folder: Path, *, steps: int, seed: int, progress: Progress) -> None:
        """Save a tuned copy in the folder, as an ordinary checkpoint. This model stays as it is."""
        ...
