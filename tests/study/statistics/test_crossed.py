import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from sedcore.scoring.counts import Counts
from study.reporting.comparison_tables import comparison_tables
from study.statistics.crossed import covers_of, left_out_scores
from study.statistics.decision import Protocol, decide

CLASSES = ("bell", "dog", "rare")


def drawn_runs(rng, clips, seeds):
    references = rng.poisson([1.5, 1, 1.5 / clips], (clips, 3))
    runs = {}
    for name in "ab":
        skill = rng.uniform(size=(clips, 1))
        for seed in range(seeds):
            hits = rng.binomial(references, skill)
            runs[name, seed] = Counts(CLASSES, hits, references, hits + rng.poisson(1, hits.shape))
    return runs


def drawn_units(rng, clips, most):
    """Up to `most` sources a clip, and none in the first."""
    sizes = [0, *rng.integers(0, most + 1, clips - 1)]
    return [tuple(f"source {n}" for n in rng.integers(clips // 2, size=size)) for size in sizes]


def scored_without_each_unit(counts, units):
    names = dict.fromkeys(name for of_clip in units for name in of_clip)
    kept = [[name not in of_clip for of_clip in units] for name in names]
    kept += [np.arange(len(units)) != clip for clip, of_clip in enumerate(units) if not of_clip]
    return np.array([Counts(CLASSES, *(side[k] for side in counts.sides)).macro for k in kept])


def compared(runs, units, sizes, covers="seeds and clips", **protocol):
    scores = {name: {s: c.macro for (n, s), c in runs.items() if n == name} for name in "ab"}
    protocol = Protocol(metric="f1", sizes=sizes, covers=covers, **protocol)
    decision = decide(scores, [("a", "b")], protocol, lambda *r: left_out_scores(runs[r], units))
    return decision.comparisons[0]


@given(st.integers(0, 9999), st.integers(8, 40), st.integers(2, 6), st.integers(0, 3))
def test_the_crossed_test_equals_a_brute_force_jackknife(seed, clips, n, most_sources):
    rng = np.random.default_rng(seed)
    runs, units = drawn_runs(rng, clips, n), drawn_units(rng, clips, most_sources)
    left_out = {run: scored_without_each_unit(counts, units) for run, counts in runs.items()}
    jackknifed = [left_out["a", s] - left_out["b", s] for s in range(n)]
    m = len(jackknifed[0])
    covariances = [
        (m - 1) / m * np.sum((x - x.mean()) * (y - y.mean()))
        for x, y in itertools.combinations(jackknifed, 2)
    ]
    d = np.array([runs["a", s].macro - runs["b", s].macro for s in range(n)])
    v = d.var(ddof=1) / n + max(0, np.mean(covariances))
    df = min(v**2 / ((d.var(ddof=1) / n) ** 2 / (n - 1)), m - 1)
    plain = stats.ttest_1samp(d, 0)
    p = max(plain.pvalue, 2 * stats.t.sf(abs(d.mean()) / v**0.5, df))
    high = max(plain.confidence_interval().high, d.mean() + stats.t.ppf(0.975, df) * v**0.5)

    row = compared(runs, units if most_sources else None, (n,)).as_row()
    expected = {"t": plain.statistic, "df": n - 1, "p": plain.pvalue, "p_crossed": p}
    expected |= {"p_adjusted": p, "ci_high": high, "ci_low": 2 * d.mean() - high}
    assert {name: row[name] for name in expected} == pytest.approx(expected)


def test_a_recording_that_is_in_every_clip_is_no_unit():
    counts = drawn_runs(np.random.default_rng(0), 6, 1)["a", 0]
    assert left_out_scores(counts, [("hum",)] * 6) == pytest.approx(left_out_scores(counts, None))
    assert covers_of([("hum",)] * 6) == covers_of([(), ()]) == covers_of(None) == "seeds and clips"
    assert covers_of([("one",), ("one",), ()]) == "seeds and recordings"
    assert covers_of([(), ()], are_recordings=True) == "seeds and recordings"


@pytest.fixture
def lucky():
    """In every seed a finds 22 of 40 events, and b the other 18."""
    rng, references = np.random.default_rng(0), np.ones((40, 1), int)
    found = {"a": np.arange(40)[:, None] < 22, "b": np.arange(40)[:, None] >= 22}
    return {
        (name, seed): Counts(("dog",), hits, references, hits + rng.poisson(0.1, hits.shape))
        for name in "ab"
        for seed, hits in enumerate([found[name].astype(int)] * 30)
    }


def test_luck_with_the_clips_wins_over_seeds_alone_but_gets_no_verdict(lucky):
    plain, crossed = compared(lucky, None, (30,), "seeds"), compared(lucky, None, (30,))
    assert (plain.verdict, crossed.verdict) == ("better", "inconclusive")
    assert plain.p_adjusted == crossed.result.p < 1e-6
    assert plain.p_crossed == crossed.p_adjusted > 0.4
    assert compared(lucky, None, (10, 20, 30)).verdict == "inconclusive"


def test_the_tables_say_when_the_test_set_is_the_limit(lucky):
    comparison = compared(lucky, None, (30,))
    assert (comparison.seeds_needed, comparison.limited_by) == (None, "test set")
    verdicts, needs, _ = comparison_tables([comparison], Protocol(metric="f1"), "")
    assert "between seeds and between test clips" in verdicts.caption
    assert "the test set is the limit" in needs.body[0][-1]


def test_equivalence_on_these_clips_alone_is_no_equivalence(lucky):
    swapped = lucky | {("a", s): lucky["b", s] for s in range(30)}
    mirrored = {
        ("b", s): Counts(("dog",), *(side[::-1] for side in lucky["b", (s + 1) % 30].sides))
        for s in range(30)
    }
    runs = swapped | mirrored
    assert compared(runs, None, (30,), "seeds", margin=0.05).verdict == "equivalent"
    assert compared(runs, None, (30,), margin=0.05).verdict == "inconclusive"


def test_counts_are_read_once_and_only_for_tested_runs():
    asked = []

    def left_out(setting, seed):
        asked.append((setting, seed))
        return np.zeros(50)

    scores = {"a": {0: 0.1, 1: 0.3, 2: 0.2, 3: 0.1}, "b": dict.fromkeys(range(4), 0.2), "c": {}}
    decide(scores, [("a", "b")], Protocol(metric="", sizes=(2, 4)), left_out)
    assert sorted(asked) == list(itertools.product("ab", range(4)))


def test_without_counts_the_comparison_says_that_it_covers_seeds():
    scores = {"a": {0: 0.1, 1: 0.3}, "b": {0: 0.2, 1: 0.2}}
    protocol = Protocol(metric="", sizes=(2,), covers="seeds and clips")
    [comparison] = decide(scores, [("a", "b")], protocol).comparisons
    assert (comparison.covers, comparison.p_crossed) == ("seeds", None)
    assert "p covers seeds only" in comparison.note
