from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from study.reporting.answer import answer
from study.reporting.cautions import is_halved
from study.reporting.view import View
from study.statistics.crossed import SharedError
from study.statistics.decision import Protocol, look
from study.statistics.samples import Sample

NOISE = np.array([-0.01, -0.01, 0.0, 0.01, 0.01])
BASE, CLEAR, CLOSE = 0.4 + NOISE, 0.5 + 1.1 * NOISE, 0.405 - NOISE


def said(scores, pairs, view=None, **protocol):
    samples = {name: Sample.of(dict(enumerate(values))) for name, values in scores.items()}
    family = look(samples, pairs, Protocol(metric="f1", **protocol))
    return answer(samples, family, "f1", view or View())


def test_the_lead_what_is_decided_and_what_the_rest_would_take():
    scores = {"base": BASE, "clear": CLEAR, "close": CLOSE}
    lead, decided, rest = said(scores, [("clear", "base"), ("close", "base")], View(control="base"))
    assert lead == (
        "clear leads with a mean f1 of 0.500, ahead of close by 0.095 (a pair that was not "
        "tested) and of base (control) by 0.100 (an established lead)."
    )
    assert decided == "1 of 2 comparisons is decided: clear is better than base."
    # The differences have a mean of 0.005 and an sd of 0.02: (2.8 * 4) ** 2, and 2 more for t.
    assert rest == (
        "1 comparison is inconclusive, which does not mean equal. Settling close against base "
        "would take about 128 seeds in all. Adding seeds afterwards counts as a revision, unless "
        "the study planned it as sequential."
    )


def test_a_lead_that_is_not_decided_is_not_passed_off_as_one():
    scores = {"base": BASE, "close": CLOSE, "poor": BASE - 0.1}
    assert "base by 0.005 (which could be chance)" in said(scores, [("close", "base")])[0]


def test_where_lower_is_better_the_lowest_leads_and_wins():
    scores, view = {"base": BASE, "clear": CLEAR}, View(higher_is_better=False)
    assert said(scores, [("clear", "base")], view, higher_is_better=False) == [
        "base leads with a mean f1 of 0.400 (lower is better), ahead of clear by 0.100.",
        "The comparison is decided: base is better than clear.",
    ]


def test_equivalence_names_its_margin():
    scores = {"base": BASE, "twin": 0.4 + 1.01 * NOISE + 1e-5}
    assert said(scores, [("twin", "base")], margin=0.01)[1] == (
        "The comparison is decided: twin is equivalent to base (within 0.01)."
    )


def test_trials_are_explained_and_labels_stand_out():
    view = View(labels={"base": "PS, weak"}, trials={"trial_5": "gamma=0.99"}, percent=True)
    assert said({"base": BASE, "trial_5": CLEAR}, [("trial_5", "base")], view)[0] == (
        "trial_5 (gamma=0.99) leads with a mean f1 of 50.0 %, ahead of “PS, weak” by 10.0 points."
    )


def test_no_number_of_seeds_is_promised_where_the_test_set_is_the_limit():
    samples = {"base": Sample.of(dict(enumerate(BASE))), "close": Sample.of(dict(enumerate(CLOSE)))}
    [plain] = look(samples, [("close", "base")], Protocol(metric="f1"))
    crossed = replace(plain, covers="seeds and clips", shared_error=SharedError(0.01**2, 100))
    limit = "No number of seeds would settle close against base: the test set is the limit."
    assert answer(samples, [crossed], "f1", View())[1].endswith(f"equal. {limit}")
    both = answer(samples, [crossed, replace(plain, a="other")], "f1", View())[1]
    assert "Settling other against base would take about" in both
    assert both.endswith(limit)


def test_three_seeds_give_no_forecast():
    assert (
        "It takes 4 seeds to estimate how many would settle close against base."
        in said({"base": BASE[1:4], "close": CLOSE[1:4]}, [("close", "base")])[1]
    )


@pytest.mark.parametrize(
    ("a", "b", "words"),
    [
        ([None], [None], "No setting has been scored yet."),
        ([0.0, 0.0], [0.0, 0.0], "a and b tie at a mean f1 of 0.000."),
        ([0.5], [0.4], "The comparison is not testable"),
        ([0.5, None], [0.4, 0.3], "The comparison is incomplete"),
    ],
)
def test_studies_without_a_verdict_say_why(a, b, words):
    assert words in " ".join(said({"a": a, "b": b}, [("a", "b")]))


SEEDS = st.lists(st.none() | st.integers(0, 100).map(lambda x: x / 100), min_size=3, max_size=3)


@given(st.dictionaries(st.sampled_from("abcdefgh"), SEEDS, min_size=1))
def test_an_answer_is_at_most_three_short_paragraphs_and_begins_with_the_best_mean(scores):
    sentences = said(scores, list(combinations(scores, 2)), margin=0.05)
    assert 1 <= len(sentences) <= 3
    assert all(len(text) < 400 and text.endswith(".") for text in sentences)
    means = {n: np.mean(x) for n, xs in scores.items() if (x := [v for v in xs if v is not None])}
    assert not means or means[sentences[0][0]] == max(means.values())


@pytest.mark.parametrize(
    ("one", "other", "halved"),
    [(0.2, 0.06, True), (0.06, 0.2, True), (-0.2, -0.15, False), (0.2, -0.15, True), (0, 0, False)],
)
def test_halving(one, other, halved):
    assert is_halved(one, other) == halved
