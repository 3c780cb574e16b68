"""Each test starts a real Ray."""

import os
import signal
import subprocess
import sys
import sysconfig
import time
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
import ray
from ray import tune

from search_spaces.schema import Resources
from sedcore.parallel import usable_cores
from study.errors import StudyError
from study.execution.capacity import Capacity
from study.execution.cards import Card
from study.execution.machines import Machines
from study.execution.resources import GB, Needs
from study.execution.signals import stop_on_sigterm
from tests.support.killing import wait_until
from trainables.worker import program_environment

pytestmark = pytest.mark.slow


def on_a_worker(machines, task):
    return ray.get(machines.pool(Resources(), Needs()).submit(task))


def test_workers_import_as_the_driver_does_but_for_the_shipped_bytes(tmp_path, monkeypatch):
    """An old backport in site-packages, such as pathlib, must not hide the standard library."""
    (packages := tmp_path / "site-packages").mkdir()
    (packages / "pathlib.py").write_text("raise ImportError('the backport')")
    (packages / "installed.py").write_text("")
    (tmp_path / "trainer.py").write_text("VERSION = 'edited since'")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path, str(packages)])
    files = {Path("trainer.py"): b"VERSION = 'shipped'"}

    def look(threads):
        import pathlib

        import installed  # noqa: F401
        import trainer

        return pathlib.__file__, trainer.VERSION, "wave" in sys.modules

    with Machines(files, uses_torch=False) as machines:
        machines.start(preload=["wave"])
        standard = str(Path(sysconfig.get_path("stdlib"), "pathlib.py"))
        assert on_a_worker(machines, look) == (standard, "shipped", True)


def test_a_program_gets_the_users_environment_and_ends_with_the_study(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", "/the/users/own")
    usable_cores()  # joblib sets a variable as it is imported
    before, children = dict(os.environ), psutil.Process().children()

    def start_program(threads):
        program = subprocess.Popen(["sleep", "600"], start_new_session=True)
        return (
            program_environment(threads),
            program.pid,
            Path(os.environ["PYTHONPATH"].split(os.pathsep)[0]).parent,
        )

    with stop_on_sigterm(), Machines({}, uses_torch=False) as machines:
        handler = signal.getsignal(signal.SIGTERM)
        variables, pid, folder = on_a_worker(machines, start_program)
        assert signal.getsignal(signal.SIGTERM) is handler
        commands = [" ".join(child.cmdline()) for child in psutil.Process().children(True)]
        assert not [command for command in commands if "dashboard.py" in command]
    new = {name: value for name, value in variables.items() if before.get(name) != value}
    assert {name for name in new if not name.endswith(("THREADS", "CPU_COUNT"))} == {
        "CUDA_VISIBLE_DEVICES",
        "PATH",
    }
    assert (variables["HOME"], variables["OMP_NUM_THREADS"]) == (before["HOME"], "1")
    assert variables["PYTHONPATH"] == "/the/users/own"
    assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    assert psutil.Process().children() == children
    assert not folder.exists()
    assert "RAY_AUTH_TOKEN" not in os.environ


def test_the_head_outlasts_a_sigterm_to_every_process_and_programs_do_not():
    def signal_a_program(threads):
        program = subprocess.Popen(["sleep", "30"])
        program.terminate()
        return program.wait()

    with Machines({}, uses_torch=False) as machines:
        assert on_a_worker(machines, signal_a_program) == -signal.SIGTERM
        launcher = psutil.Process(machines._private._head._process.pid)
        everyone = [launcher, *launcher.children(recursive=True)]
        head = [process for process in everyone if process.name() in ("gcs_server", "raylet")]
        for process in everyone:
            process.terminate()
        time.sleep(2)
        assert [process.status() != psutil.STATUS_ZOMBIE for process in head] == [True, True]
        assert [node["Alive"] for node in ray.nodes()] == [True]


COLLECTING_MEANWHILE = """
import gc, threading, ray
from study.execution.machines import Machines

def litter():  # as MLflow's thread does, which sets the collector off
    while True:
        if ray.is_initialized() or not left_by_tune:
            ended.wait(0.001)
        else:
            left_by_tune.pop()
            [[] for _ in range(1000)]

gc.set_threshold(100, 1, 1)
with Machines({}, uses_torch=False) as machines:
    machines.connect()
    gc.collect(), gc.freeze(), gc.collect()
    left_by_tune, ended = [[ray.put(number)] for number in range(300)], threading.Event()
    for cycle in left_by_tune:
        cycle.append(cycle)
    threading.Thread(target=litter, daemon=True).start()
print("the report")
"""


def test_a_thread_that_collects_rays_references_during_the_shutdown_does_no_harm():
    assert subprocess.check_output([sys.executable, "-c", COLLECTING_MEANWHILE]) == b"the report\n"


ONLY_IN_AN_AGENT = """
import sys
if any(word.endswith("agent/main.py") for word in sys.orig_argv):
    sys.exit("RuntimeError: a broken package")
"""


@pytest.mark.parametrize(
    ("module", "text"),
    [("psutil", "raise RuntimeError('a broken package')"), ("sitecustomize", ONLY_IN_AN_AGENT)],
    ids=["at once", "in an agent of Ray's"],
)
def test_a_ray_that_cannot_start_says_why(tmp_path, monkeypatch, module, text):
    (tmp_path / f"{module}.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    cause = r"(?s)Ray could not start\..*RuntimeError: a broken package"
    with pytest.raises(StudyError, match=cause), Machines({}, uses_torch=False) as machines:
        machines.connect()


def test_a_node_that_joins_is_used_and_cards_that_cuda_lacks_are_not():
    """The first Machines plays a cluster that somebody else has started."""
    here, said = replace(Capacity.here(False), cpus=1, memory=8 * GB, cards=[]), []
    with Machines({}, uses_torch=False) as cluster:
        cluster._here = here
        cluster.connect()
        with Machines({}, said.append, uses_torch=False) as machines:
            pool = machines.pool(Resources(), Needs())
            first = pool.place([], 5)
            assert (pool.slots, pool.place([first], 4)) == (1, None)

            port = int(machines.cluster.rpartition(":")[2])
            other = replace(here, cards=[Card("9")])
            cluster._private._launch(
                [], replace(cluster._private._orders, port=port, capacity=other)
            )
            wait_until(lambda: pool.slots == 2)
            assert pool.place([first], 4) == first
            assert machines.describe().endswith("2 nodes, 2 CPUs, 0 GPUs")
    assert said == ["127.0.0.1: Its GPUs are left out: they are not ones that CUDA can use."]


def test_trials_spread_over_logical_cards(monkeypatch, tmp_path):
    """Card 1 stands for one that torch cannot use."""
    cards = [Card(name, 24 * GB) for name in "023"]
    here = replace(Capacity.here(False), cpus=4, memory=16 * GB, cards=cards)
    monkeypatch.setattr(Capacity, "here", lambda uses_torch: here)

    def trial(config):
        card = program_environment(1)["CUDA_VISIBLE_DEVICES"]
        (tmp_path / f"{card}-{os.getpid()}.card").touch()
        while len(list(tmp_path.glob("*.card"))) < 4:  # so that all four run at once
            time.sleep(0.1)

    with Machines({}, uses_torch=False) as machines:
        pool, given = machines.pool(Resources(), Needs()), []
        for waiting in (4, 3, 2, 1):
            given.append(replace(pool.place(given, waiting), avoided=("f" * 56,)))
        tune.Tuner(
            tune.with_resources(trial, lambda config: given[config["job"]].for_tune()),
            param_space={"job": tune.grid_search(range(4))},
            tune_config=tune.TuneConfig(time_budget_s=200),
            run_config=tune.RunConfig(storage_path=str(tmp_path), verbose=0),
        ).fit()
    used = [file.name[0] for file in tmp_path.glob("*.card")]
    assert (len(used), set(used)) == (4, set("023"))
