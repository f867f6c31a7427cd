"""Whisper and CTC checkpoints as models that load on demand. Importing this loads no torch."""

import shutil
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from earwitness.backends.batching import ACCELERATOR_WINDOWS, CPU_WINDOWS, batching_identity
from earwitness.backends.checkpoints import Checkpoint, cache_folder, hub_file
from earwitness.backends.devices import choose_device, cores, has_own_memory
from earwitness.core.corpus import base_language
from earwitness.core.errors import CapabilityError, InputError, StoppedError, is_out_of_memory
from earwitness.core.interventions import Directions, Fitting, Intervention, InterventionKind
from earwitness.core.models import Lesson, ModelInfo, Samples, TokenScore, WordTimes
from earwitness.core.progress import Progress
from earwitness.core.running import RunOptions

if TYPE_CHECKING:
    from earwitness.backends.ctc import CtcNetwork
    from earwitness.backends.inspection import Anatomy, Inspector
    from earwitness.backends.replicas import Replicas
    from earwitness.backends.whisper import WhisperNetwork


ENCODER_ONLY: tuple[InterventionKind, ...] = ("steer", "patch")
ATTENDING: tuple[InterventionKind, ...] = (*ENCODER_ONLY, "focus")

MULTILINGUAL_TOKENS = 51_865
"""OpenAI's own rule: a Whisper model with fewer tokens is English-only. One more token, in large-v3, is Cantonese."""

WHISPER_LANGUAGES = (
    "af am ar as az ba be bg bn bo br bs ca cs cy da de el en es et eu fa fi fo fr gl gu ha haw he hi hr ht hu "
    "hy id is it ja jw ka kk km kn ko la lb ln lo lt lv mg mi mk ml mn mr ms mt my ne nl nn no oc pa pl ps pt "
    "ro ru sa sd si sk sl sn so sq sr su sv sw ta te tg th tk tl tr tt uk ur uz vi yi yo zh"
)


_Network = TypeVar("_Network")
_Anatomy = TypeVar("_Anatomy", bound="Anatomy")


LAYOUT = "v1"
"""Part of a converted folder's name, so that releases which write different things there can share a cache."""

WHISPER_CPU_WINDOWS = 8
"""transformers keeps 490 MB for each window of whisper-large, and a process that fills the main memory is killed."""


class OnDemand(ABC, Generic[_Network]):
    """A checkpoint whose network, and torch with it, is loaded only when it is needed."""

    def __init__(self, checkpoint: Checkpoint, options: RunOptions) -> None:
        self.checkpoint, self.options = checkpoint, options
        self._network: _Network | None = None

    def load(self) -> None:
        self._loaded()

    def unload(self) -> None:
        self._network = None

    def _loaded(self) -> _Network:
        if self._network is None:
            self._network = self._load_network()
        return self._network

    @abstractmethod
    def _load_network(self) -> _Network: ...


class Inspected(OnDemand[_Anatomy]):
    """A transcriber whose network meets `Anatomy`, which makes it a `Scorer` and `Inspectable` too.

    Its `info` declares the tasks `score` and `fit`, its `interventions` and its `layers`.
    """

    info: ModelInfo
    pads = False
    """The network pads every clip with silence to fill its window, so all silent clips have the same activations."""
    _inspector: "Inspector | None" = None

    @abstractmethod
    def transcribe(self, clips: Sequence[Samples], languages: Sequence[str | None]) -> list[str]: ...

    def score(
        self, samples: Samples, text: str, language: str | None, interventions: Sequence[Intervention] = ()
    ) -> tuple[TokenScore, ...]:
        return self._inspected().score(samples, text, language, interventions)

    def transcribe_under(
        self, clips: Sequence[Samples], languages: Sequence[str | None], interventions: Sequence[Sequence[Intervention]]
    ) -> list[str]:
        return self._inspected().transcribe(clips, languages, interventions, self.transcribe)

    def fit(self, fitting: Fitting, clips: Sequence[Samples], towards: Sequence[Samples]) -> list[Directions]:
        from earwitness.backends.fitting import fit

        return fit(self._inspected(), fitting, clips, towards)

    def unload(self) -> None:
        self._inspector = None
        super().unload()

    def _inspected(self) -> "Inspector":
        from earwitness.backends.inspection import Inspector

        if self._inspector is None:
            self._inspector = Inspector(self._loaded(), self.info.window_s, pads=self.pads)
        return self._inspector


class WhisperModel(Inspected["WhisperNetwork"]):
    """A Whisper checkpoint, which is `Trainable` as well."""

    pads = True

    def __init__(self, checkpoint: Checkpoint, config: dict[str, Any], options: RunOptions) -> None:
        super().__init__(checkpoint, options)
        languages = _whisper_languages(config.get("vocab_size", MULTILINGUAL_TOKENS))
        batching = batching_identity(options.precision)
        self.info = ModelInfo(
            checkpoint.name,
            checkpoint.revision,
            options.precision,
            decoding=f"whisper greedy v1{batching}",
            tasks=("transcribe", "score", "fit"),
            languages=languages,
            batch_size=ACCELERATOR_WINDOWS if has_own_memory(choose_device(options.device)) else WHISPER_CPU_WINDOWS,
            engine="transformers",
            destination="local",
            pinned=True,
            window_s=30.0,
            interventions=ATTENDING if languages == ("en",) else (*ATTENDING, "translate"),
            layers=config.get("encoder_layers", 0),
        )

    def transcribe(self, clips: Sequence[Samples], languages: Sequence[str | None]) -> list[str]:
        return self._loaded().transcribe(clips, languages)

    def fine_tune(self, lessons: Sequence[Lesson], folder: Path, *, steps: int, seed: int, progress: Progress) -> None:
        from earwitness.backends.tuning import fine_tune

        try:
            fine_tune(self._loaded(), lessons, folder, steps, seed, progress)
        finally:
            self.unload()

    def _load_network(self) -> "WhisperNetwork":
        from earwitness.backends.whisper import WhisperNetwork

        multilingual = self.info.languages != ("en",)
        return WhisperNetwork(self.checkpoint, self.options, multilingual=multilingual, batch=self.info.batch_size)


class CtcModel(Inspected["CtcNetwork"]):
    """A wav2vec2-style checkpoint, which is an `Aligner` as well. It has no decoder to focus or to prompt."""

    def __init__(self, checkpoint: Checkpoint, options: RunOptions) -> None:
        super().__init__(checkpoint, options)
        self.info = ModelInfo(
            checkpoint.name,
            checkpoint.revision,
            options.precision,
            decoding="ctc greedy v1",
            tasks=("transcribe", "align", "score", "fit"),
            guesses_from_context=False,
            engine="transformers",
            destination="local",
            pinned=True,
            window_s=30.0,
            interventions=ENCODER_ONLY,
            layers=checkpoint.config().get("num_hidden_layers", 0),
        )
        if adapter := _language_adapter(checkpoint):
            advice = (
                f"It has an adapter for each language, and its weights hold that for {adapter}. Save a copy with "
                "another adapter, as docs/models.md shows, and name that folder."
            )
            # A code can be followed by a script or a dialect, as in cmn-script_simplified.
            language = base_language(adapter.partition("-")[0]) or adapter
            self.info = replace(self.info, languages=(language,), language_advice=advice)

    def transcribe(self, clips: Sequence[Samples], languages: Sequence[str | None]) -> list[str]:
        # One at a time: these models normalise over the whole input, so a batch's padding changes the transcript.
        return [self._loaded().transcribe(samples) for samples in clips]

    def align(self, samples: Samples, words: Sequence[str]) -> WordTimes:
        return self._loaded().align(samples, words)

    def time_words(self, samples: Samples) -> WordTimes:
        return self._loaded().align(samples, None)

    def _load_network(self) -> "CtcNetwork":
        from earwitness.backends.ctc import CtcNetwork

        return CtcNetwork(self.checkpoint, self.options)


def _language_adapter(checkpoint: Checkpoint) -> str | None:
    """Give the language that an MMS checkpoint is set to, such as eng. It would write any other with those letters."""
    if not checkpoint.config().get("adapter_attn_dim"):
        return None
    if checkpoint.repository:
        hub_file(checkpoint.repository, "tokenizer_config.json", checkpoint.revision)
    language = checkpoint.config("tokenizer_config.json").get("target_lang")
    if not isinstance(language, str):
        raise CapabilityError(
            f"{checkpoint.name} has a language adapter, but doesn't say for which language. Save a copy with a "
            "target_lang, as docs/models.md shows, and name that folder."
        )
    return language


def _whisper_languages(tokens: int) -> tuple[str, ...]:
    if tokens < MULTILINGUAL_TOKENS:
        return ("en",)
    return (*WHISPER_LANGUAGES.split(), *(["yue"] if tokens > MULTILINGUAL_TOKENS else []))


class ConvertedWhisper(OnDemand["Replicas"]):
    """A Whisper checkpoint that only transcribes, fast, from a converted copy. Fine-tuning goes to `original`."""

    def __init__(self, original: WhisperModel, engine: str, precision: str) -> None:
        super().__init__(original.checkpoint, original.options)
        self._original = original
        self.info = replace(
            original.info,
            engine=engine,
            precision=precision,
            tasks=("transcribe",),
            interventions=(),
            layers=0,
            batch_size=CPU_WINDOWS * cores(),
        )

    def transcribe(self, clips: Sequence[Samples], languages: Sequence[str | None]) -> list[str]:
        return self._loaded().transcribe(clips, languages)

    def fine_tune(self, lessons: Sequence[Lesson], folder: Path, *, steps: int, seed: int, progress: Progress) -> None:
        self._original.fine_tune(lessons, folder, steps=steps, seed=seed, progress=progress)

    def _load_network(self) -> "Replicas":
        folder = _converted(self.checkpoint, self.info.languages or (), self.info.engine)
        try:
            if self.info.engine == "torch":
                from earwitness.backends.torch_network import TorchNetwork

                return TorchNetwork(folder, self.checkpoint.config())
            from earwitness.backends.ct2_network import Ct2Network

            return Ct2Network(folder, self.info.precision, self.checkpoint.config())
        except Exception as error:  # A damaged file raises whatever its parser raises.
            if is_out_of_memory(error):
                raise CapabilityError(f"{self.info.name} does not fit in memory. Use fewer workers.") from error
            raise InputError(
                f"{folder} can't be loaded ({str(error).partition(chr(10))[0][:200]}). "
                "Delete that folder to have it converted again, or use --engine transformers."
            ) from error


def _converted(checkpoint: Checkpoint, languages: tuple[str, ...], engine: str) -> Path:
    """Give the converted folder. It appears whole or not at all, and of several processes only one makes it."""
    folder = cache_folder() / engine / f"{checkpoint.revision.rpartition(':')[2]}-{LAYOUT}"
    if folder.is_dir():
        return folder
    from filelock import FileLock

    partial = folder.with_suffix(".partial")
    try:
        # The weights can be private, so other users of the machine may not read them.
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if not folder.is_dir():
                from earwitness.backends.converting import convert

                try:
                    partial.mkdir(exist_ok=True)
                    convert(checkpoint, languages, engine, partial)
                    partial.rename(folder)
                finally:
                    shutil.rmtree(partial, ignore_errors=True)
    except OSError as error:
        raise StoppedError(
            f"{folder} can't be written ({error.strerror}). Free some space, set EARWITNESS_CACHE to another folder, "
            "or use --engine transformers."
        ) from error
    return folder
