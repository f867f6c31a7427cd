"""Convert a Whisper checkpoint for a fast engine, with all else that it needs. Only this step loads transformers."""

import errno
import hashlib
import json
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import save_file

from earwitness.backends.checkpoints import Checkpoint
from earwitness.backends.weights import quietly
from earwitness.backends.whisper import WhisperNetwork
from earwitness.core.errors import CapabilityError
from earwitness.core.running import RunOptions


def convert(checkpoint: Checkpoint, languages: tuple[str, ...], engine: str, folder: Path) -> None:
    """Write float32 weights. CTranslate2 quantises its own as it loads them, if int8 is asked for."""
    # The prompts come from the network that transformers runs, so the engines can't be asked different things.
    network = WhisperNetwork(checkpoint, RunOptions(device="cpu"), multilingual=len(languages) > 1)
    if network.model.config.activation_function != "gelu":
        raise CapabilityError(
            f"The engine {engine} assumes GELU, which {checkpoint.name} lacks. Use --engine transformers."
        )
    prompts = {language: network.prompt(language, torch.empty(0)) for language in languages}
    if engine == "ctranslate2":
        _write_for_ctranslate2(network, prompts, folder)
    else:
        _write_for_torch(network, folder)
    (folder / "tokenizer.json").write_text(network.tokenizer.backend_tokenizer.to_str(), encoding="utf-8")
    np.save(folder / "mel_filters.npy", network.features.mel_filters.T.astype(np.float32))
    settings = {
        "prompts": prompts,
        "encoder": _encoder_digest(network),
        "end": network.end,
        "never": network.never,
        "never_first": network.never_first,
        "max_tokens": network.model.config.max_target_positions,
        **{name: getattr(network.features, name) for name in ("chunk_length", "hop_length", "n_fft")},
    }
    (folder / "settings.json").write_text(json.dumps(settings), encoding="utf-8")


def _write_for_torch(network: WhisperNetwork, folder: Path) -> None:
    # Each weight is listed once, so a head that is tied to the embeddings is left out.
    weights = {name: weight.detach().contiguous() for name, weight in network.model.named_parameters()}
    try:
        save_file(weights, folder / "model.safetensors")
    except SafetensorError as error:  # This is how it reports a full disk.
        raise OSError(errno.EIO, str(error)) from error


def _write_for_ctranslate2(network: WhisperNetwork, prompts: dict[str, list[int]], folder: Path) -> None:
    from ctranslate2.converters.transformers import WhisperLoader

    with quietly(), torch.no_grad():
        spec = WhisperLoader()(network.model, network.tokenizer)
    spec.config.lang_ids = sorted(prompt[1] for prompt in prompts.values()) if len(prompts) > 1 else []
    spec.config.suppress_ids = spec.config.suppress_ids or []
    spec.config.suppress_ids_begin = spec.config.suppress_ids_begin or []
    spec.validate()
    spec.optimize()
    spec.save(str(folder))


def _encoder_digest(network: WhisperNetwork) -> str:
    """Checkpoints with the same digest turn the same audio into the same states."""
    features = network.features
    shape = (features.chunk_length, features.hop_length, features.n_fft, network.model.config.encoder_attention_heads)
    digest = hashlib.sha256(repr(shape).encode() + features.mel_filters.tobytes())
    for weights in network.model.model.encoder.state_dict().values():
        digest.update(weights.contiguous().numpy())
    return digest.hexdigest()
