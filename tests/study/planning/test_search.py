from dataclasses import replace
from functools import partial

import pytest

from study.ledger.names import Column
from tests.support.playing import made_up_score, made_up_work
from tests.support.studies import SEARCH
from trainables.messages import Outcome, Report


def chosen(results):
    trials = {name: runs[0].slot.values for name, runs in results.settings("search").items()}
    return trials, list(results.settings())


def test_more_trials_are_distinct_and_the_confirmation_follows_the_new_best(play):
    content = SEARCH | {"search": SEARCH["search"] | {"sampler_seed": 2}}  # leaves room above
    before, _ = chosen(play(content).results)
    results, trained = play(content, search__trials=8)
    trials, [finalist, _] = chosen(results)
    assert len({values["quality"] for values in trials.values()}) == 8
    assert trials.items() >= before.items()
    assert not {setting for setting, _ in trained} & {*before, "control"}
    scores = {
        n: r[0].score(Column("validation", "tuned_event_f1"))
        for n, r in results.settings("search").items()
    }
    assert finalist == max(scores, key=scores.get) not in before


@pytest.mark.parametrize("order", [1, 2, 3])
def test_neither_restarts_nor_the_order_of_endings_change_what_is_chosen(play, order):
    undisturbed, trained = play(SEARCH, out="calm", search__trials=9)
    in_pieces = []
    while len(in_pieces) < len(trained):
        results, piece = play(SEARCH, order=order, stop_after=order, search__trials=9)
        in_pieces += piece
    assert chosen(results) == chosen(undisturbed)
    assert sorted(in_pieces) == sorted(trained)


def test_confirmation_seeds_are_shared_and_fresh(play):
    results, _ = play(SEARCH)
    searched = {run.slot.seed for runs in results.settings("search").values() for run in runs}
    finalist, control = ({run.slot.seed for run in runs} for runs in results.settings().values())
    assert finalist == control
    assert not finalist & searched


def test_test_scores_change_no_choice(play):
    def upended_score(planned, split, metric):
        score = made_up_score(planned, split, metric)
        return 1 - score if split == "test" else score

    honest, _ = play(SEARCH, out="honest", search__trials=8)
    upended, _ = play(SEARCH, search__trials=8, work=partial(made_up_work, score=upended_score))
    assert chosen(upended) == chosen(honest)
    assert upended.best.slot == honest.best.slot
    assert upended.comparisons[0].verdict != honest.comparisons[0].verdict


def test_a_conditional_field_exists_under_its_choice_alone(play):
    space = {"kind": ["a", "b"], "width": {"low": 1, "high": 50, "when": {"kind": "b"}}}
    space["quality"] = {"low": 0.001, "high": 0.01, "log": True, "one_minus": True}
    trials, _ = chosen(play(SEARCH | {"search": {"space": space, "trials": 12}}).results)
    assert {(v["kind"], type(v.get("width"))) for v in trials.values()} == {
        ("a", type(None)),
        ("b", int),
    }
    assert all(0.99 <= values["quality"] <= 0.999 for values in trials.values())


def test_a_small_space_is_used_up_and_not_repeated(play):
    results, _ = play(SEARCH | {"search": {"space": {"kind": ["a", "b"]}, "trials": 5}})
    assert sorted(values["kind"] for values in chosen(results)[0].values()) == ["a", "b"]
    assert results.missing == 0


def test_a_search_skips_combinations_that_break_a_rule(play):
    space = {"features.hop_ms": [40, 100], "features.window_ms": [90, 128]}
    trials, _ = chosen(play(SEARCH | {"search": {"space": space, "trials": 4}}).results)
    assert sorted(tuple(v.values()) for v in trials.values()) == [(40, 90), (40, 128), (100, 128)]


TWO_FIELDS = {"space": {"quality": {"low": 0.1, "high": 0.9}, "width": {"low": 1, "high": 99}}}


@pytest.mark.parametrize("fixed_first", [True, False])
def test_a_field_that_is_set_makes_another_search(play, fixed_first):
    content = SEARCH | {"search": TWO_FIELDS | {"trials": 3}}
    calls = [{"quality": 0.9}, {}] if fixed_first else [{}, {"quality": 0.9}]
    for changes in calls:
        runs = [run for run in play(content, **changes).results.runs if run.slot.stage == "search"]
        qualities = {run.record.config["quality"] for run in runs}
        assert qualities == {0.9} if changes else len(qualities) == 3


def test_a_new_metric_keeps_the_finalists_unless_the_search_is_told(play):
    def contrary(planned, split, metric):
        score = made_up_score(planned, split, metric)
        return 1 - score if metric == "segment_f1" else score

    work = partial(made_up_work, score=contrary)
    first = play(SEARCH, work=work).results
    kept = play(SEARCH, work=work, metric="segment_f1")
    assert (chosen(kept.results), kept.trained, kept.scored) == (chosen(first), [], [])
    assert any("stays ranked by tuned_event_f1" in line for line in kept.said)
    anew = play(SEARCH, work=work, metric="segment_f1", search__metric="segment_f1").results
    assert chosen(anew)[1] != chosen(first)[1]


def breaking_above(limit, how):
    def work(planned, job):
        if planned.setting.config.quality <= limit:
            return made_up_work(planned, job)
        if how == "raises":
            raise RuntimeError("out of memory")
        return [Report(outcome=Outcome(status="diverged", error="NaN"))]

    return work


def test_a_trial_that_always_fails_does_not_block_its_search(play):
    work = breaking_above(0.5, "raises")
    results, _ = play(SEARCH, work=work, search__trials=8)
    failed = [run for run in results.runs if run.status == "failed"]
    assert failed
    assert all(run.slot.given_up for run in failed)
    assert (results.missing, results.comparisons[0].sample_a.n) == (0, 3)
    assert play(SEARCH, work=work, search__trials=8).trained == []


def test_a_search_in_which_nothing_works_gives_nothing_up(play):
    results, _ = play(SEARCH, work=breaking_above(0, "raises"))
    assert not any(run.slot.given_up for run in results.runs)
    assert {run.status for run in play(SEARCH).results.runs} == {"finished"}


def test_the_sampler_leaves_a_region_that_diverges(play):
    results, _ = play(SEARCH, work=breaking_above(0.6, "diverges"), search__trials=28)
    sampled = [run.status for run in results.runs if run.slot.stage == "search"][4:]
    assert sampled.count("diverged") < len(sampled) * 3 / 8  # the region's share of the space


RUNGS = SEARCH | {"config": {"epochs": 9}}
RUNGS["search"] = SEARCH["search"] | {"trials": 9, "startup_trials": 9, "rungs": [1, 3]}


def test_only_the_better_third_passes_a_rung_and_goes_on_from_its_checkpoint(play):
    played = play(RUNGS)
    searching = [job for job in played.jobs if job.seed >= 100_000]
    assert [(job.until, bool(job.checkpoint)) for job in searching] == [
        *[(1, False)] * 9,
        *[(3, True)] * 3,
        (None, True),
    ]
    rows = [row for row in played.results.run_rows() if row["stage"] == "search"]
    *stopped, whole = sorted(rows, key=lambda row: row["quality"])
    assert {(row["status"], row["test_event_f1"]) for row in stopped} == {("stopped", None)}
    assert whole["status"] == "finished"
    assert chosen(played.results)[1] == [whole["setting"], "control"]
    assert play(RUNGS).trained == []


@pytest.mark.parametrize("order", [1, 2])
def test_rungs_choose_the_same_whichever_run_ends_first(play, order):
    calm = play(RUNGS, out="calm", search__trials=13)
    for _ in range(6):
        results, _ = play(RUNGS, order=order, stop_after=5, search__trials=13)
    assert results.run_rows() == calm.results.run_rows()


def test_a_trial_that_cannot_be_scored_does_not_block_its_search(play):
    def work(planned, job):
        unscorable = planned.slot.stage == "search" and planned.setting.config.quality > 0.5
        if unscorable and planned.work == "score":
            raise RuntimeError("out of memory")
        return made_up_work(planned, replace(job, splits=()) if unscorable else job)

    results, _ = play(SEARCH, work=work, search__trials=8)
    assert any(run.slot.given_up for run in results.runs)
    assert results.missing == 0


def test_lost_evaluations_do_not_make_it_another_study(play):
    for evaluation in play(SEARCH).results.ledger.folder.glob("evaluations/*"):
        evaluation.unlink()
    assert play(SEARCH).results.ledger.studies() == ["trial_study"]
