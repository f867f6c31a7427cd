"""The families beyond Whisper and wav2vec2: what is known of each before its weights load. This loads no torch."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from typing import TYPE_CHECKING, Any

from earwitness.backends.batching import batch_windows, batching_identity
from earwitness.backends.checkpoints import Checkpoint
from earwitness.backends.devices import choose_device
from earwitness.backends.open_weights import ATTENDING, ENCODER_ONLY, Inspected
from earwitness.core.errors import InputError
from earwitness.core.interventions import InterventionKind
from earwitness.core.models import ModelInfo, Samples
from earwitness.core.running import RunOptions

if TYPE_CHECKING:
    from earwitness.backends.families.network import Network


@dataclass(frozen=True, slots=True)
class ModelFamily:
    """`network` is a module of this package and its class. `layers` is a path into config.json.

    `default_layers` is the count that transformers assumes, for a family whose published config.json lacks that path.
    `languages` are the codes that the prompt can name. A family that is not told the language has none.
    `version` goes up whenever the family's text could change, so that the cache does not serve the old one.
    Only a FastConformer `has_int8`. Cohere's is left out, since no real weights have shown what it costs.
    """

    network: str
    window_s: float
    layers: str
    interventions: tuple[InterventionKind, ...] = ATTENDING
    languages: str = ""
    guesses_from_context: bool = True
    default_layers: int | None = None
    version: int = 1
    has_int8: bool = False


_CONFORMER = "encoder_config.num_hidden_layers"

FAMILIES = {
    "CanaryForConditionalGeneration": ModelFamily(
        "encoder_decoders.Canary",
        40,
        _CONFORMER,
        (*ATTENDING, "translate"),
        "bg cs da de el en es et fi fr hr hu it lt lv mt nl pl pt ro ru sk sl sv uk",
        has_int8=True,
    ),
    "CohereAsrForConditionalGeneration": ModelFamily(
        "encoder_decoders.Cohere",
        35,
        _CONFORMER,
        languages="ar de el en es fr it ja ko nl pl pt vi zh",
        default_layers=48,
        version=2,
    ),
    "GraniteSpeechForConditionalGeneration": ModelFamily(
        "language_models.Granite", 40, "encoder_config.num_layers", version=2
    ),
    "MoonshineForConditionalGeneration": ModelFamily(
        "encoder_decoders.Moonshine", 30, "encoder_num_hidden_layers", version=2
    ),
    "MoonshineStreamingForConditionalGeneration": ModelFamily(
        "encoder_decoders.StreamingMoonshine", 30, "encoder_config.num_hidden_layers", default_layers=6
    ),
    "ParakeetForCTC": ModelFamily(
        "parakeet.Ctc", 60, _CONFORMER, ENCODER_ONLY, guesses_from_context=False, has_int8=True
    ),
    "ParakeetForRNNT": ModelFamily("parakeet.Transducer", 60, _CONFORMER, ENCODER_ONLY, has_int8=True),
    "ParakeetForTDT": ModelFamily("parakeet.Transducer", 60, _CONFORMER, ENCODER_ONLY, has_int8=True),
    "Phi4MultimodalForCausalLM": ModelFamily("language_models.Phi4", 40, "audio_config.num_blocks"),
    "Qwen3ASRForConditionalGeneration": ModelFamily(
        "language_models.Qwen",
        60,
        "audio_config.encoder_layers",
        languages="ar cs da de el en es fa fi fil fr hi hu id it ja ko mk ms nl pl pt ro ru sv th tr vi yue zh",
        version=2,
    ),
    "VoxtralForConditionalGeneration": ModelFamily("language_models.Voxtral", 30, "audio_config.num_hidden_layers"),
}
"""By the architecture that config.json names."""


class FamilyModel(Inspected["Network"]):
    """A checkpoint of one of `FAMILIES`."""

    def __init__(self, checkpoint: Checkpoint, architecture: str, options: RunOptions) -> None:
        super().__init__(checkpoint, options)
        self._architecture, self._family = architecture, FAMILIES[architecture]
        windows = batch_windows(choose_device(options.device))
        batching = batching_identity(options.precision)
        self.info = ModelInfo(
            checkpoint.name,
            checkpoint.revision,
            options.precision,
            decoding=f"greedy v{self._family.version}, {self._family.window_s:g} s{batching}",
            tasks=("transcribe", "score", "fit"),
            languages=tuple(self._family.languages.split()) or None,
            guesses_from_context=self._family.guesses_from_context,
            batch_size=windows,
            engine="transformers",
            destination="local",
            pinned=True,
            window_s=float(self._family.window_s),
            interventions=self._family.interventions,
            layers=_count_layers(checkpoint, self._family),
        )
        if options.precision == "int8":
            # Rounding has no gradient, and would swallow a small change to the activations.
            self.info = replace(self.info, tasks=("transcribe", "score"), interventions=(), layers=0)

    def transcribe(self, clips: Sequence[Samples], languages: Sequence[str | None]) -> list[str]:
        return self._loaded().transcribe(clips, languages, self._family.window_s, self.info.batch_size)

    def _load_network(self) -> "Network":
        module, _, name = self._family.network.partition(".")
        build = getattr(import_module(f"{__name__}.{module}"), name)
        network: Network = build(self.checkpoint, self._architecture, self.options)
        return network


def _count_layers(checkpoint: Checkpoint, family: ModelFamily) -> int:
    found: Any = checkpoint.config()
    for key in family.layers.split("."):
        found = found.get(key) if isinstance(found, dict) else None
    if not isinstance(found := found or family.default_layers, int):
        raise InputError(
            f"{checkpoint.name} has no {family.layers} in its config.json, so transformers can't read its layout. "
            "Name a converted copy (often NAME-hf), or run it with its own tools through command:."
        )
    return found
