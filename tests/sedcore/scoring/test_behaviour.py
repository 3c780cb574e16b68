"""Stored scores are reused while SCORING_BEHAVIOUR stands, so the arithmetic must stand too.

When this fails, raise SCORING_BEHAVIOUR and store the new values under the new number.
"""

import pytest

from sedcore.assessing import assess_probabilities
from sedcore.files import digest
from sedcore.scoring.metrics import SCORING_BEHAVIOUR, STANDARD_METRICS
from tests.support.probabilities import labelled_corpus, probabilities

COUNTS_AND_DECODERS = {2: "72688713cd11f596"}
PSDS = {2: {"psds1": 0.112814, "psds2": 0.510148}}


def assessed(metrics):
    corpus = labelled_corpus()
    noisy = probabilities(corpus, off=[0.3, 0.2, 0.1], on=[0.8, 0.6, 0.4], noise=0.2)
    return assess_probabilities(noisy, corpus, metrics)


def test_counts_and_decoders_are_those_of_this_behaviour():
    assessment = assessed(STANDARD_METRICS)
    scores = assessment.scores["test"]
    counts = {name: [side.tolist() for side in of.sides] for name, of in scores.counts.items()}
    figures = [f"{value:.9f}" for value in (*scores.overall.values(), *scores.sweep.values())]
    assert digest(counts, figures, assessment.decoders) == COUNTS_AND_DECODERS[SCORING_BEHAVIOUR]


def test_psds_is_that_of_this_behaviour():
    pytest.importorskip("sed_scores_eval")
    scores = assessed(["psds1", "psds2"]).scores["test"]
    assert scores.overall == pytest.approx(PSDS[SCORING_BEHAVIOUR], abs=1e-6)
