"""Seeded simulations through the product's own decision code."""

import pytest

from benchmarks.error_rates import (
    added_seeds,
    fixed_seeds,
    rate,
    search_then_confirm,
    sequential_seeds,
    table_1,
)

STUDIES = 600
BOUND = 0.05 + 2.5 * (0.05 * 0.95 / STUDIES) ** 0.5


@pytest.mark.parametrize(
    "protocol", [fixed_seeds, added_seeds, sequential_seeds, search_then_confirm]
)
def test_equal_settings_rarely_get_a_verdict(protocol):
    assert 0 < rate(protocol, STUDIES) <= BOUND


def test_sequential_seeds_reach_table_1s_verdicts_in_half_the_runs():
    figures = table_1(studies=20)
    assert figures["same_verdicts"] == 1
    assert figures["share_of_runs"] <= 0.5
