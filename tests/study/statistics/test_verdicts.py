import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from sedcore.errors import InputError
from study.statistics.decision import Protocol, decide
from study.statistics.outside import compare_results
from study.statistics.spending import nominal_levels

POSTER = """setting,mean,sd,n
easy_event_custom,40.7,0.6,10
all_event_custom,40.3,0.7,10
easy_event_standard,40.0,0.4,10
easy_event_none,39.5,0.4,10
easy_segment_custom,39.2,0.4,10
easy_none_custom,33.9,0.8,10
"""


def compare(scores, **options):
    return [comparison.as_row() for comparison in compare_results(scores, **options).comparisons]


def per_seed(**scores):
    rows = (f"{name},{seed},{x}\n" for name in scores for seed, x in scores[name].items())
    return "setting,seed,score\n" + "".join(rows)


def test_the_posters_t_values(compared):
    rows = {(row["a"], row["b"]): row for row in compared(POSTER, "--test", "student")}
    expected = {
        ("easy_event_custom", "all_event_custom"): 1.372,
        ("easy_event_custom", "easy_event_standard"): 3.070,
        ("easy_event_custom", "easy_event_none"): 5.262,
        ("easy_event_standard", "easy_event_none"): 2.795,
        ("easy_event_custom", "easy_segment_custom"): 6.578,
        ("easy_segment_custom", "easy_none_custom"): 18.738,
    }
    assert {pair: round(rows[pair]["t"], 3) for pair in expected} == expected
    assert {row["df"] for row in rows.values()} == {18}


@pytest.mark.parametrize("test", ["paired", "welch", "student"])
@given(seed=st.integers(0, 999), n=st.integers(2, 12))
def test_rows_equal_scipys_with_holms_correction(test, seed, n):
    rng = np.random.default_rng(seed)
    scores = {name: rng.normal(rng.uniform(0, 3), rng.uniform(0.5, 2), n) for name in "abcd"}
    rows = compare({k: list(v) for k, v in scores.items()}, control="d", test=test)
    for row in rows:
        sides = scores[row["a"]], scores["d"]
        result = (
            stats.ttest_rel(*sides)
            if test == "paired"
            else stats.ttest_ind(*sides, equal_var=test == "student")
        )
        ours = [row[name] for name in ("t", "p", "df", "ci_low", "ci_high")]
        assert ours == pytest.approx([*result, result.df, *result.confidence_interval()])
    rows.sort(key=lambda row: row["p"])
    holm = np.minimum(np.maximum.accumulate([row["p"] for row in rows] * np.array([3, 2, 1])), 1)
    assert [row["p_adjusted"] for row in rows] == pytest.approx(holm)
    for row in rows:
        decided = "better" if row["difference"] > 0 else "worse"
        assert row["verdict"] == (decided if row["p_adjusted"] <= 0.05 else "inconclusive")


def test_spending_gives_the_known_levels():
    assert nominal_levels(0.05, (10, 20, 30)) == pytest.approx([0.00021, 0.0120, 0.0463], rel=0.02)
    assert nominal_levels(0.025, (10, 20, 30)) == pytest.approx([3.0e-5, 0.0044, 0.024], rel=0.03)


def test_the_detectable_difference_and_the_seeds_needed_have_80_percent_power():
    differences = np.array([0.3, -0.5, 1.2, 0.9, -0.7, 0.4, 1.5, -0.6, 0.2, 0.8])
    [row] = compare({"a": list(differences), "b": [0.0] * 10})

    def power(difference, n):
        shift = difference / differences.std(ddof=1) * n**0.5
        return stats.nct.sf(stats.t.ppf(0.975, n - 1), n - 1, shift)

    assert row["verdict"] == "inconclusive"
    assert power(row["detectable_difference"], 10) == pytest.approx(0.8, abs=0.02)
    assert power(row["difference"], row["seeds_needed"]) == pytest.approx(0.8, abs=0.02)


@pytest.mark.parametrize(
    ("a", "b", "verdict", "note"),
    [
        ([0.3], [0.2], "not testable", "at least 2 seeds"),
        ([0.3, 0.4, 0.5], [0.2, 0.3, 0.4], "not testable", "the same for every seed"),
        ([0, 0, 0], [0, 0, 0], "not testable", "the same for every seed"),
        ([0.3, 0.3], [0.2, 0.2, 0.2], "not testable", "do not vary"),
        ([0.3, "NaN", 0.5], [0.2, 0.1, 0.4], "incomplete", "a 2/3"),
        ([0.3, 0.4, 0.6], [0.2, "failed", ""], "incomplete", "b 1/3"),
    ],
)
def test_no_p_is_invented(compared, a, b, verdict, note):
    [row] = compared(per_seed(a=dict(enumerate(a)), b=dict(enumerate(b))))
    assert (row["verdict"], row["t"], row["p"], row["p_adjusted"]) == (verdict, None, None, None)
    assert note in row["note"]


def test_an_untestable_comparison_still_counts_in_the_family():
    tested, _ = compare({"a": [3, 5, 4], "b": [1], "c": [1, 2, 2]}, control="c")
    assert tested["p_adjusted"] == pytest.approx(2 * tested["p"])


def test_unequal_seed_sets_get_welchs_test_and_never_a_paired_one(compared):
    text = per_seed(a={0: 0.3, 1: 0.4, 2: 0.6}, b={1: 0.1, 2: 0.3, 3: 0.2})
    [chosen], [forced] = compared(text), compared(text, "--test", "paired")
    assert (chosen["test"], chosen["note"]) == (
        "welch",
        "the seeds differ, so Welch's test is used",
    )
    assert (forced["verdict"], forced["p"]) == ("not testable", None)


def test_seeds_are_paired_by_name_and_not_by_row(compared):
    a, b = {0: 0.3, 1: 0.5, 2: 0.9}, {0: 0.2, 1: 0.3, 2: 0.8}
    assert compared(per_seed(a=a, b=dict(reversed(b.items())))) == compared(per_seed(a=a, b=b))


def test_lower_can_be_better():
    scores = {"a": [1.0, 1.1, 0.9], "b": [5.0, 5.3, 5.1]}
    assert compare(scores)[0]["verdict"] == "worse"
    assert compare(scores, lower_is_better=True)[0]["verdict"] == "better"


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("setting,seed,score\na,1,.3\nb,1,.2\na,1.0,.4\n", [], "line 4: seed 1 of 'a' is also on"),
        ("setting,seed,score\na,1,.3\nA,2,.2\n", [], "differ only in case"),
        ("setting,seed,score\na,1,.3\nTotal,2,.3\n", [], "line 3: this row looks like a summary"),
        ("setting,seed,score\na,1,.3\n", [], "at least two settings"),
        ("setting,seed,score\na,1,high\nb,1,.2\n", [], "line 2: score must be a plain number"),
        (POSTER, ["--margin", "0"], "margin must be above 0"),
        (POSTER, ["--test", "paired"], "needs a score for each seed"),
        (POSTER, ["--control", "easy_event_non"], "Did you mean 'easy_event_none'"),
    ],
)
def test_bad_tables_are_refused(compared, text, options, message):
    with pytest.raises(InputError, match=message):
        compared(text, *options)


@given(seed=st.integers(0, 999), margin=st.floats(0.1, 3))
def test_equivalence_is_scipys_two_one_sided_tests_at_holms_level(seed, margin):
    rng = np.random.default_rng(seed)
    scores = {name: rng.normal(mean, 1, 12) for name, mean in {"a": 0, "b": 1, "c": 0}.items()}
    rows = compare(scores, control="c", margin=margin)
    still_open = [row for row in rows if row["p_adjusted"] > 0.05]
    for row in still_open:
        differences = scores[row["a"]] - scores["c"]
        p = len(still_open) * max(
            stats.ttest_1samp(differences, -margin, alternative="greater").pvalue,
            stats.ttest_1samp(differences, margin, alternative="less").pvalue,
        )
        assert row["p_equivalent"] == pytest.approx(min(1, p))
        assert row["verdict"] == ("equivalent" if p <= 0.05 else "inconclusive")
    assert [row["p_adjusted"] for row in rows] == [
        row["p_adjusted"] for row in compare(scores, control="c")
    ]


def test_a_clear_difference_inside_the_margin_is_still_better():
    [row] = compare({"a": [1.0, 1.1, 0.9], "b": [0, 0, 0]}, margin=5)
    assert (row["verdict"], row["p_equivalent"]) == ("better", None)


def test_equivalent_settings_stop_and_the_others_go_on():
    wobble = np.resize([1.0, -1.0], 30)
    sides = {"twin": 0.001 * wobble, "noisy": 0.1 * wobble, "control": 0 * wobble}
    scores = {name: dict(enumerate(0.3 + side)) for name, side in sides.items()}
    protocol = Protocol(metric="", sizes=(10, 20, 30), margin=0.01)
    decision = decide(scores, [("twin", "control"), ("noisy", "control")], protocol)
    assert [c.verdict for c in decision.comparisons] == ["equivalent", "inconclusive"]
    assert decision.seeds == {"twin": 10, "noisy": 30, "control": 30}
    assert decision.comparisons[1].level == pytest.approx(nominal_levels(0.025, (10, 20, 30))[2])


def test_the_seeds_needed_for_equivalence_have_80_percent_power():
    differences = np.resize([0.02, -0.02], 6)
    [row] = compare({"a": differences, "b": [0.0] * 6}, margin=0.01)
    n = row["seeds_needed"]
    drawn = np.random.default_rng(0).normal(0, differences.std(ddof=1), (4000, n))
    reach = abs(drawn.mean(axis=1)) + stats.t.ppf(0.95, n - 1) * stats.sem(drawn, axis=1)
    assert np.mean(reach <= 0.01) == pytest.approx(0.8, abs=0.03)


def test_reading_a_protocol_imports_no_scipy():
    code = "import sys, study.statistics.decision; sys.exit('scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
