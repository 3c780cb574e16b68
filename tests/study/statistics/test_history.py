import itertools
import json
from dataclasses import asdict, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from study.reporting.comparison_tables import comparison_tables
from study.statistics.decision import Protocol, decide
from study.statistics.history import Analysis, Place, placed

EVERY_PAIR = tuple(itertools.combinations("abcd", 2))
FIRST = Analysis("trial", "test_event_f1", "paired", (5,), 0.05, "seeds", None, EVERY_PAIR)


def decided(analysis, earlier, seed=0):
    rng = np.random.default_rng(seed)
    scores = {name: dict(enumerate(rng.normal(mean, 1, 5))) for mean, name in enumerate("abcd")}
    protocol = Protocol(metric="f1", sizes=analysis.sizes, **asdict(placed(analysis, earlier)))
    return decide(scores, analysis.pairs, protocol).comparisons, protocol


def test_names_order_and_storage_change_nothing():
    turned = tuple(pair[::-1] for pair in reversed(EVERY_PAIR))
    stored = Analysis(**json.loads(json.dumps(asdict(FIRST))))
    for same in (replace(FIRST, study="renamed", pairs=turned), stored):
        assert same.key == FIRST.key
        assert placed(same, [FIRST]) == Place("planned", 1, "")


@pytest.mark.parametrize(
    ("change", "attempts"),
    [
        ({"pairs": EVERY_PAIR[:1], "study": "renamed"}, 6),
        ({"pairs": (*EVERY_PAIR, ("a", "e"))}, 1),
        ({"pairs": (("a", "b"), ("a", "e"))}, 3.5),
        ({"metric": "test_tagging_f1"}, 2),
        ({"test": "welch"}, 2),
        ({"sizes": (3,)}, 2),
        ({"covers": "seeds and clips"}, 2),
        ({"alpha": 0.1}, 1),
        ({"margin": 0.01}, 1),
    ],
)
def test_a_change_is_a_revision_and_leaves_the_first_answer_alone(change, attempts):
    revision = replace(FIRST, **change)
    place = placed(revision, [FIRST])
    assert (place.analysis, place.attempts) == ("revised", attempts)
    assert place.came_first.startswith("6 comparisons of test_event_f1 in the study trial (5 seeds")
    history = [FIRST, revision, replace(FIRST, sizes=(9,))]
    assert (placed(FIRST, history), placed(revision, history)) == (Place(), place)


def test_other_runs_do_not_count_even_beside_a_shared_control():
    others = [replace(FIRST, pairs=(("x", "y"),)), replace(FIRST, pairs=(("x", "a"),))]
    assert placed(FIRST, others) == Place()


def test_a_new_pair_of_settings_that_were_shown_is_a_revision():
    against_control = replace(FIRST, pairs=(("a", "d"), ("b", "d")))
    assert placed(replace(FIRST, pairs=(("a", "b"),)), [against_control]).attempts == 3


@given(st.integers(0, 999), st.sets(st.sampled_from(EVERY_PAIR), min_size=1, max_size=5))
def test_narrowing_the_family_never_lowers_a_p(seed, pairs):
    first = {(c.a, c.b): c.p_adjusted for c in decided(FIRST, [], seed)[0]}
    for c in decided(replace(FIRST, pairs=tuple(sorted(pairs))), [FIRST], seed)[0]:
        assert c.p_adjusted >= first[c.a, c.b] * (1 - 1e-12)


def test_the_table_says_what_came_first():
    family, protocol = decided(replace(FIRST, pairs=(("a", "d"),)), [FIRST])
    row, [note] = family[0].as_row(), comparison_tables(family, protocol, "")[0].notes
    assert (row["analysis"], row["p_adjusted"]) == ("revised", pytest.approx(6 * row["p"]))
    assert "First came 6 comparisons" in note
    assert "counts all 6 tests" in note


def test_a_first_release_protocol_keeps_its_correction_for_added_seeds():
    protocol = Protocol(metric="f1", sizes=(5,), attempts=2)
    assert [protocol.penalty(3, 0, differing) for differing in range(3)] == [6, 4, 2]
