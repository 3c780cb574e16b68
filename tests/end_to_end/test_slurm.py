"""The shipped sbatch file, on a real SLURM whose two nodes have one core each."""

import os
import shutil
import subprocess
import sys
from itertools import accumulate
from pathlib import Path

import psutil
import pytest

from tests.support import ten_lines
from tests.support.killing import wait_until
from tests.support.studies import ROOT, assert_each_run_once


def is_the_test_cluster():
    """On a lab's real cluster, these tests would submit jobs in the user's name."""
    config = os.environ.get("SLURM_CONF")
    return config and shutil.which("sbatch") and "ClusterName=test\n" in Path(config).read_text()


pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not is_the_test_cluster(), reason="needs a SLURM cluster named test"),
]


def slurm(*words):
    return subprocess.check_output(list(map(str, words)), text=True).strip()


class Study:
    def __init__(self, folder, seconds):
        self.folder, self.diary, self.out = folder, folder / "diary", folder / "results"
        self.file = ten_lines.write_study(folder, self.diary, seconds)

    def submit(self, nodes):
        sizes = [f"--nodes={nodes}", "--cpus-per-task=1", "--mem=5900M"]
        places = [f"--chdir={self.folder}", "--output=shown"]
        script = ROOT / "examples/study.sbatch"
        self.job = slurm("sbatch", "--parsable", *sizes, *places, script, self.file)

    def wait(self):
        wait_until(lambda: not slurm("squeue", "--noheader", f"--jobs={self.job}"))
        return (self.folder / "shown").read_text()

    @property
    def finished(self):
        return ten_lines.finished(self.out)


@pytest.fixture(autouse=True)
def _as_on_a_login_node(monkeypatch):
    monkeypatch.delenv("RAY_ADDRESS")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


def raylets():
    return [p for p in psutil.process_iter(["name"]) if p.info["name"] == "raylet"]


def test_a_job_uses_its_two_nodes_and_goes_on_after_being_cancelled(tmp_path):
    study = Study(tmp_path, seconds=2)
    study.submit(nodes=2)
    wait_until(lambda: len(study.finished) >= 6)
    slurm("scancel", study.job)
    shown = study.wait()
    assert f"SLURM job {study.job}: 2 nodes, 2 CPUs" in shown
    assert "Stopped. Finished runs are kept" in shown
    assert "Traceback" not in shown
    assert not raylets()

    diary, kept = ten_lines.entries(study.diary), study.finished
    assert {entry["node"] for entry in diary} == {"n1", "n2"}
    assert max(accumulate(1 if entry["event"] == "start" else -1 for entry in diary)) == 2
    assert len(kept) < ten_lines.RUNS

    study.submit(nodes=2)
    study.wait()
    assert len(assert_each_run_once(study.out, "ten_lines")) == ten_lines.RUNS
    starts = ten_lines.starts(study.diary)
    assert {starts[run] for run in kept} == {1}
    assert starts.total() <= ten_lines.RUNS + 2  # the two that the cancellation cut short


def test_cancelling_one_of_two_studies_on_a_machine_leaves_the_other_running(tmp_path):
    """Both nodes are this machine."""
    cancelled, other = Study(tmp_path / "a", seconds=600), Study(tmp_path / "b", seconds=1)
    cancelled.submit(nodes=1)
    wait_until(cancelled.diary.exists)
    other.submit(nodes=1)
    wait_until(other.diary.exists)
    assert len(raylets()) == 2
    slurm("scancel", cancelled.job)
    assert "Stopped." in cancelled.wait()
    assert len(other.finished) < ten_lines.RUNS
    assert "1 node, 1 CPU" in other.wait()
    assert len(assert_each_run_once(other.out, "ten_lines")) == ten_lines.RUNS
    assert ten_lines.starts(other.diary).total() == ten_lines.RUNS
