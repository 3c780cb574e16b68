"""What `--dry-run` counts, against what the study then does."""

import pytest

from study.execution.estimate import SECONDS_BETWEEN_JOBS, START_UP_SECONDS, wall_seconds
from study.execution.workload import Workload
from tests.support.auditing import cheap_study
from tests.support.playing import open_study, simulate
from tests.support.studies import SEARCH, TWO_SETTINGS
from trainables.timing import Seconds

RUNGS = SEARCH | {"config": {"epochs": 100}}
RUNGS["search"] = SEARCH["search"] | {"trials": 12, "startup_trials": 8, "rungs": [3, 6, 12]}


@pytest.fixture
def foresee(tmp_path, corpus_folder):
    def foresee(study, data=corpus_folder, **changes):
        path = cheap_study(tmp_path, study) if isinstance(study, dict) else study
        queue, _ = open_study(path, data, tmp_path / "out", **changes)
        return Workload(queue.plan, queue.planner)

    return foresee


def totals(work):
    """Jobs, whole trainings and head starts."""
    parts = [(part.jobs, part.jobs * part.share, part.head_starts) for part in work]
    return tuple(map(sum, zip(*parts, strict=True)))


def hours(work, slots):
    """If a training takes an hour, and nothing else takes any time."""
    costs = {part.setting.name: Seconds(3600, -SECONDS_BETWEEN_JOBS) for part in work}
    return (wall_seconds(work, costs, slots) - START_UP_SECONDS) / 3600


@pytest.mark.parametrize("stop_after", [0, 5, 9, 13, 16])
def test_the_legs_of_a_search_are_those_that_it_trains(play, foresee, stop_after):
    play(RUNGS, stop_after=stop_after)
    foreseen, jobs = foresee(RUNGS).most, play(RUNGS).jobs
    starts = {3: 0, 6: 3, 12: 6, None: 12}
    epochs = sum((job.until or 100) - starts[job.until] * bool(job.checkpoint) for job in jobs)
    assert totals(foreseen) == (len(jobs), pytest.approx(epochs / 100), 0)


def test_a_search_that_has_run_out_of_values_foresees_no_more(play, foresee):
    study = SEARCH | {"search": {"space": {"quality": [0.2, 0.4, 0.6]}, "trials": 20, "confirm": 1}}
    assert totals(foresee(study).most)[0] == len(play(study).jobs) == 9


def test_the_order_of_a_dimensions_choices_changes_no_estimate(foresee):
    def trainings(epochs):
        search = {"space": {"epochs": epochs}, "trials": 2, "confirm": 1, "rungs": [6]}
        return totals(foresee(SEARCH | {"search": search}).most)[1]

    assert trainings([30, 2]) == trainings([2, 30]) == pytest.approx(1 + 6 / 30 + 24 / 30 + 6)


def test_rounds_wait_for_each_other_however_many_runs_fit(foresee):
    work = foresee(SEARCH, search__trials=8).most  # rounds of 4, 2 and 2, then 2 × 3 seeds
    assert hours(work, slots=1) == pytest.approx(14)
    assert hours(work, slots=100) == pytest.approx(4)


def test_students_wait_for_their_teachers(foresee):
    assert hours(foresee("distill_ablation").most, slots=1000) == pytest.approx(2)


def test_a_sequential_study_takes_from_one_look_to_all(foresee):
    work = foresee(TWO_SETTINGS, seeds=12, sequential=4)
    assert (totals(work.least), totals(work.most)) == ((8, 8, 0), (24, 24, 0))
    assert hours(work.most, slots=100) == pytest.approx(3)


def test_a_search_that_is_scored_again_may_train_nothing(play, foresee):
    play(SEARCH, search__trials=8)
    work = foresee(SEARCH, search__trials=8, extra_metrics=["psds1"])
    assert totals(work.least) == (14, 0, 0)
    assert totals(work.most) == (14, 7, 0)


def test_a_head_start_counts_once_for_each_seed_and_not_when_it_is_stored(
    tmp_path, corpus_folder, foresee
):
    assert totals(foresee("gl_gamma").most) == (28, 28, 6)
    simulate("gl_gamma", corpus_folder, tmp_path / "out")
    assert totals(foresee("gl_gamma", epochs=50).most) == (28, 28, 0)
