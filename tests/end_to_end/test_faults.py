import os
import random
import signal
import subprocess
import time

import psutil
import pytest
import yaml

from tests.support.auditing import cheap_study, command, read_csv, records
from tests.support.killing import diary_lines, is_alive, kill_drivers, wait_until
from tests.support.studies import TWO_SETTINGS, assert_each_run_once, call

pytestmark = pytest.mark.slow


def run_words(folder, content, corpus):
    return [cheap_study(folder, content), "--data", corpus, "--preset", "quick", "--out", folder]


@pytest.fixture
def words(tmp_path, corpus_folder):
    config = {"epochs": 20, "epoch_seconds": 0.1, "diary": str(tmp_path / "diary")}
    content = TWO_SETTINGS | {"config": config, "resources": {"checkpoint_seconds": 0.2}}
    return run_words(tmp_path, content, corpus_folder)


@pytest.fixture
def driver(words):
    options = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    with psutil.Popen(command("run", *words), **options) as process:
        yield process
        if process.poll() is None:
            process.kill()


def test_a_dead_worker_costs_the_epochs_since_its_checkpoint(driver, tmp_path):
    rng, diary = random.Random(0), tmp_path / "diary"
    for run in (1, 5):
        epoch, earlier = rng.randint(9, 16), 20 * run

        def is_due(epoch=epoch, earlier=earlier):
            return any(line[2] == str(epoch) for line in diary_lines(diary)[earlier:][-1:])

        wait_until(is_due)
        os.kill(int(diary_lines(diary)[-1][3]), signal.SIGKILL)
    shown = driver.communicate(timeout=180)[1]
    assert shown.count("failed. Trying again. Its worker or node died.") == 2
    assert driver.returncode == 0
    assert len(assert_each_run_once(tmp_path, "trial_study")) == 8
    assert 8 * 20 <= len(diary_lines(diary)) <= 8 * 20 + 2 * 5


def test_a_killed_driver_loses_and_repeats_no_finished_run(tmp_path, corpus_folder):
    figures = kill_drivers(tmp_path, 3, "--data", corpus_folder, "--preset", "quick")
    assert figures == dict.fromkeys(figures, 0) | {"kills": 3, "runs": 10 + 2 * 24}


def test_a_running_study_can_be_watched_but_not_run_twice_and_ctrl_c_stops_cleanly(
    driver, words, tmp_path
):
    wait_until(lambda: records(tmp_path))
    driver.suspend()
    assert "trial_study is already running" in call("run", *words, status=1).stderr
    assert "trial_study is running: " in call("status", "trial_study", "--out", tmp_path).stdout
    call("report", "trial_study", "--out", tmp_path)
    driver.resume()
    time.sleep(0.5)
    children = driver.children(recursive=True)
    os.killpg(driver.pid, signal.SIGINT)
    shown = driver.communicate(timeout=60)[1]
    assert driver.returncode == 130
    assert shown.endswith("run the same command again to go on.\n")
    assert "Traceback" not in shown
    wait_until(lambda: not any(map(is_alive, children)), seconds=10)
    assert "lacks" in call("report", "trial_study", "--out", tmp_path, status=1).stderr
    call("run", *words)
    assert_each_run_once(tmp_path, "trial_study")


def test_failed_and_diverged_runs_and_edited_code(tmp_path, corpus_folder):
    content = {"settings": {"a": {"failing_seed": 0}, "b": {"diverging_seed": 1}}, "seeds": 2}
    words = run_words(tmp_path, content, corpus_folder)
    shown = call("run", *words, status=1).stderr
    assert (shown.count("Trying again."), shown.count("Giving up.")) == (2, 1)
    assert "Giving up. RuntimeError: this seed is cursed" in shown
    assert "died" not in shown
    assert "ray/tune" not in shown
    assert 'File "cheap.py", line' in shown
    statuses = [row["status"] for row in read_csv(tmp_path / "trial_study/runs.csv")]
    assert statuses == ["failed", "finished", "finished", "diverged"]

    trainer = tmp_path / "cheap.py"
    trainer.write_text(trainer.read_text().replace("== self.config.failing_seed", "== -1"))
    assert "training code has changed since 3" in call("run", *words, status=1).stderr
    accepted = call("run", *words, "--stale", "accept")
    assert "3 already done" in accepted.stderr
    assert "--stale accept" in accepted.stdout


def test_two_studies_share_one_folder_at_once_and_train_no_run_twice(tmp_path, corpus_folder):
    config = {"epochs": 4, "epoch_seconds": 0.2, "diary": str(tmp_path / "diary")}
    other = {"settings": {"same": {"quality": 0.6}, "new": {"quality": 0.7}}}
    options = "--data", corpus_folder, "--preset", "quick", "--out", tmp_path
    studies = [
        cheap_study(tmp_path, TWO_SETTINGS | changes | {"config": config}, name)
        for name, changes in (("first", {}), ("second", other))
    ]
    drivers = [subprocess.Popen(command("run", study, *options)) for study in studies]
    assert [driver.wait(timeout=300) for driver in drivers] == [0, 0]
    assert len(diary_lines(tmp_path / "diary")) == 3 * 4 * 4
    for name in ("first", "second"):
        assert len(assert_each_run_once(tmp_path, name)) == 8


SCRIPT = """
import json, os, random, sys, time
seed, rate, note, folder = sys.argv[1:]
print(seed, rate, os.getpid(), note, sep="|", file=open("diary", "a"), flush=True)
time.sleep(600 if os.path.exists("hang") and seed == "1" else 0.1)
score = 1 - abs(float(rate) - 0.3) + random.Random(seed + rate).gauss(0, 0.01)
json.dump({"val_f1": score, "test_f1": score}, open(folder + "/scores.json", "w"))
"""


def test_a_script_is_searched_repeated_killed_resumed_and_reported(tmp_path):
    note = "two 'quoted' $(words)"
    study = {
        "command": "python train.py {seed} {rate} {note} {folder}",
        "config": {"rate": 0.9, "note": note},
        "search": {"space": {"rate": {"low": 0.1, "high": 0.5}}, "trials": 3, "confirm": 1},
        "settings": {"base": {}},
        "seeds": 4,
        "metric": "f1",
    }
    (tmp_path / "train.py").write_text(SCRIPT)
    (tmp_path / "mine.yaml").write_text(yaml.safe_dump(study))
    (tmp_path / "hang").touch()
    words = tmp_path / "mine.yaml", "--out", tmp_path / "out"

    def started():
        diary = tmp_path / "diary"
        return (
            [line.split("|") for line in diary.read_text().splitlines()] if diary.exists() else []
        )

    with subprocess.Popen(command("run", *words)) as driver:
        try:
            wait_until(lambda: sum(line[0] == "1" for line in started()) == 2)
            hung = [psutil.Process(int(line[2])) for line in started() if line[0] == "1"]
        finally:
            driver.kill()
    wait_until(lambda: not any(map(is_alive, hung)), seconds=60)
    (tmp_path / "hang").unlink()
    call("run", *words)
    assert len(started()) == len(assert_each_run_once(tmp_path / "out", "mine")) + 2 == 3 + 8 + 2
    assert {line[3] for line in started()} == {note}
    assert [row["verdict"] for row in read_csv(tmp_path / "out/mine/comparisons.csv")] == ["better"]
