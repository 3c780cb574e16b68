import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from sedcore.errors import InputError
from study.api import compare
from study.statistics.spending import nominal_levels
from tests.support.studies import invoke

POSTER = """setting,mean,sd,n
easy_event_custom,40.7,0.6,10
all_event_custom,40.3,0.7,10
easy_event_standard,40.0,0.4,10
easy_event_none,39.5,0.4,10
easy_segment_custom,39.2,0.4,10
easy_none_custom,33.9,0.8,10
"""


@pytest.fixture
def compared(tmp_path):
    def compared(text, *options):
        (tmp_path / "scores.csv").write_text(text)
        return json.loads(invoke("compare", tmp_path / "scores.csv", "--json", *options).stdout)

    return compared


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
    rows = compare({k: list(v) for k, v in scores.items()}, control="d", test=test).to_pylist()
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
    [row] = compare({"a": list(differences), "b": [0.0] * 10}).to_pylist()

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
    tested, _ = compare({"a": [3, 5, 4], "b": [1], "c": [1, 2, 2]}, control="c").to_pylist()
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
    assert compare(scores)["verdict"].to_pylist() == ["worse"]
    assert compare(scores, lower_is_better=True)["verdict"].to_pylist() == ["better"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("setting,seed,score\na,1,.3\nb,1,.2\na,1.0,.4\n", [], "line 4: seed 1 of 'a' is also on"),
        ("setting,seed,score\na,1,.3\nA,2,.2\n", [], "differ only in case"),
        ("setting,seed,score\na,1,.3\na,Mean,.3\n", [], "line 3: this row looks like a summary"),
        ("setting,seed,score\na,1,.3\n", [], "at least two settings"),
        ("setting,seed,score\na,1,high\nb,1,.2\n", [], "line 2: score must be a plain number"),
        (POSTER, ["--test", "paired"], "needs a score for each seed"),
        (POSTER, ["--control", "easy_event_non"], "Did you mean 'easy_event_none'"),
    ],
)
def test_bad_tables_are_refused(compared, text, options, message):
    with pytest.raises(InputError, match=message):
        compared(text, *options)
