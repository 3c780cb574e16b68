import os
import random
import signal
import subprocess
import time

import psutil
import pytest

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
    assert driver.communicate(timeout=180)[1].count("failed. Trying again.") == 2
    assert driver.returncode == 0
    assert len(assert_each_run_once(tmp_path, "trial_study")) == 8
    assert 8 * 20 <= len(diary_lines(diary)) <= 8 * 20 + 2 * 5


def test_a_killed_driver_loses_and_repeats_no_finished_run(tmp_path, corpus_folder):
    figures = kill_drivers(tmp_path, 3, "--data", corpus_folder, "--preset", "quick")
    assert figures == dict.fromkeys(figures, 0) | {"kills": 3, "runs": 10 + 2 * 24}


def test_a_second_driver_is_refused_and_ctrl_c_stops_cleanly(driver, words, tmp_path):
    wait_until(lambda: records(tmp_path))
    driver.suspend()
    assert "Another sed-study is writing" in call("run", *words, status=1).stderr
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
    assert "RuntimeError: this seed is cursed" in shown
    statuses = [row["status"] for row in read_csv(tmp_path / "trial_study/runs.csv")]
    assert statuses == ["failed", "finished", "finished", "diverged"]

    trainer = tmp_path / "cheap.py"
    trainer.write_text(trainer.read_text().replace("== self.config.failing_seed", "== -1"))
    assert "training code has changed since 3" in call("run", *words, status=1).stderr
    assert "3 already done" in call("run", *words, "--stale", "accept").stderr
