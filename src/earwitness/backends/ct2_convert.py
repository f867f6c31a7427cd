"""Convert a Whisper checkpoint for CTranslate2, with all else that running it needs. Only this step loads torch."""

import hashlib
import json
from pathlib import Path

import numpy as np
import torch
from ctranslate2.converters.transformers import WhisperLoader

from earwitness.backends.checkpoints import Checkpoint
from earwitness.backends.weights import quietly
from earwitness.backends.whisper import WhisperNetwork
from earwitness.core.errors import CapabilityError
from earwitness.core.running import RunOptions


def convert(checkpoint: Checkpoint, languages: tuple[str, ...], folder: Path) -> None:
    """Write float32 weights, which CTranslate2 quantises as it loads them if int8 is asked for."""
    # The prompts come from the network that transformers runs, so the two engines can't be asked different things.
    multilingual = len(languages) > 1
    network = WhisperNetwork(checkpoint, RunOptions(device="cpu"), multilingual=multilingual)
    if network.model.config.activation_function != "gelu":
        raise CapabilityError(f"CTranslate2 assumes GELU, which {checkpoint.name} lacks. Use --engine transformers.")
    prompts = {language: network.prompt(language, torch.empty(0)) for language in languages}
    with quietly(), torch.no_grad():
        spec = WhisperLoader()(network.model, network.tokenizer)
    spec.config.lang_ids = sorted(prompt[1] for prompt in prompts.values()) if multilingual else []
    spec.config.suppress_ids = spec.config.suppress_ids or []
    spec.config.suppress_ids_begin = spec.config.suppress_ids_begin or []
    spec.validate()
    spec.optimize()
    spec.save(str(folder))
    (folder / "tokenizer.json").write_text(network.tokenizer.backend_tokenizer.to_str(), encoding="utf-8")
    np.save(folder / "mel_filters.npy", network.features.mel_filters.T.astype(np.float32))
    settings = {
        "prompts": prompts,
        "encoder": _encoder_digest(network),
        "max_tokens": network.model.config.max_target_positions,
        **{name: getattr(network.features, name) for name in ("chunk_length", "hop_length", "n_fft")},
    }
    (folder / "settings.json").write_text(json.dumps(settings), encoding="utf-8")


def _encoder_digest(network: WhisperNetwork) -> str:
    """Checkpoints with the same digest turn the same audio into the same states."""
    features = network.features
    shape = (features.chunk_length, features.hop_length, features.n_fft, network.model.config.encoder_attention_heads)
    digest = hashlib.sha256(repr(shape).encode() + features.mel_filters.tobytes())
    for weights in network.model.model.encoder.state_dict().values():
        digest.update(weights.contiguous().numpy())
    return digest.hexdigest()
