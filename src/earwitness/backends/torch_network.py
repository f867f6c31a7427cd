"""Whisper in float32 on a CPU, written directly in torch. This loads no transformers.

It computes what transformers does, with other rounding and less work:

- Weights are laid out once for the kernels, which add the residual and apply GELU as they write their output.
- The convolutions skip the padding, where they would only repeat themselves.
- The decoder attends to the encoder's states themselves, and never projects them to keys and values.
"""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from earwitness.backends.attention import Recall, attend_everywhere
from earwitness.backends.products import Product
from earwitness.backends.replicas import EncodedWindow, Replicas
from earwitness.backends.threads import replica_pool
from earwitness.core.models import Samples

Weights = dict[str, Tensor]

CONVOLVED_STEP = 200
"""Features are convolved in multiples of this many, because oneDNN compiles a kernel for each size."""


class TorchNetwork(Replicas):
    def __init__(self, folder: Path, config: dict[str, Any]) -> None:
        cached_values = 2 * config["decoder_layers"] * config["max_target_positions"] * config["d_model"]
        recalled_values = 2 * config["max_source_positions"] * config["d_model"]
        super().__init__(folder, "float32", cached_values + recalled_values)
        self._heads: int = config["decoder_attention_heads"]
        weights = load_file(folder / "model.safetensors")
        self._encoding = _Encoder(_under(weights, "model.encoder"), config)
        self._decoding = _Decoder(_under(weights, "model.decoder"), weights.get("proj_out.weight"), config)

    def _pool(self) -> AbstractContextManager[ThreadPoolExecutor]:
        return replica_pool(self._replicas, self._threads)

    @torch.inference_mode()
    def _encode_afresh(self, samples: Samples) -> NDArray[np.float32]:
        return self._encoding(torch.from_numpy(self.log_mel(samples)).T)[None].numpy()

    def _recall(self, states: NDArray[np.float32]) -> Recall:
        return Recall(torch.from_numpy(states[0]), self._heads)

    @torch.inference_mode()
    def _detect_language(self, states: NDArray[np.float32]) -> str:
        start = torch.tensor([self._prompts["en"][:1]])
        (logits,), _ = self._decoding(start, [self._recall(states)], [])
        return max(self._prompts, key=lambda language: logits[self._prompts[language][1]])

    @torch.inference_mode()
    def _generate(self, windows: Sequence[EncodedWindow], margin: float) -> list[list[int] | None]:
        written: dict[int, list[int]] = {row: [] for row in range(len(windows))}
        rows = list(written)
        states = [self._recall(window.states) for window in windows]
        tokens = torch.tensor([window.prompt for window in windows])
        past: list[Tensor] = []
        never, never_first = self._settings["never"], self._settings["never_first"]
        for step in range(self._settings["max_tokens"] - tokens.shape[1]):
            logits, past = self._decoding(tokens, [states[row] for row in rows], past)
            logits[:, never if step else never + never_first] = -np.inf
            going_on = []
            for place, (row, scores) in enumerate(zip(rows, logits, strict=True)):
                token = int(scores.argmax())
                if np.count_nonzero(scores > scores[token] - margin) > 1:
                    del written[row]
                elif token != self._settings["end"]:
                    written[row].append(token)
                    going_on.append(place)
            if not going_on:
                break
            if len(going_on) < len(rows):
                rows, past = [rows[place] for place in going_on], [layer[:, going_on] for layer in past]
            tokens = torch.tensor([written[row][-1:] for row in rows])
        return [written.get(row) for row in range(len(windows))]


def _under(weights: Weights, prefix: str) -> Weights:
    return {name.removeprefix(f"{prefix}."): value for name, value in weights.items() if name.startswith(f"{prefix}.")}


def _product(weights: Weights, name: str, rows: int) -> Product:
    return Product(weights[f"{name}.weight"], weights[f"{name}.bias"], rows)


class _Norm:
    def __init__(self, weights: Weights, name: str) -> None:
        self._scale, self._shift = weights[f"{name}.weight"], weights[f"{name}.bias"]

    def __call__(self, hidden: Tensor) -> Tensor:
        return functional.layer_norm(hidden, self._scale.shape, self._scale, self._shift)


class _SelfAttention:
    def __init__(self, layer: Weights, heads: int, rows: int) -> None:
        self._norm, self._heads = _Norm(layer, "self_attn_layer_norm"), heads
        own = _under(layer, "self_attn")
        weight = torch.cat([own["q_proj.weight"], own["k_proj.weight"], own["v_proj.weight"]])
        bias = torch.cat([own["q_proj.bias"], torch.zeros_like(own["q_proj.bias"]), own["v_proj.bias"]])
        self._into, self._out = Product(weight, bias, rows), _product(own, "out_proj", rows)

    def everywhere(self, hidden: Tensor) -> Tensor:
        """Give the new hidden rows of one window, each of which sees all the others."""
        projected = self._into(self._norm(hidden)).view(len(hidden), 3, self._heads, -1)
        return self._out.added_to(hidden, attend_everywhere(*projected.unbind(1)).reshape(hidden.shape))

    def backwards(self, hidden: Tensor, windows: int, past: Tensor | None) -> tuple[Tensor, Tensor]:
        """Give the new hidden rows, and the keys and values so far: 2 by windows by heads by positions by width."""
        projected = self._into(self._norm(hidden)).view(windows, len(hidden) // windows, 3, self._heads, -1)
        queries, pairs = projected[:, :, 0].transpose(1, 2), projected[:, :, 1:].permute(2, 0, 3, 1, 4)
        pairs = pairs.contiguous() if past is None else torch.cat([past, pairs], dim=3)
        mixed = functional.scaled_dot_product_attention(queries, pairs[0], pairs[1], is_causal=past is None)
        return self._out.added_to(hidden, mixed.transpose(1, 2).reshape(hidden.shape)), pairs


class _CrossAttention:
    """Each head's query is projected back to the states' width, and the states that it picks are projected forward.

    That spares projecting 1,500 frames twice in every layer, and halves what a step reads from memory.
    """

    def __init__(self, layer: Weights, heads: int, rows: int) -> None:
        self._norm, own = _Norm(layer, "encoder_attn_layer_norm"), _under(layer, "encoder_attn")
        self._into, self._out = _product(own, "q_proj", rows), _product(own, "out_proj", rows)
        self._keys = torch.unflatten(own["k_proj.weight"], 0, (heads, -1))
        self._values = torch.unflatten(own["v_proj.weight"], 0, (heads, -1)).mT
        # Each head's weights sum to 1, so the values' bias can be added afterwards. The keys have none.
        self._bias = own["v_proj.bias"].view(heads, 1, -1)

    def __call__(self, hidden: Tensor, states: Sequence[Recall]) -> Tensor:
        heads, head_width, width = self._keys.shape
        queries = self._into(self._norm(hidden)).view(-1, heads, head_width).transpose(0, 1) @ self._keys
        queries = queries.mul_(head_width**-0.5).transpose(0, 1).reshape(len(states), -1, width).contiguous()
        picked = [recall(asked) for recall, asked in zip(states, queries, strict=True)]
        mixed = torch.baddbmm(self._bias, torch.cat(picked).view(-1, heads, width).transpose(0, 1), self._values)
        return self._out.added_to(hidden, mixed.transpose(0, 1).reshape(hidden.shape))


class _FeedForward:
    def __init__(self, layer: Weights, rows: int) -> None:
        self._norm = _Norm(layer, "final_layer_norm")
        self._up, self._down = _product(layer, "fc1", rows), _product(layer, "fc2", rows)

    def __call__(self, hidden: Tensor) -> Tensor:
        return self._down.added_to(hidden, self._up(self._norm(hidden), gelu=True))


class _Encoder:
    def __init__(self, weights: Weights, config: dict[str, Any]) -> None:
        self._positions, self._norm = weights["embed_positions.weight"], _Norm(weights, "layer_norm")
        rows, heads = len(self._positions), config["encoder_attention_heads"]
        self._convolutions = [
            (Product(weights[f"{name}.weight"].mT.flatten(1), weights[f"{name}.bias"], rows), stride)
            for name, stride in (("conv1", 1), ("conv2", 2))
        ]
        layers = [_under(weights, f"layers.{number}") for number in range(config["encoder_layers"])]
        self._layers = [(_SelfAttention(layer, heads, rows), _FeedForward(layer, rows)) for layer in layers]

    def __call__(self, mel: Tensor) -> Tensor:
        """Turn one window's features into its states. Both have a row for each time."""
        hidden = self._convolve(mel).add_(self._positions)
        for attention, feed_forward in self._layers:
            hidden = feed_forward(attention.everywhere(hidden))
        return self._norm(hidden)

    def _convolve(self, mel: Tensor) -> Tensor:
        """Cut the padding short, and repeat its last frame but one. The last differs, since it sees past the edge."""
        heard = int(np.flatnonzero((mel.numpy() != mel.numpy()[-1]).any(axis=1)).max(initial=-1)) + 1
        # The last two frames are made from the last six features.
        hidden = mel[: math.ceil((heard + 6) / CONVOLVED_STEP) * CONVOLVED_STEP]
        for product, stride in self._convolutions:
            threes = functional.pad(hidden, (0, 0, 1, 1)).unfold(0, 3, stride).mT
            hidden = product(threes.flatten(1).contiguous(), gelu=True)
        repeated = hidden[-2:-1].expand(len(self._positions) - len(hidden), -1)
        return torch.cat([hidden[:-1], repeated, hidden[-1:]])


class _Decoder:
    def __init__(self, weights: Weights, head: Tensor | None, config: dict[str, Any]) -> None:
        """A checkpoint with no `head` of its own scores tokens by their embeddings."""
        self._embeddings, self._positions = weights["embed_tokens.weight"], weights["embed_positions.weight"]
        rows, heads = 16, config["decoder_attention_heads"]
        layers = [_under(weights, f"layers.{number}") for number in range(config["decoder_layers"])]
        self._layers = [
            (_SelfAttention(layer, heads, rows), _CrossAttention(layer, heads, rows), _FeedForward(layer, rows))
            for layer in layers
        ]
        self._norm = _Norm(weights, "layer_norm")
        self._head = Product(self._embeddings if head is None else head, None, rows)

    def __call__(
        self, tokens: Tensor, states: Sequence[Recall], past: Sequence[Tensor]
    ) -> tuple[NDArray[np.float32], list[Tensor]]:
        """Give each window's logits for its next token, and the new `past`. Only the prompt comes as several tokens."""
        windows, count = tokens.shape
        done = past[0].shape[3] if past else 0
        hidden = (self._embeddings[tokens] + self._positions[done : done + count]).flatten(0, 1)
        kept = []
        for number, (attention, cross_attention, feed_forward) in enumerate(self._layers):
            hidden, pairs = attention.backwards(hidden, windows, past[number] if past else None)
            hidden = feed_forward(cross_attention(hidden, states))
            kept.append(pairs)
        return self._head(self._norm(hidden[count - 1 :: count])).numpy(), kept
