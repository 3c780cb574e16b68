"""What verdicts cost: the runs that sequential seeds save, and the time of the crossed test."""

import itertools
import math
import time
from dataclasses import replace

import numpy as np

from benchmarks.measuring import Figures
from search_spaces.loader import load_study
from sedcore.scoring.counts import Counts
from study.statistics import student
from study.statistics.crossed import Floats, left_out_scores
from study.statistics.decision import Protocol, decide, look_sizes

TABLE_1 = {
    "gl_0.997": (0.363, 0.005),
    "gl_0.999": (0.360, 0.007),
    "gamma_1": (0.340, 0.005),
    "weak_only": (0.247, 0.004),
}
"""The Guided Learning paper's event F1, and its ±, read as a 95 % half-width over 30 seeds."""
FINALISTS = ["gl_0.997", "gl_0.999"]
SD_PER_HALF_WIDTH = math.sqrt(30) / student.quantile(0.975, 29)


def confirmation(studies: int = 2000) -> Figures:
    """gl_gamma's own seed plan in `paper`, beside all its seeds, on the same drawn scores."""
    study = load_study("gl_gamma", "paper")
    spec, pairs = study.spec, study.pairs(FINALISTS)
    fixed = Protocol(
        metric="", test=spec.test, alpha=spec.alpha, sizes=(spec.seeds,), margin=spec.margin
    )
    sequential = replace(fixed, sizes=look_sizes(spec.seeds, spec.sequential))
    rng, runs, agreements = np.random.default_rng(0), 0, []
    for _ in range(studies):
        scores = {
            name: dict(enumerate(rng.normal(mean, half_width * SD_PER_HALF_WIDTH, spec.seeds)))
            for name, (mean, half_width) in TABLE_1.items()
        }
        early, full = decide(scores, pairs, sequential), decide(scores, pairs, fixed)
        runs += sum(early.seeds.values())
        both = zip(early.comparisons, full.comparisons, strict=True)
        agreements.append(all(ours.verdict == theirs.verdict for ours, theirs in both))
    all_runs = len(TABLE_1) * spec.seeds
    return {
        "runs": runs / studies,
        "baseline_runs": all_runs,
        "share_of_runs": runs / studies / all_runs,
        "same_verdicts": sum(agreements) / studies,
    }


def crossed_test() -> Figures:
    """Every pair of 8 settings, 30 seeds, 10 classes and 1,000 mixed clips, from their counts."""
    rng, names, classes = np.random.default_rng(0), "abcdefgh", tuple("0123456789")
    units = [tuple(map(str, row)) for row in rng.integers(300, size=(1000, 3)).tolist()]
    references = rng.poisson(0.3, (1000, 10))
    counts = {
        run: Counts(classes, hits, references, hits + rng.poisson(0.1, hits.shape))
        for run in itertools.product(names, range(30))
        for hits in [rng.binomial(references, 0.4)]
    }
    scores = {name: {seed: counts[name, seed].macro for seed in range(30)} for name in names}
    protocol = Protocol(metric="", sizes=(30,), covers="seeds and recordings", margin=0.01)

    def left_out(setting: str, seed: int) -> Floats:
        return left_out_scores(counts[setting, seed], units)

    figures = {}
    for label, source in (("cpu_seconds", left_out), ("plain_cpu_seconds", None)):
        start = time.process_time()
        decision = decide(scores, list(itertools.combinations(names, 2)), protocol, source)
        for comparison in decision.comparisons:
            comparison.as_row()
        figures[label] = time.process_time() - start
    return figures
