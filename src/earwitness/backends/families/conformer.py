"""NVIDIA's FastConformer, the encoder of Parakeet, Canary and Cohere, run on several windows without padding.

It computes what transformers does, from the same weights. The windows' frames are laid end to end, so that each matrix
product has enough rows to run at full speed. Only attention and the convolution look beyond a frame, and they take one
window at a time.
"""

import re
from collections import ChainMap
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from earwitness.backends.batching import equal_shares
from earwitness.backends.families.network import Network
from earwitness.backends.products import FastLinear
from earwitness.backends.quantising import move_shift, quantise
from earwitness.backends.threads import replica_pool
from earwitness.backends.weights import unusable
from earwitness.core.conditions import SAMPLE_RATE_HZ
from earwitness.core.models import Samples

CPU_FRAMES = 800
"""Products are at full speed with this many rows, and more would push the activations out of the processor's cache."""

REPLICA_WINDOWS = 3
"""With fewer windows than this for each, replicas would not end together, so the cores share each operation instead."""

MOST_REPLICAS = 4
"""Each takes 200 MB to subsample a full window, so further cores become threads of a replica."""

POSITIONS_STEP = 128
"""Projected positions are kept for the longest window so far, rounded up to a multiple of this."""

INT8_LAYERS = re.compile(r"\.layers\.\d+\.(?!attention\.distance)")
"""The blocks of the encoder, and of an attending decoder. The rest is little work, or chooses the tokens."""


class Conformer(Network):
    """A family that hears through that encoder."""

    def _prepare(self) -> None:
        self._encoder = self.model.get_encoder()
        if (activation := self._encoder.config.hidden_act) not in ("silu", "swish"):
            raise unusable(self.checkpoint, f"its encoder's activation is {activation}, and a FastConformer's is SiLU")
        for layer in self._encoder.subsampling.to(memory_format=torch.channels_last).layers:
            if isinstance(layer, torch.nn.ReLU):
                # The first one's input takes 3 MB for each second of audio.
                layer.inplace = True
        self.layers = [_Block(block, self._encoder.encode_positions) for block in self._encoder.layers]
        self._encoder.layers = torch.nn.ModuleList(self.layers)
        self.frame_s = self._encoder.config.subsampling_factor * self.features.hop_length / SAMPLE_RATE_HZ
        if self.precision == "int8":
            self._move_shifts()
            quantise(self.model, INT8_LAYERS.search)

    def _move_shifts(self) -> None:
        for block in self._encoder.layers:
            attention = block.attention
            move_shift(attention.norm, attention.query, attention.key, attention.value)
            for part in (block.first, block.convolution, block.second):
                move_shift(part.norm, part.into)

    def _encode(self, samples: Samples) -> Tensor:
        return self._encode_share([samples])[0]

    def _encode_all(self, windows: Sequence[Samples]) -> list[Tensor]:
        threads = torch.get_num_threads() if self.model.device.type == "cpu" else 1
        most = min(max(1, len(windows) // REPLICA_WINDOWS), MOST_REPLICAS)
        replicas = max(count for count in range(1, most + 1) if threads % count == 0)
        if replicas == 1:
            return self._encode_share(windows)

        @torch.inference_mode()
        def encode(places: list[int]) -> dict[int, Tensor]:
            return dict(zip(places, self._encode_share([windows[at] for at in places]), strict=True))

        with replica_pool(replicas, threads // replicas) as pool:
            states = ChainMap(*pool.map(encode, equal_shares([len(window) for window in windows], replicas)))
        return [states[at] for at in range(len(windows))]

    def _encode_share(self, windows: Sequence[Samples]) -> list[Tensor]:
        states: list[Tensor] = []
        for group in self._groups([self._subsample(samples) for samples in windows]):
            lengths, hidden = [one.shape[1] for one in group], torch.cat(group, dim=1)
            for layer in self.layers:
                hidden = layer(hidden, lengths)
            states += self.finish(hidden).split_with_sizes(lengths, dim=1)
        return states

    def _subsample(self, samples: Samples) -> Tensor:
        # The extractor adds one frame and masks it. Leaving it out makes every state a real one.
        mel = self._extract(samples).input_features[:, : len(samples) // self.features.hop_length]
        frames: Tensor = self._encoder.subsampling(mel) * self._encoder.input_scale
        return frames

    def _groups(self, windows: list[Tensor]) -> Iterator[list[Tensor]]:
        """An accelerator takes all the windows at once, and a CPU takes about equal shares."""
        total = sum(one.shape[1] for one in windows)
        count = max(1, round(total / CPU_FRAMES)) if self.model.device.type == "cpu" else 1
        groups: list[list[Tensor]] = [[] for _ in range(count)]
        before = 0
        for one in windows:
            middle = before + one.shape[1] // 2
            groups[middle * count // total].append(one)
            before += one.shape[1]
        return filter(None, groups)


class _Block(torch.nn.Module):
    def __init__(self, block: Any, positions: torch.nn.Module) -> None:
        super().__init__()
        self.first = _HalfStep(block.norm_feed_forward1, block.feed_forward1)
        self.attention = _RelativeAttention(block.norm_self_att, block.self_attn, positions)
        self.convolution = _Convolution(block.norm_conv, block.conv)
        self.second = _HalfStep(block.norm_feed_forward2, block.feed_forward2)
        self.norm = block.norm_out

    def forward(self, hidden: Tensor, lengths: Sequence[int]) -> Tensor:
        frames = hidden[0]
        frames = frames.add(self.first(frames), alpha=0.5)
        frames = frames + self.attention(frames, lengths)
        frames = frames + self.convolution(frames, lengths)
        frames = frames.add(self.second(frames), alpha=0.5)
        result: Tensor = self.norm(frames)
        return result[None]


class _HalfStep(torch.nn.Module):
    """One of a block's two feed-forward parts, each of which counts by half."""

    def __init__(self, norm: torch.nn.Module, feed_forward: Any) -> None:
        super().__init__()
        self.norm, self.into, self.out = norm, feed_forward.linear1, feed_forward.linear2

    def forward(self, frames: Tensor) -> Tensor:
        result: Tensor = self.out(functional.silu(self.into(self.norm(frames)), inplace=True))
        return result


class _RelativeAttention(torch.nn.Module):
    """A score has two terms: the query against the key, and the query against the distance between the two."""

    def __init__(self, norm: torch.nn.Module, attention: Any, positions: torch.nn.Module) -> None:
        super().__init__()
        self.norm, self.positions, self.distance = norm, positions, attention.relative_k_proj
        self.query, self.key, self.value, self.out = (getattr(attention, f"{name}_proj") for name in "qkvo")
        self.key_bias, self.distance_bias = attention.bias_u, attention.bias_v
        self._distances = torch.empty(0, 0, 0)

    def forward(self, frames: Tensor, lengths: Sequence[int]) -> Tensor:
        normal = self.norm(frames)
        by_window = (
            self._heads(part(normal)).split_with_sizes(lengths, 1) for part in (self.query, self.key, self.value)
        )
        mixed = torch.cat([self._mix(*window) for window in zip(*by_window, strict=True)])
        result: Tensor = self.out(mixed.flatten(1).to(frames.dtype))
        return result

    def _heads(self, rows: Tensor) -> Tensor:
        """Give heads by rows by width, in float32: these products are small, and rounding them costs accuracy."""
        return torch.unflatten(rows.float(), 1, self.key_bias.shape).transpose(0, 1)

    def _mix(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        heads, length, width = queries.shape
        by_distance = (queries + self.distance_bias[:, None]) @ self._projected(length).mT
        # Row i needs the distances from i down to i - length + 1, and those start one place earlier in each next row.
        by_key = by_distance.as_strided((heads, length, length), (by_distance.stride(0), 2 * length - 2, 1), length - 1)
        scale = width**-0.5
        scores = torch.baddbmm(by_key, queries + self.key_bias[:, None], keys.mT, beta=scale, alpha=scale)
        return (scores.softmax(-1) @ values).transpose(0, 1)

    def _projected(self, length: int) -> Tensor:
        """Give the distances from length - 1 down to 1 - length. They are the same for every window."""
        # Another replica may replace them meanwhile.
        distances = self._distances
        if distances.shape[1] < 2 * length - 1:
            # A fit takes gradients through these later, which inference mode would forbid.
            with torch.inference_mode(False), torch.no_grad():
                reach = self.key_bias.new_empty(1, length + -length % POSITIONS_STEP, 0)
                self._distances = distances = self._heads(self.distance(self.positions(reach)[0])).contiguous()
        middle = distances.shape[1] // 2
        return distances[:, middle - length + 1 : middle + length]


class _Convolution(torch.nn.Module):
    def __init__(self, norm: torch.nn.Module, convolution: Any) -> None:
        super().__init__()
        self.norm, self.activation = norm, convolution.activation
        self.into, self.out = _as_linear(convolution.pointwise_conv1), _as_linear(convolution.pointwise_conv2)
        self.depthwise, self.batch_norm = convolution.depthwise_conv, convolution.norm

    def forward(self, frames: Tensor, lengths: Sequence[int]) -> Tensor:
        gated = functional.glu(self.into(self.norm(frames)))
        convolved = torch.cat([self._convolve(window) for window in gated.split_with_sizes(lengths)])
        result: Tensor = self.out(self.activation(self.batch_norm(convolved)))
        return result

    def _convolve(self, frames: Tensor) -> Tensor:
        # As an image of one row with its channels last, the frames need no copying, and get the fast kernel.
        image, layer = frames[None, None].permute(0, 3, 1, 2), self.depthwise
        padding = (0, layer.padding[0])
        convolved = functional.conv2d(image, layer.weight[:, :, None], layer.bias, 1, padding, groups=layer.groups)
        return convolved[0, :, 0].T


def _as_linear(pointwise: torch.nn.Conv1d) -> Any:
    linear: Any = FastLinear(pointwise.in_channels, pointwise.out_channels, device="meta")
    linear.weight, linear.bias = torch.nn.Parameter(pointwise.weight.detach()[..., 0]), pointwise.bias
    return linear
