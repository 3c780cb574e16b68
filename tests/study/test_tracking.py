import socket

import pytest
from mlflow import MlflowClient

from study.errors import StudyError
from study.tracking.store import connect
from tests.support.auditing import cheap_study, mlflow_runs, read_csv
from tests.support.playing import simulate
from tests.support.studies import TWO_SETTINGS, assert_each_run_once, invoke


@pytest.fixture
def report(tmp_path, corpus_folder):
    def report(out=tmp_path, **changes):
        simulate(cheap_study(tmp_path, TWO_SETTINGS), corpus_folder, out, **changes)
        invoke("report", "trial_study", "--out", out)

    return report


def test_seeds_are_nested_under_settings_and_logged_once(report, tmp_path):
    for seeds in (4, 4, 6):
        report(seeds=seeds)
    rows = assert_each_run_once(tmp_path, "trial_study")
    runs = {run.info.run_name: run for run in mlflow_runs(tmp_path, "trial_study")}
    assert len(runs) == 12 + 2 + 1
    seed, parent, client = runs["good seed 5"], runs["good"], connect(tmp_path)
    assert seed.data.tags["mlflow.parentRunId"] == parent.info.run_id
    assert seed.data.params["quality"] == "0.6"
    assert {"code", "data_fingerprint", "hardware"} <= seed.data.tags.keys()
    assert [m.value for m in client.get_metric_history(seed.info.run_id, "curve/loss")] == [1, 0.5]
    mean = sum(float(row["test_event_f1"]) for row in rows[:6]) / 6
    assert parent.data.metrics["test_event_f1_mean"] == pytest.approx(mean)
    assert {"test_event_f1_sd", "test_event_f1_ci_low"} <= parent.data.metrics.keys()
    artifacts = {file.path for file in client.list_artifacts(runs["report"].info.run_id)}
    assert {"comparisons.csv", "report.html", "seeds.png"} <= artifacts


def test_a_deleted_database_is_rebuilt(report, tmp_path):
    report()
    (tmp_path / "mlflow.db").unlink()
    invoke("report", "trial_study", "--out", tmp_path)
    assert (tmp_path / "mlflow.db").exists()
    assert_each_run_once(tmp_path, "trial_study")


def test_a_run_that_was_cut_short_is_replaced(report, tmp_path):
    report()
    seed = next(run for run in mlflow_runs(tmp_path, "trial_study") if "seed" in run.data.params)
    connect(tmp_path).update_run(seed.info.run_id, "RUNNING")
    report()
    assert_each_run_once(tmp_path, "trial_study")


def test_the_users_store_is_honoured(report, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri := f"sqlite:///{tmp_path}/theirs.db")
    report()
    assert MlflowClient(uri).get_experiment_by_name("trial_study")
    assert not (tmp_path / "mlflow.db").exists()


def test_an_unreachable_server_loses_nothing(report, tmp_path, monkeypatch):
    with socket.socket() as closed, monkeypatch.context() as patch:
        closed.bind(("127.0.0.1", 0))
        patch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{closed.getsockname()[1]}")
        patch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
        with pytest.raises(StudyError, match="The results are safe, but MLflow"):
            report()
    assert len(read_csv(tmp_path / "trial_study/runs.csv")) == 8
    report()
    assert_each_run_once(tmp_path, "trial_study")
