from itertools import product

import pytest
from scipy.stats import binom

from earwitness.stats.signs import SMALLEST_P, WeightedGuesses, smallest_known_share


def test_the_p_value_is_the_share_of_all_outcomes_that_are_as_good():
    weights = [1, 1, 0, 3, 8, 8, 2, 5, 3]
    outcomes = [sum(chosen) for chosen in product(*((0, weight) for weight in weights))]
    test = WeightedGuesses(weights)
    for wrong in range(sum(weights) + 1):
        assert test.p_value(wrong) == pytest.approx(sum(total <= wrong for total in outcomes) / len(outcomes))


def test_equal_weights_give_the_binomial_test_far_into_its_tail():
    test = WeightedGuesses([4] * 20_000)
    for wrong in (8_000, 9_500, 10_000, 20_000):
        assert test.p_value(4 * wrong) == pytest.approx(binom.cdf(wrong, 20_000, 0.5), rel=1e-6)
    assert test.p_value(0) == SMALLEST_P


def test_no_guess_is_no_evidence():
    assert WeightedGuesses([0, 0]).p_value(0) == 1


def test_the_smallest_known_share_is_caught_four_times_in_five():
    share, most_wrong = smallest_known_share(400, 0.01), binom.ppf(0.01, 400, 0.5) - 1
    assert binom.cdf(most_wrong, 400, (1 - share) / 2) >= 0.8 > binom.cdf(most_wrong, 400, (1.01 - share) / 2)
    assert smallest_known_share(4, 0.05) is None
