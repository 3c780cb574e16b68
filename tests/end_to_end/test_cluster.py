"""`ray up` on the shipped file, over SSH, to a head and a worker that share no folder."""

import os
import random
import shutil
import signal
import subprocess
import sys
import sysconfig
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from tests.support import ten_lines
from tests.support.auditing import cheap_study, command
from tests.support.hosts import Host, connect
from tests.support.killing import diary_lines, wait_until
from tests.support.studies import ROOT, TWO_SETTINGS, assert_each_run_once

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        os.geteuid() or not all(map(shutil.which, ["/usr/sbin/sshd", "rsync", "ip"])),
        reason="needs root, sshd, rsync and iproute2",
    ),
]

HEAD, WORKER = "192.0.2.10", "192.0.2.11"
VENV = "~/.sed-study/venv"
# No index can be reached, so the node's venv borrows the dependencies of this one.
INSTALL = f"""
{sys.executable} -m venv --without-pip {VENV} &&
echo {sysconfig.get_path("purelib")} > $(echo {VENV}/lib/*/site-packages)/borrowed.pth &&
{VENV}/bin/python -m pip install --no-index --no-deps --no-build-isolation -I ~/.sed-study/source &&
(echo "#!$(echo {VENV})/bin/python"; echo 'import ray.scripts.scripts as s; s.main()')
> {VENV}/bin/ray && chmod +x {VENV}/bin/ray
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, corpus_folder):
    folder = tmp_path_factory.mktemp("cluster")
    subprocess.run(
        ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "key"], check=True
    )
    with ExitStack() as stack:
        hosts = []
        for name in ("laptop", "head", "worker"):
            hosts.append(Host(folder / name, folder / "key", sees_the_checkout=name == "laptop"))
            stack.callback(hosts[-1].power_off)
        laptop, head, worker = hosts
        connect(laptop, {HEAD: head, WORKER: worker})
        shutil.copytree(corpus_folder, laptop.tmp / "data")
        config = yaml.safe_load((ROOT / "cluster.yaml").read_text())
        config["provider"] |= {"head_ip": HEAD, "worker_ips": [WORKER]}
        config["auth"]["ssh_user"] = "root"
        config["setup_commands"][0] = " ".join(INSTALL.split())
        (laptop.tmp / "cluster.yaml").write_text(yaml.safe_dump(config))
        laptop.run(Path(sys.executable).with_name("ray"), "up", "--yes", "/tmp/cluster.yaml")
        yield hosts  # the worker has yet to join


def remotely(study, out, *words):
    options = ["--cluster", "/tmp/cluster.yaml", "--data", "/tmp/data", "--preset", "quick"]
    return command("run", study, *options, "--out", f"/tmp/{out}", *words)


def test_both_nodes_distil_and_the_results_come_home(cluster):
    laptop, _, worker = cluster
    assert (
        worker.run("find", ROOT, "/tmp", "-maxdepth", "1", "-name", "study", "-o", "-name", "data")
        == ""
    )
    short = ["--seeds", 2, "--set", "epochs=1", "--set", "ensemble.config.epochs=1"]
    short += ["--set", "ensemble.config.head_start.steps=5"]
    shown = laptop.run(*remotely("distill_ablation", "distilled", *short))
    assert f"Ray cluster at {HEAD}:6379: 2 nodes" in shown
    rows = assert_each_run_once(laptop.tmp / "distilled", "distill_ablation")
    assert {row["host"].split()[-1] for row in rows} == {f"({HEAD})", f"({WORKER})"}
    assert len(list(laptop.tmp.glob("distilled/models/*"))) == len(rows)


def test_a_ten_line_script_is_searched_killed_resumed_and_reported(cluster):
    laptop, head, worker = cluster
    ten_lines.write_study(laptop.tmp / "my project", "/tmp/runs", seconds=2)
    study, out = "/tmp/my project/ten_lines.yaml", ["--out", "/tmp/script"]
    words = command("run", study, "--cluster", "/tmp/cluster.yaml", *out)
    diaries = head.tmp / "runs", worker.tmp / "runs"

    def finished_on_the_head():
        folders = head.home.glob(".sed-study/work/*/out/ledger/studies/ten_lines")
        return {run for folder in folders for run in ten_lines.finished(folder.parents[2])}

    quiet = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
    with subprocess.Popen(laptop.command(*words), start_new_session=True, **quiet) as driver:
        wait_until(lambda: len(finished_on_the_head()) >= 4 or driver.poll() is not None)
        os.killpg(driver.pid, signal.SIGKILL)
    wait_until(lambda: "study.run" not in head.run("sh", "-c", "cat /proc/[0-9]*/cmdline || :"))
    kept = finished_on_the_head()
    assert 4 <= len(kept) < ten_lines.RUNS

    laptop.run(*words)
    assert len(assert_each_run_once(laptop.tmp / "script", "ten_lines")) == ten_lines.RUNS
    assert all(ten_lines.entries(diary, event="end") for diary in diaries)
    assert {ten_lines.starts(*diaries)[run] for run in kept} == {1}
    assert {entry["word"] for entry in ten_lines.entries(*diaries)} == {ten_lines.AWKWARD}
    assert "better" in laptop.run(*command("report", "ten_lines", *out))
    assert "12 already done" in laptop.run(*command("run", study, *out))


def test_the_head_attaches_with_no_flag_and_outlives_a_dead_node(cluster):
    _, head, worker = cluster
    config = {"epochs": 30, "epoch_seconds": 0.1, "diary": "/tmp/diary"}
    cheap_study(
        head.tmp, TWO_SETTINGS | {"config": config, "resources": {"checkpoint_seconds": 0.2}}
    )
    python = "/tmp/home/.sed-study/venv/bin/python"
    words = ["env", "-C", "/tmp", python, "-m", "study.run", "trial_study.yaml"]
    with subprocess.Popen(head.command(*words), stderr=subprocess.PIPE, text=True) as driver:
        goal = random.Random(0).randint(12, 25)
        wait_until(lambda: len(diary_lines(worker.tmp / "diary")) >= goal)
        worker.power_off()
        shown = driver.communicate(timeout=300)[1]
    assert driver.returncode == 0, shown
    assert "2 nodes" in shown.splitlines()[0]
    assert "Trying again. Its worker or node died." in shown
    assert len(assert_each_run_once(head.tmp / "results", "trial_study")) == 8
    epochs = len(diary_lines(head.tmp / "diary") + diary_lines(worker.tmp / "diary"))
    assert 8 * 30 <= epochs < 8 * 30 + goal
