"""An exact test of guesses at fair coins, each guess with a weight that was settled without seeing the coins."""

import math
from collections import Counter
from collections.abc import Iterable
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

SMALLEST_P = 1e-300
"""A smaller one would be rounded to zero."""
POWER = 0.8


class WeightedGuesses:
    """The distribution of the total weight of the wrong guesses, if each is right or wrong by the toss of a coin."""

    def __init__(self, weights: Iterable[int]) -> None:
        self._least, chances = 0, np.ones(1)
        for weight, count in Counter(filter(None, weights)).items():
            fewest, tosses = _without_zeros(_binomial(count, 0.5))
            wider = np.zeros(len(chances) + weight * (len(tosses) - 1))
            for offset in range(min(weight, len(chances))):
                wider[offset::weight] = np.convolve(chances[offset::weight], tosses)
            skipped, chances = _without_zeros(wider)
            self._least += skipped + weight * fewest
        self._at_most = np.cumsum(chances)

    def p_value(self, wrong_weight: int) -> float:
        """The chance of doing at least this well."""
        if wrong_weight < self._least:
            return SMALLEST_P
        chance = float(self._at_most[min(wrong_weight - self._least, len(self._at_most) - 1)])
        return min(max(chance, SMALLEST_P), 1.0)


def smallest_known_share(coins: int, level: float) -> float | None:
    """The share of the coins, in whole percents, that a guesser must have seen to be caught four times in five.

    It counts every guess alike. None means that seeing them all is not enough.
    """
    allowed = sum(chance < level for chance in accumulate(_binomial(coins, 0.5)))
    for percent in range(1, 101) if allowed else ():
        wrong = (1 - percent / 100) / 2
        if not wrong or _binomial(coins, wrong)[:allowed].sum() >= POWER:
            return percent / 100
    return None


def _binomial(count: int, chance: float) -> NDArray[np.float64]:
    log_factorials = np.concatenate([[0.0], np.cumsum(np.log(np.arange(1, count + 1)))])
    hits = np.arange(count + 1)
    log_ways = log_factorials[-1] - log_factorials - log_factorials[::-1]
    chances: NDArray[np.float64] = np.exp(log_ways + hits * math.log(chance) + (count - hits) * math.log1p(-chance))
    return chances


def _without_zeros(chances: NDArray[np.float64]) -> tuple[int, NDArray[np.float64]]:
    """Drop both tails where they are too small to hold, and say how many outcomes the lower one had."""
    held = np.flatnonzero(chances)
    return int(held[0]), chances[held[0] : held[-1] + 1]
