"""Matrix products on a CPU, by the kernels that suit the processor at hand.

torch hands float32 products to Intel's MKL. That leaves AVX-512 unused on AMD's processors, and on Intel's it is slow
when there are few rows. oneDNN, which torch also carries, has neither fault. Without AVX-512, MKL is the faster.
"""

from functools import cache

import torch
from torch import Tensor
from torch.nn import functional

HALF_INSTRUCTIONS = {torch.bfloat16: ("avx512_bf16", "amx_bf16"), torch.float16: ("avx512_fp16", "amx_fp16")}

MKL_ROWS = 512
"""On Intel's processors, MKL overtakes oneDNN at about this many rows."""


def speed_up(network: torch.nn.Module) -> None:
    """Send a network's products through `multiply`. Its weights stay as they are."""
    for layer in network.modules():
        if type(layer) is torch.nn.Linear:
            layer.__class__ = FastLinear
        elif type(layer) is torch.nn.Conv1d and _is_pointwise(layer):
            layer.__class__ = _FastPointwise


def multiply(values: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """Do what a linear layer does."""
    if values.is_cpu and _is_emulated(values.dtype):
        # The instructions that it lacks add up in float32 too, so this is the same arithmetic, four times as fast.
        wide_bias = None if bias is None else bias.float()
        return multiply(values.float(), weight.float(), wide_bias).to(values.dtype)
    if not _can_take(values) or _mkl_is_faster(values):
        return functional.linear(values, weight, bias)
    product: Tensor = torch.ops.mkldnn._linear_pointwise(values.contiguous(), weight, bias, "none", [], "")
    return product


@cache
def suits_onednn() -> bool:
    # The operator is not in torch's documented interface, so a later release may lack it.
    return torch.backends.cpu.get_cpu_capability() == "AVX512" and hasattr(torch.ops.mkldnn, "_linear_pointwise")


def mkl_lags() -> bool:
    """Say whether MKL leaves this processor's widest instructions unused."""
    return suits_onednn() and not _is_intel()


@cache
def _is_emulated(dtype: torch.dtype) -> bool:
    """Say whether this is half precision on an x86 processor that has no instructions for it."""
    if dtype not in HALF_INSTRUCTIONS or not torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        return False
    present = torch.cpu.get_capabilities()
    return not any(present.get(name) for name in HALF_INSTRUCTIONS[dtype])


def _can_take(values: Tensor) -> bool:
    """oneDNN's operator has no gradient, so fitting and training keep to torch's own."""
    is_plain = values.is_cpu and values.dtype == torch.float32 and values.dim() > 1 and values.numel() > 0
    return is_plain and not torch.is_grad_enabled() and suits_onednn()


def _mkl_is_faster(values: Tensor) -> bool:
    return values.numel() >= MKL_ROWS * values.shape[-1] and _is_intel()


@cache
def _is_intel() -> bool:
    return "intel" in str(torch.cpu.get_capabilities().get("cpu_name")).lower()


def _is_pointwise(layer: torch.nn.Conv1d) -> bool:
    """Such a convolution is a matrix product, and torch treats it as one."""
    return (layer.kernel_size, layer.stride, layer.padding, layer.groups) == ((1,), (1,), (0,), 1)


class Product:
    """A float32 linear layer, with its weights laid out once. `rows` is about how many it will be given."""

    def __init__(self, weight: Tensor, bias: Tensor | None, rows: int) -> None:
        self._bias = bias
        self._packed = suits_onednn() and hasattr(torch.ops.mkldnn, "_reorder_linear_weight")
        self._weight = torch.ops.mkldnn._reorder_linear_weight(weight, rows) if self._packed else weight

    def __call__(self, values: Tensor, *, gelu: bool = False) -> Tensor:
        if self._packed:
            after: tuple[str, list[float], str] = ("gelu", [], "none") if gelu else ("none", [], "")
            product: Tensor = torch.ops.mkldnn._linear_pointwise(values, self._weight, self._bias, *after)
            return product
        product = functional.linear(values, self._weight, self._bias)
        return functional.gelu(product) if gelu else product

    def added_to(self, residual: Tensor, values: Tensor) -> Tensor:
        if self._packed:
            total: Tensor = torch.ops.mkldnn._linear_pointwise.binary(values, residual, self._weight, self._bias, "add")
            return total
        return self(values).add_(residual)


class FastLinear(torch.nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return multiply(input, self.weight, self.bias)


class _FastPointwise(torch.nn.Conv1d):
    def forward(self, input: Tensor) -> Tensor:
        return multiply(input.transpose(-1, -2), self.weight[..., 0], self.bias).transpose(-1, -2).contiguous()
