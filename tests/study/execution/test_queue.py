"""Two studies in one folder, and what `status` shows of a study at work."""

import time

import pytest

from study.execution.dispatch import Dispatcher
from study.execution.live import LiveStates
from study.execution.queue import RunQueue
from study.ledger.results import Results
from tests.support.auditing import cheap_study
from tests.support.playing import do, made_up_work, open_study
from tests.support.studies import TWO_SETTINGS, invoke
from trainables.messages import Outcome, Report


@pytest.fixture
def begin(tmp_path, corpus_folder):
    def begin(content, name="trial_study"):
        return open_study(cheap_study(tmp_path, content, name), corpus_folder, tmp_path / "out")

    return begin


def finish(queue, played, planned):
    dispatcher = Dispatcher(queue.ledger, queue.planner.data, 60, lambda corpus, encoder: corpus)
    do(queue, played, planned, dispatcher.job(planned, queue.plan, 1), made_up_work)


def test_two_studies_at_once_train_a_common_run_once(begin):
    other = TWO_SETTINGS | {"settings": {"same": {"quality": 0.6}, "new": {"quality": 0.7}}}
    studies = [begin(TWO_SETTINGS), begin(other, "other")]
    while any(queue.waiting for queue, _ in studies):
        taken = [(queue, played, queue.take()) for queue, played in studies]
        for queue, played, planned in taken:
            if planned:
                finish(queue, played, planned)
    assert sum(len(played.trained) for _, played in studies) == 12
    for queue, _ in studies:
        queue.conclude()
        assert Results.of(queue.ledger, queue.plan.manifest).missing == 0


def test_work_in_the_hands_of_a_study_that_ends_goes_to_the_other(begin):
    content = {"settings": {"one": {}}, "seeds": 1}
    (first, _), (second, _) = begin(content), begin(content, "other")
    assert (bool(first.take()), second.take(), second.waiting) == (True, None, 1)
    first.claims.release_all()
    assert second.take().slot.setting == "one"


def test_a_failure_that_cannot_pass_is_not_tried_again(begin):
    queue, played = begin({"settings": {"one": {}}, "seeds": 1})
    queue.report(queue.take(), Report(outcome=Outcome(status="failed", error="No scores.")))
    assert (queue.waiting, played.said[-1]) == (0, "one, seed 0, failed. Giving up. No scores.")


def test_an_error_that_every_run_has_is_tried_again_for_one_run_only(begin):
    queue, played = begin({"settings": {"one": {}}, "seeds": 4})
    while queue.waiting:
        queue.crashed(queue.take(), "AttributeError: alpah")
    assert sum("Trying again" in line for line in played.said) == 2


def test_status_shows_each_runs_state_epoch_and_score_and_who_has_gone_silent(begin, monkeypatch):
    idle, played = begin(TWO_SETTINGS | {"seeds": 2, "config": {"epochs": 9}})
    ledger = idle.ledger
    queue = RunQueue(idle.planner, idle.plan, [LiveStates(ledger, "trial_study")])
    finish(queue, played, queue.take())
    hung, lively = queue.take(), queue.take()
    clock = [time.time()]
    monkeypatch.setattr(time, "time", lambda: clock[0])
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    for epoch in range(1, 9):
        clock[0] += 10
        for planned in [lively, hung][: 1 + (epoch <= 2)]:
            point = {"epoch": epoch, "loss": 1.0, "val_event_f1": epoch / 10}
            queue.report(planned, Report(curve=[point], host="node7 (10.0.0.7)"))
    queue.tick()
    monkeypatch.undo()
    monkeypatch.setattr(time, "time", lambda: clock[0])

    with ledger.locked("trial_study"):
        first, _, *rows = invoke("status", "trial_study", "--out", ledger.out).stdout.splitlines()
    assert first == "trial_study is running: 1 finished, 1 silent, 1 training, 1 waiting."
    assert rows[1].split()[1:8] == ["good", "1", "silent", "2/9", "0.200", "val_event_f1", "node7"]
    assert rows[1].endswith("no sign of life for 60 s.")
    assert rows[2].split()[3:6] == ["training", "8/9", "0.800"]
    assert "test_" not in "".join(rows)

    after = invoke("status", "trial_study", "--out", ledger.out).stdout
    assert after.startswith("trial_study is not running: 1 finished, 3 missing.")
