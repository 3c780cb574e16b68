import json
import shutil
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mlflow import MlflowClient
from mlflow.utils.validation import _validate_metric_name

from sedcore.files import digest
from study.errors import StudyError
from study.execution.dispatch import Dispatcher
from study.execution.queue import RunQueue
from study.ledger.names import Column
from study.ledger.results import Results
from study.ledger.store import Ledger
from study.tracking.catching_up import up_to_date_experiments
from study.tracking.experiment import VIEW, described
from study.tracking.mirror import Mirror
from study.tracking.names import class_name, field_name
from study.tracking.store import connect
from tests.support.auditing import cheap_study, mlflow_runs, read_csv
from tests.support.playing import made_up_work, open_study, simulate
from tests.support.studies import SEARCH, TWO_SETTINGS, assert_each_run_once, invoke
from tests.support.tracking import DESCRIPTION, STUDY, artifacts, by_name, mirror

SMALL = TWO_SETTINGS | {"seeds": 2}
NAMES = {"good", "poor", "report", *(f"{s} seed {n}" for s in ("good", "poor") for n in (0, 1))}


@pytest.fixture(scope="module")
def original(tmp_path_factory, corpus_folder):
    folder = tmp_path_factory.mktemp("tracked")
    simulate(cheap_study(folder, SMALL), corpus_folder, folder / "out")
    mirror(folder / "out")
    return folder / "out"


@pytest.fixture
def out(original, tmp_path):
    """A copy of a small study's results, at a path that needs quoting."""
    return shutil.copytree(original, tmp_path / "résultats 100% #1")


@pytest.fixture
def play(out, tmp_path, corpus_folder):
    def play(content=SMALL, **changes):
        played = simulate(cheap_study(tmp_path, content), corpus_folder, out, **changes)
        mirror(out)
        return played.results

    return play


def ids(out):
    return {name: run.info.run_id for name, run in by_name(out).items()}


def sql(out, script):
    with closing(sqlite3.connect(out / "mlflow.db")) as database:
        database.executescript(script)


def test_a_setting_sums_up_the_seeds_under_it(play, out):
    before, results = ids(out), play(seeds=4)
    runs, client = by_name(out), connect(out)
    assert len(runs) == 8 + 2 + 1
    assert before.items() <= ids(out).items()
    seed, setting = runs["good seed 3"], runs["good"]
    assert seed.data.tags["mlflow.parentRunId"] == setting.info.run_id
    assert seed.data.params["quality"] == setting.data.params["quality"] == "0.6"
    assert {"code", "data_fingerprint"} <= seed.data.tags.keys()
    assert [m.value for m in client.get_metric_history(seed.info.run_id, "curve/loss")] == [1, 0.5]
    scores = [run.score(Column("test", "event_f1")) for run in results.settings()["good"]]
    assert setting.data.metrics["test_event_f1_mean"] == pytest.approx(sum(scores) / 4)
    assert setting.data.metrics["seeds"] == 4
    assert {"test_event_f1_sd", "test_event_f1_ci_low"} <= setting.data.metrics.keys()
    assert setting.info.end_time - setting.info.start_time == 4000  # each seed took a second
    colours = {(name[:4], run.data.tags.get("mlflow.runColor")) for name, run in runs.items()}
    assert len(colours) == len({colour for _, colour in colours}) == 3


def test_report_hands_over_its_files_and_its_answer(out):
    invoke("report", STUDY, "--out", out)
    assert_each_run_once(out, STUDY)
    assert {"comparisons.csv", "report.html"} <= {f.name for f in artifacts(by_name(out)["report"])}


def test_trials_stay_out_of_the_settings_groups_and_columns(play, out):
    play(SEARCH)
    runs = mlflow_runs(out, STUDY)
    trials = [run.data for run in runs if run.data.tags["part"] == "search"]
    confirmed = [run.data for run in runs if run.data.tags["part"] == "results"]
    assert trials
    assert not {t.tags["setting"] for t in trials} & {c.tags.get("setting") for c in confirmed}
    shared = {m for t in trials for m in t.metrics} & {m for c in confirmed for m in c.metrics}
    assert not [name for name in shared if "f1" in name and not name.startswith("curve/")]


def test_a_trial_that_goes_on_from_a_rung_takes_its_own_place(play, out):
    search = SEARCH["search"] | {"trials": 3, "round_size": 3, "seeds": 1, "rungs": [1]}
    study = SEARCH | {"search": search | {"startup_trials": 3}, "seeds": 2}
    play(study, stop_after=2)
    play(study)
    runs = [run for run in mlflow_runs(out, STUDY) if run.data.tags.get("stage") == "search"]
    assert {run.data.tags["part"] for run in runs} == {"search"}
    states = sorted((run.info.status, "(stopped)" in run.info.run_name) for run in runs)
    assert states == [("FINISHED", False)] * 2 + [("KILLED", True)] * 4


def test_a_setting_none_of_whose_seeds_finished_has_failed(play, out):
    study = SMALL | {"settings": {"good": {}, "poor": {"diverging_seed": 0}}}
    play(study, seeds=1)
    assert [by_name(out)[name].info.status for name in ("good", "poor")] == ["FINISHED", "FAILED"]
    play(study, seeds=2)
    assert by_name(out)["poor"].info.status == "FINISHED"


def test_outdated_runs_are_marked_and_come_back_with_their_notes(play, out):
    before = ids(out)
    for name in ("good", "poor seed 0", "report"):
        text = by_name(out)[name].data.tags[DESCRIPTION]
        connect(out).set_tag(before[name], DESCRIPTION, f"{text}\nAsk about this.")
    connect(out).set_tag(before["good"], "favourite", "yes")
    play({"settings": {"good": {"quality": 0.7}, "fair": {"quality": 0.5}}, "seeds": 2})
    runs = by_name(out)
    old = runs["good seed 0 (outdated)"].data
    assert (old.tags["setting"], old.params["quality"]) == ("good (outdated)", "0.6")
    assert old.tags["mlflow.parentRunId"] == runs["outdated"].info.run_id
    assert runs["poor (outdated)"].data.tags["part"] == "outdated"
    assert runs["good"].data.params["quality"] == "0.7"
    assert runs["good"].data.tags["favourite"] == "yes"

    play()
    mirror(out, answer="Good still leads.")
    runs = by_name(out)
    assert {name for name, run in runs.items() if run.data.tags["part"] == "results"} == NAMES
    assert runs["poor seed 0"].info.run_id == before["poor seed 0"]
    assert "mlflow.parentRunId" not in runs["poor"].data.tags
    assert runs["report"].data.tags[DESCRIPTION] == "Good still leads.\n\nAsk about this."
    for name in ("good", "poor seed 0"):
        assert runs[name].data.tags[DESCRIPTION].endswith("Ask about this.")
    assert Mirror(Ledger(out), STUDY).is_complete(Results.load(Ledger(out), STUDY))


def test_new_scores_of_a_training_reach_its_run(play, out):
    before = ids(out)
    results = play(metric="psds1")
    run = by_name(out)["good seed 0"]
    assert run.info.run_id == before["good seed 0"]
    assert run.data.metrics["test_psds1"] == results.runs[0].score(Column("test", "psds1"))


def test_a_copy_leaves_the_original_alone_and_holds_each_model_once(original, out):
    before = {file: file.read_bytes() for file in original.rglob("*") if file.is_file()}
    mirror(out, answer="Another answer.")
    assert before == {file: file.read_bytes() for file in original.rglob("*") if file.is_file()}
    runs = by_name(out)
    assert [file.read_text() for file in artifacts(runs["report"])] == ["Another answer."]
    [model] = artifacts(seed := runs["good seed 1"])
    assert model.is_relative_to(out)
    assert model.samefile(out / "models" / f"{seed.data.tags['record']}.safetensors")
    assert f"models/{model.name}" in seed.data.tags[DESCRIPTION]


def test_a_move_does_not_bring_the_old_folder_back(out):
    before, moved = ids(out), out.rename(out.with_name("moved"))
    mirror(moved, answer="Another answer.")
    assert not out.exists()
    assert ids(moved) == before


def delete_the_experiment(out):
    client = connect(out)
    client.delete_experiment(client.get_experiment_by_name(STUDY).experiment_id)


@pytest.mark.parametrize(
    "lose",
    [
        lambda out: (out / "mlflow.db").unlink(),
        lambda out: shutil.rmtree(out / "mlartifacts"),
        lambda out: connect(out).delete_run(ids(out)["good"]),
        lambda out: connect(out).update_run(ids(out)["good seed 0"], "RUNNING"),
        delete_the_experiment,
    ],
    ids=["database", "artifacts", "setting", "end of a run", "experiment"],
)
def test_what_is_lost_is_rebuilt(out, lose):
    connect(out).update_run(ids(out)["poor seed 0"], "RUNNING")
    mirror(out)  # which leaves a deleted run, for a restored experiment to revive
    lose(out)
    mirror(out)
    runs = by_name(out)
    assert runs.keys() == NAMES
    assert {run.info.status for run in runs.values()} == {"FINISHED"}
    assert runs["good seed 0"].data.tags["mlflow.parentRunId"] == runs["good"].info.run_id
    assert len(artifacts(runs["report"])) == len(artifacts(runs["good seed 0"])) == 1


@pytest.mark.parametrize("start", [0, 400_000], ids=["header", "middle"])
def test_a_damaged_database_is_kept_aside(out, start, capsys):
    mirror(out)
    with (out / "mlflow.db").open("r+b") as file:
        file.seek(start)
        file.write(b"\xff" * 20_000)
    damaged = (out / "mlflow.db").read_bytes()
    mirror(out)
    assert by_name(out).keys() == NAMES
    assert (out / "mlflow.damaged-1.db").read_bytes() == damaged
    assert "is kept as mlflow.damaged-1.db" in capsys.readouterr().err


@pytest.mark.slow
def test_an_older_schema_is_upgraded_with_the_users_runs(out, capsys):
    from alembic import command
    from mlflow.store.db.utils import _get_alembic_config

    client = connect(out)
    client.create_run(client.get_experiment_by_name(STUDY).experiment_id, run_name="my own")
    shutil.move(out / "mlflow.db", plain := out.with_name("plain.db"))
    command.downgrade(_get_alembic_config(f"sqlite:///{plain}"), "-1")
    shutil.move(plain, out / "mlflow.db")
    mirror(out)
    assert by_name(out).keys() == NAMES | {"my own"}
    assert "is kept as mlflow.older-1.db" in capsys.readouterr().err


@pytest.mark.slow
def test_a_schema_that_cannot_be_upgraded_is_kept_aside(out, capsys):
    sql(out, "UPDATE alembic_version SET version_num = 'of_a_later_one'")
    mirror(out)
    assert by_name(out).keys() == NAMES
    assert "is kept as mlflow.unreadable-1.db" in capsys.readouterr().err


def test_the_runs_that_format_1_wrote_are_carried_on(out):
    before = ids(out)
    ended = {run.slot.record: run.record.ended for run in Results.load(Ledger(out), STUDY).runs}
    sql(out, "DELETE FROM tags WHERE key IN ('part', 'sed_study.origin', 'sed_study.files')")
    client = connect(out)
    for name, run in by_name(out).items():
        if "seed" in name:
            [end] = [t for record, t in ended.items() if str(record) == run.data.tags["record"]]
            client.set_tag(run.info.run_id, "sed_study.content", digest(end))
        else:
            client.set_tag(run.info.run_id, "sed_study.identity", digest(name, "of its config"))
            client.set_tag(run.info.run_id, "sed_study.content", digest(name))
    mirror(out)
    assert ids(out).keys() == NAMES
    assert ids(out)["good seed 0"] == before["good seed 0"]


def python(script, *words):
    return subprocess.Popen([sys.executable, "-c", script, *map(str, words)])


def test_mlflow_is_not_imported_when_it_lacks_nothing_but_is_kept_offline(out, monkeypatch):
    mirror(out)
    monkeypatch.delenv("MLFLOW_DISABLE_TELEMETRY")
    script = (
        "import os, sys, pathlib; from tests.support.tracking import mirror;"
        "mirror(pathlib.Path(sys.argv[1])); assert 'mlflow' not in sys.modules;"
        "assert os.environ['MLFLOW_DISABLE_TELEMETRY'] == 'true'"
    )
    assert python(script, out).wait() == 0


@pytest.mark.slow
def test_two_studies_create_and_fill_one_database_at_once(out, tmp_path, corpus_folder):
    simulate(cheap_study(tmp_path, SMALL, "other"), corpus_folder, out)
    (out / "mlflow.db").unlink()
    script = (
        "import sys, pathlib; from tests.support.tracking import mirror;"
        "mirror(pathlib.Path(sys.argv[1]), sys.argv[2])"
    )
    writers = [python(script, out, study) for study in (STUDY, "other", "other")]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert by_name(out).keys() == by_name(out, "other").keys() == NAMES


def eventually(look):
    deadline = time.monotonic() + 120
    while not (seen := look()):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    return seen


@pytest.mark.slow
def test_a_curve_grows_while_its_run_trains(out, tmp_path, corpus_folder):
    opened, _ = open_study(cheap_study(tmp_path, SMALL), corpus_folder, out, seeds=3)
    client, ledger = connect(out), opened.ledger
    dispatcher = Dispatcher(ledger, opened.planner.data, 60, lambda corpus, encoder: corpus)

    def losses(name):
        run = {run.info.run_name: run for run in mlflow_runs(out, STUDY)}.get(name)
        history = client.get_metric_history(run.info.run_id, "curve/loss") if run else []
        return history and (run.info.run_id, run.info.status, [m.value for m in history])

    def begin():
        planned = queue.take()
        first, last = made_up_work(planned, dispatcher.job(planned, queue.plan, 1))
        queue.report(planned, first)
        return planned, last, f"{planned.slot.setting} seed 2"

    with ledger.locked(STUDY), Mirror(ledger, STUDY) as mirrored:
        queue = RunQueue(opened.planner, opened.plan, [mirrored])
        (planned, last, name), (_, _, interrupted) = begin(), begin()
        run_id, *state = eventually(lambda: losses(name))
        assert state == ["RUNNING", [1]]
        assert up_to_date_experiments(ledger).keys() == {STUDY}  # as `ui` does meanwhile
        queue.report(planned, last)
        eventually(lambda: losses(name)[1] == "FINISHED" and losses(interrupted))
        assert losses(name) == (run_id, "FINISHED", [1, 0.5])
        assert by_name(out)[planned.slot.setting].data.metrics["seeds"] == 3
    queue.claims.release_all()
    assert losses(interrupted)[1] == "KILLED"


def test_a_programs_own_metric_leads_the_view_and_lower_may_be_better(out, tmp_path):
    from trainables.messages import Outcome, Report

    def work(planned, job):
        loss = planned.slot.values["size"] + planned.slot.seed / 10
        scores = {"val_loss (dB)": loss, "test_loss (dB)": loss}
        yield Report(outcome=Outcome(status="finished", own_scores=scores))

    study = {
        "command": f"{sys.executable} -c pass {{size}} {{seed}} {{folder}}",
        "config": {"size": 0},
        "settings": {"small": {"size": 1}, "large": {"size": 2}},
        "metric": "loss (dB)",
        "direction": "minimize",
        "seeds": 2,
    }
    (path := tmp_path / "own.yaml").write_text(json.dumps(study))
    simulate(path, None, out, work=work)
    mirror(out, "own")
    view = json.loads(connect(out).get_experiment_by_name("own").tags[VIEW])
    assert view["orderByAsc"]
    ranked_by = view["orderByKey"].split("`")[1]
    assert by_name(out, "own")["small"].data.metrics[ranked_by] == pytest.approx(1.05)


def test_two_folders_get_an_experiment_each_in_the_users_store(out, tmp_path, monkeypatch):
    (out / "mlflow.db").unlink()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri := f"sqlite:///{tmp_path}/theirs.db")
    mirror(out)
    mirror(shutil.copytree(out, tmp_path / "copy"), answer="The copy's answer.")
    mirror(out)
    client = MlflowClient(uri)
    names = (STUDY, f"{STUDY} (2)")
    answers = [client.get_experiment_by_name(name).tags[DESCRIPTION] for name in names]
    assert answers == ["Good leads.", "The copy's answer."]
    assert [file.read_text() for file in artifacts(by_name(out)["report"])] == ["Good leads."]
    assert not (out / "mlflow.db").exists()


def test_an_unreachable_server_loses_nothing(out, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
        with pytest.raises(StudyError, match="The results are safe, but MLflow"):
            invoke("report", STUDY, "--out", out)
    assert len(read_csv(out / STUDY / "runs.csv")) == 4


@given(st.text(min_size=1), st.text(min_size=1))
def test_any_two_names_stay_apart_and_are_accepted(one, other):
    for plain in (field_name, class_name):
        _validate_metric_name(f"curve/{plain(one)}")
        assert (plain(one) == plain(other)) == (one == other)


@given(st.lists(st.sampled_from(["", "A leads.", "B leads by far."]), min_size=1))
def test_a_users_note_outlasts_any_answers(answers):
    tags = {DESCRIPTION: "Mine."}
    for answer in answers:
        tags |= described(tags, answer)
    assert tags[DESCRIPTION] == f"{answers[-1]}\n\nMine.".strip()
