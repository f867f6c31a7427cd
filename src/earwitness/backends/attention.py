"""Attention over a window's frames in float32, by the kernels that suit the processor at hand.

torch's fused attention multiplies through MKL. Where that runs at half speed, oneDNN makes the products instead.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional

from earwitness.backends.products import Product, mkl_lags, multiply

QUERY_ROWS = 500
"""The scores of this many queries stay in the processor's cache until they are used."""

LARGEST_TOTAL = 2.0**100
"""Weights that add up to less than this leave room in a float32 for their products with the values."""


def attend_everywhere(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """Let every frame attend to all. Each tensor, and the result, is frames by heads by width."""
    if not mkl_lags():
        queries, keys, values = (part.transpose(0, 1).contiguous()[None] for part in (queries, keys, values))
        return functional.scaled_dot_product_attention(queries, keys, values)[0].transpose(0, 1)
    mixed = torch.empty(queries.shape)
    for head in range(queries.shape[1]):
        own_keys, own_values = keys[:, head].contiguous(), values[:, head].contiguous()
        # Taking the mean key from all keys moves no weight, and leaves every query a score of 0 or more.
        own_keys = (own_keys - own_keys.mean(0)).mul_(queries.shape[2] ** -0.5 / math.log(2))
        for start in range(0, len(queries), QUERY_ROWS):
            rows = slice(start, start + QUERY_ROWS)
            weights, totals = _weights(queries[rows, head], own_keys)
            torch.div(multiply(weights, own_values.T, None), totals, out=mixed[rows, head])
    return mixed


def _weights(queries: Tensor, keys: Tensor) -> tuple[Tensor, Tensor]:
    """Give 2 to the power of each score, and each row's total. A row's highest score is sought only if it must be."""
    weights = multiply(queries, keys, None).exp2_()
    totals = weights.sum(1, keepdim=True)
    if totals.max() < LARGEST_TOTAL:
        return weights, totals
    scores = multiply(queries, keys, None)
    weights = scores.sub_(scores.amax(1, keepdim=True)).exp2_()
    return weights, weights.sum(1, keepdim=True)


class Recall:
    """One window's states as both keys and values, for the few queries of each of a decoder's steps."""

    def __init__(self, states: Tensor, queries: int) -> None:
        self._states = states
        self._products = None
        if mkl_lags():
            self._products = Product(states, None, queries), Product(states.T.contiguous(), None, queries)

    def __call__(self, queries: Tensor) -> Tensor:
        """Give the mean of the states that each row picks. The rows are scaled already."""
        if self._products is None:
            states = self._states[None, None]
            return functional.scaled_dot_product_attention(queries[None, None], states, states, scale=1)[0, 0]
        score, mix = self._products
        return mix(score(queries).softmax(-1))
