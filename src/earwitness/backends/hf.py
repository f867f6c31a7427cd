"""The `hf:` scheme: choose the back end for a checkpoint that transformers can load. This loads no torch."""

from dataclasses import replace

from earwitness.backends.checkpoints import Checkpoint, find_checkpoint, require_extra
from earwitness.backends.devices import choose_device, prefer_huge_pages
from earwitness.backends.families import FAMILIES, FamilyModel
from earwitness.backends.open_weights import ConvertedWhisper, CtcModel, WhisperModel
from earwitness.core.errors import CapabilityError
from earwitness.core.models import Model
from earwitness.core.running import RunOptions

CTC_TYPES = ("data2vec-audio", "hubert", "unispeech", "unispeech-sat", "wav2vec2", "wav2vec2-conformer", "wavlm")
"""The families that read the raw waveform through strided convolutions, which fixes each frame's time."""

NOT_CARRIED = {
    "Higgs": "transformers carries only the Higgs Audio models that speak",
    "Phi4MM": "transformers reads Phi-4 multimodal only once it is converted to Phi4MultimodalForCausalLM",
}


def open_hf(name: str, options: RunOptions) -> Model:
    """Choose the back end from the checkpoint's config.json."""
    require_extra("models", "torch", "transformers")
    prefer_huge_pages()
    device = choose_device(options.device)
    checkpoint = find_checkpoint(name)
    config = checkpoint.config()
    family, architecture = config.get("model_type"), str((config.get("architectures") or ["unnamed"])[0])
    if family == "whisper" and architecture == "WhisperForConditionalGeneration":
        engine = _whisper_engine(options, device)
        if engine == "transformers":
            return WhisperModel(checkpoint, config, options)
        require_extra("models", engine)
        original = WhisperModel(checkpoint, config, replace(options, engine="transformers", precision="float32"))
        return ConvertedWhisper(original, engine, options.precision)
    if options.precision == "int8":
        return _open_int8(checkpoint, architecture, options)
    if family in CTC_TYPES and architecture.endswith("ForCTC"):
        return CtcModel(checkpoint, options)
    if architecture in FAMILIES:
        return FamilyModel(checkpoint, architecture, options)
    reason = next((why for sign, why in NOT_CARRIED.items() if sign in architecture), "hf: has no adapter for it")
    raise CapabilityError(
        f"{name} has the architecture {architecture}, and {reason}. Remote code is never run. "
        "Run the model with its own tools through command:, as docs/hosted.md shows."
    )


def _open_int8(checkpoint: Checkpoint, architecture: str, options: RunOptions) -> FamilyModel:
    if architecture not in FAMILIES or not FAMILIES[architecture].has_int8:
        raise CapabilityError(
            f"int8 is for Whisper, Parakeet and Canary, and {checkpoint.name} is of another family. "
            "Run it in another precision."
        )
    if options.device not in ("auto", "cpu"):
        raise CapabilityError(f"int8 runs on the CPU, and not on {options.device}. Use bfloat16 there.")
    if options.steer:
        raise CapabilityError("A model in int8 can't be steered. Use float32, float16 or bfloat16.")
    return FamilyModel(checkpoint, architecture, replace(options, device="cpu"))


def _whisper_engine(options: RunOptions, device: str) -> str:
    """Settle Whisper's engine, and refuse what none can do."""
    if options.engine in ("auto", "transformers") and options.precision != "int8":
        is_plain = (options.engine, options.precision, device, options.steer) == ("auto", "float32", "cpu", None)
        return "torch" if is_plain else "transformers"
    if options.engine == "torch":
        if options.steer or options.device not in ("auto", "cpu") or options.precision != "float32":
            raise CapabilityError("The engine torch only transcribes, in float32 on the CPU. Leave out --engine.")
        return "torch"
    if options.engine == "transformers" or options.steer:
        raise CapabilityError(
            "CTranslate2, which int8 needs, only transcribes. "
            "To steer or score a model, or to run it on transformers, use float32, float16 or bfloat16 there."
        )
    if options.device not in ("auto", "cpu") or options.precision not in ("float32", "int8"):
        raise CapabilityError(
            f"CTranslate2 runs on the CPU, in float32 or int8, and can't give {options.precision} on {device}. "
            "Use --engine transformers, in any precision but int8."
        )
    return "ctranslate2"
