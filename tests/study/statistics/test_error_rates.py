"""Seeded simulations through the product's own decision code."""

import numpy as np
import pytest

from study.statistics.decision import Protocol, decide

STUDIES = 600
BOUND = 0.05 + 2.5 * (0.05 * 0.95 / STUDIES) ** 0.5


def verdicts(sizes, units, covers, margin=None):
    """A score is a mean over units. a is truly better by `margin`; the test set adds an sd of 1."""
    rng, seeds = np.random.default_rng(0), sizes[-1]
    protocol = Protocol(metric="", sizes=sizes, covers=covers, margin=margin)
    for _ in range(STUDIES):
        gains = (rng.normal(size=units) + rng.normal(0, 2, (seeds, units))) * units**0.5
        gains += margin or 0
        without = (gains.sum(axis=1, keepdims=True) - gains) / (units - 1)
        left_out = {"a": without, "b": np.zeros_like(without)}
        scores = {"a": dict(enumerate(gains.mean(axis=1))), "b": dict.fromkeys(range(seeds), 0.0)}
        decision = decide(scores, [("a", "b")], protocol, lambda n, s, of=left_out: of[n][s])
        yield decision.comparisons[0].verdict


def share(drawn, *wrong):
    return np.mean([verdict in wrong for verdict in drawn])


@pytest.mark.parametrize(("sizes", "units"), [((5,), 100), ((30,), 4), ((10, 20, 30), 100)])
def test_equal_settings_rarely_get_a_verdict(sizes, units):
    assert 0 < share(verdicts(sizes, units, "seeds and clips"), "better", "worse") <= BOUND


def test_seeds_alone_would_often_give_them_one():
    assert share(verdicts((30,), 100, "seeds"), "better", "worse") > 0.3


@pytest.mark.parametrize("sizes", [(10,), (10, 20, 30)])
def test_settings_a_margin_apart_are_rarely_equivalent(sizes):
    assert 0 < share(verdicts(sizes, 100, "seeds and clips", margin=4), "equivalent") <= BOUND
