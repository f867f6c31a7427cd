"""Load weights quietly and completely, in the precision and on the device that were asked for."""

import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from transformers import AutoFeatureExtractor, AutoProcessor, AutoTokenizer
from transformers.utils import logging

from earwitness.backends.checkpoints import Checkpoint
from earwitness.backends.devices import choose_device, has_own_memory
from earwitness.backends.memory import require_room
from earwitness.backends.products import speed_up
from earwitness.backends.quantising import require_exact_products
from earwitness.core.conditions import SAMPLE_RATE_HZ
from earwitness.core.errors import CapabilityError, InputError, is_out_of_memory
from earwitness.core.running import RunOptions

SAFELY = {"local_files_only": True, "trust_remote_code": False}

TRAINING_ONLY = "masked_spec_embed"
"""A vector that only training reads. Published wav2vec2 checkpoints leave it out."""

HEADS = ("proj_out", "lm_head", "ctc_head", "joint")
"""The names that transformers gives to the layer whose output scores the vocabulary."""


@contextmanager
def quietly() -> Iterator[None]:
    """Silence transformers' notes and bars, and put the caller's settings back afterwards."""
    library: Any = logging
    verbosity, bars = library.get_verbosity(), library.is_progress_bar_enabled()
    library.set_verbosity(library.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"):
            library.disable_progress_bar()
            yield
    finally:
        library.set_verbosity(verbosity)
        if bars:
            with warnings.catch_warnings(action="ignore"):
                library.enable_progress_bar()


@contextmanager
def loading(checkpoint: Checkpoint) -> Iterator[None]:
    """Read a checkpoint's files quietly, and give whatever goes wrong as one line."""
    try:
        with quietly():
            yield
    except (MemoryError, torch.OutOfMemoryError) as error:
        raise CapabilityError(f"{checkpoint.name} does not fit in memory. Try bfloat16, or another device.") from error
    except Exception as error:  # A damaged file raises whatever its parser raises.
        raise unusable(
            checkpoint, f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0][:200]}"
        ) from error


@contextmanager
def freeing_memory(device: torch.device) -> Iterator[None]:
    """Hand back an accelerator's memory if it runs out inside the block, so that a smaller batch has room."""
    try:
        yield
    except RuntimeError as error:
        if device.type != "cpu" and is_out_of_memory(error):
            # The failed call's frames hold its tensors.
            traceback.clear_frames(error.__traceback__)
            getattr(torch, device.type).empty_cache()
        raise


def load_parts(
    checkpoint: Checkpoint,
    architecture: Any,
    options: RunOptions,
    features_class: Any = AutoFeatureExtractor,
    tokenizer_class: Any = AutoTokenizer,
) -> tuple[Any, Any, Any]:
    """Give the checkpoint's network, feature extractor and tokenizer."""
    # A family makes its own int8 from float32.
    dtype = torch.float32 if options.precision == "int8" else getattr(torch, options.precision)
    if options.precision == "int8":
        require_exact_products()
    device, folder = choose_device(options.device), checkpoint.fetch()
    if not has_own_memory(device):
        require_room(checkpoint, options.precision)
    elif dtype == torch.float32:
        # Left alone, NVIDIA's convolutions keep 10 bits of a float32, and the cache would take that text for the CPU's.
        torch.backends.cudnn.allow_tf32 = False
    with loading(checkpoint):
        features, tokenizer = (part.from_pretrained(folder, **SAFELY) for part in (features_class, tokenizer_class))
        network, report = architecture.from_pretrained(folder, dtype=dtype, output_loading_info=True, **SAFELY)
        network.to(device)
    # transformers fills in missing weights at random, and the model would then write nonsense without complaint.
    if missing := sorted(key for key in report["missing_keys"] if not key.endswith(TRAINING_ONLY)):
        raise unusable(checkpoint, f"it lacks {len(missing)} of its weights, such as {missing[0]}")
    if features.sampling_rate != SAMPLE_RATE_HZ:
        raise unusable(checkpoint, f"it expects {features.sampling_rate} Hz audio, and only 16 kHz is supported")
    speed_up(network)
    if options.precision != "float32":
        _copy_buffers(network)
    if dtype != torch.float32:
        for head in (getattr(network, name) for name in HEADS if hasattr(network, name)):
            head.register_forward_hook(lambda layer, inputs, logits: finite(logits))
    return network, features, tokenizer


def _copy_buffers(network: torch.nn.Module) -> None:
    """A counter that still lies in the checkpoint's mapped file would keep all the unconverted weights in memory."""
    for layer in network.modules():
        for name, buffer in list(layer.named_buffers(recurse=False)):
            setattr(layer, name, buffer.clone())


def finite(values: torch.Tensor) -> torch.Tensor:
    """Fail the clip on an overflow, which would come out as an empty or senseless text and be scored as errors."""
    if not values.isfinite().all():
        raise FloatingPointError(f"The model overflowed in {values.dtype}. Use bfloat16 or float32.")
    return values


def load_processor(checkpoint: Checkpoint) -> Any:
    """Give the object that knows the prompt of a checkpoint whose parts are loaded."""
    processors: Any = AutoProcessor
    with loading(checkpoint):
        return processors.from_pretrained(checkpoint.folder, **SAFELY)


def unusable(checkpoint: Checkpoint, cause: str) -> InputError:
    return InputError(
        f"{checkpoint.name} can't be loaded ({cause}). "
        f"Check that {checkpoint.folder} holds the whole model, its tokenizer and its feature extractor."
    )
