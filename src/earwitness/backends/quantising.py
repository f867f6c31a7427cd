"""Linear layers in int8, made as a model loads. They need no calibration data, so nothing of any corpus is in them.

Each row of weights has a scale of its own, and so has each frame of the input. One scale for a whole input would let a
loud frame blunt all the others, and a clip would depend on its batch.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from earwitness.core.errors import CapabilityError

LARGEST_WEIGHT = 127
LARGEST_INPUT = 255
TINY = 1e-12


def quantise(network: torch.nn.Module, chosen: Callable[[str], object]) -> None:
    """Replace each linear layer whose name is chosen."""
    for name, layer in list(network.named_modules()):
        if isinstance(layer, torch.nn.Linear) and chosen(name):
            network.set_submodule(name, Int8Linear(layer.weight.detach(), layer.bias))
    # Any weight that still lay in the checkpoint's mapped file would keep the replaced ones in memory.
    for weight in network.parameters():
        weight.data = weight.data.clone()


def move_shift(norm: torch.nn.LayerNorm, *readers: torch.nn.Linear) -> None:
    """Move a norm's bias into the layers that read its output, which leaves their results as they were.

    Some channels of that bias are many times as large as any frame's own values, and would use up the levels.
    """
    with torch.no_grad():
        for layer in readers:
            layer.bias = torch.nn.Parameter(layer(norm.bias))
        norm.bias = torch.nn.Parameter(torch.zeros_like(norm.bias))


class Int8Linear(torch.nn.Module):
    """A frame of the input is taken as `lowest + step * level`, with levels from 0 to 255."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        largest = torch.maximum(weight.amax(1), -weight.amin(1))
        self._scales = largest.clamp_min(TINY) / LARGEST_WEIGHT
        levels = (weight / self._scales[:, None]).round_()
        self._weight = torch.ops.onednn.qlinear_prepack(levels.to(torch.int8), None)
        self._zeros = torch.zeros(len(weight), dtype=torch.long)
        # The sums must be those of the rounded weights, or a large `lowest` would magnify their rounding.
        sums = levels.sum(1) * self._scales
        self._sums_and_bias = torch.stack([sums, torch.zeros_like(sums) if bias is None else bias.detach()])

    def forward(self, values: Tensor) -> Tensor:
        frames = values.reshape(-1, values.shape[-1])
        lowest, highest = frames.amin(1, keepdim=True), frames.amax(1, keepdim=True)
        step = (highest - lowest).clamp_min(TINY) / LARGEST_INPUT
        # Conversion cuts off the fraction, so half a step more rounds. By way of int16, it is vectorised.
        levels = (frames - (lowest - step / 2)).mul_(1 / step).to(torch.int16).to(torch.uint8)
        product: Tensor = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, 0, self._weight, self._scales, self._zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )
        product.mul_(step).addmm_(functional.pad(lowest, (0, 1), value=1), self._sums_and_bias)
        return product.view(*values.shape[:-1], -1)


def require_exact_products() -> None:
    if not has_exact_products():
        raise CapabilityError("int8 needs an x86 processor with VNNI or AMX, and this is not one. Use float32.")


def has_exact_products() -> bool:
    """Without VNNI, oneDNN adds pairs of products in 16 bits, and large ones overflow without complaint."""
    if not torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        return False
    loudest = torch.ones(2, 64)
    loudest[:, 0] = 0
    return torch.allclose(Int8Linear(torch.ones(16, 64), None)(loudest), loudest.sum(1, keepdim=True))
