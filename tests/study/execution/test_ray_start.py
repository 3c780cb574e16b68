"""What we rely on in Ray without its promise. A new Ray that changes any of it fails here."""

import inspect
import subprocess
import sys
from pathlib import Path

import pytest
import ray

from sedcore.errors import InputError
from study.execution import ray_internals
from study.execution.ray_start import QUIET, joined_ray, ray_temporary_folder, running_cluster

READ_IN = {
    "RAY_USAGE_STATS_ENABLED": "_common/usage/usage_constants.py",
    "RAY_AIR_NEW_OUTPUT": "tune/experimental/output.py",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "tune/utils/callback.py",
    "TUNE_DISABLE_SIGINT_HANDLER": "tune/tune.py",
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "tune/execution/tune_controller.py",
    "TUNE_GLOBAL_CHECKPOINT_S": "tune/execution/tune_controller.py",
    "TUNE_MAX_PENDING_TRIALS_PG": "tune/execution/tune_controller.py",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "_private/ray_constants.py",
    "RAY_RUNTIME_ENV_IGNORE_GITIGNORE": "_private/worker.py",
}


@pytest.mark.parametrize("variable", sorted(QUIET.keys() | READ_IN.keys()))
def test_ray_still_reads_the_variable(variable):
    assert variable in (Path(ray.__file__).parent / READ_IN[variable]).read_text()


def test_a_node_still_takes_our_options_and_starts_the_dashboard_by_the_name_we_replace():
    from ray._private.node import Node
    from ray._private.parameter import RayParams

    ours = {"no_monitor", "include_log_monitor", "gcs_address", "node_ip_address", "temp_dir"}
    ours |= {"num_cpus", "num_gpus", "memory", "object_store_memory", "_system_config"}
    assert ours <= inspect.signature(RayParams).parameters.keys()
    assert {"head", "shutdown_at_exit"} <= inspect.signature(Node).parameters.keys()
    assert "self.start_api_server(" in inspect.getsource(Node.start_head_processes)


def test_a_driver_can_be_held_to_loopback():
    from ray._private import services

    assert "ray_constants.ENABLE_RAY_CLUSTER" in inspect.getsource(services.get_node_ip_address)
    before = ray_internals.allow_other_machines(False)
    try:
        assert ray.util.get_node_ip_address() == "127.0.0.1"
    finally:
        ray_internals.allow_other_machines(before)


def test_rays_own_report_of_a_dead_worker_can_be_silenced(capsys):
    def report(line):
        message = {"lines": [line], "pid": "raylet", "is_err": False}
        ray._private.worker.print_to_stdstream(message, ignore_prefix=True)
        return capsys.readouterr().out

    with ray_internals.nothing_printed_by_ray():
        assert report("A worker died") == ""
    assert "A node died" in report("A node died")


def test_tune_counts_its_callbacks_by_the_name_that_we_replace():
    from ray.tune import tune

    real = tune.air_usage.tag_callbacks
    assert "air_usage.tag_callbacks(" in inspect.getsource(tune)
    with ray_internals.no_census_of_callbacks():
        assert tune.air_usage.tag_callbacks is not real


def test_idle_actors_are_kept_until_a_trial_needs_other_resources():
    from ray.tune.execution import tune_controller

    assert "self._actor_cache = _ObjectCache(" in inspect.getsource(tune_controller)
    with ray_internals.idle_actors_kept():
        cache = tune_controller._ObjectCache(may_keep_one=True)
    assert all(cache.cache_object("half a card", actor) for actor in "abc")
    assert not list(cache.flush_cached_objects())
    cache.increase_max("half a card")
    assert not list(cache.flush_cached_objects())
    cache.increase_max("a whole card")
    assert list(cache.flush_cached_objects()) == ["a", "b"]
    assert cache.pop_cached_object("half a card") == "c"
    assert cache.num_cached_objects == 0


def test_the_drivers_folder_is_kept_from_the_workers():
    job = ray_internals.job_without_driver_paths()
    job._py_driver_sys_path.append("/the/working/folder")
    assert b"/the/working/folder" not in job._serialize()
    assert "job_config._serialize()" in inspect.getsource(ray._private.worker.connect)


@pytest.mark.parametrize("system", ["linux", "darwin", "win32"])
@pytest.mark.parametrize("variable", ["TMPDIR", "RAY_TMPDIR", "NEITHER"])
def test_a_running_cluster_is_looked_for_where_ray_notes_it(monkeypatch, system, variable):
    from ray._common.utils import get_default_system_temp_dir

    monkeypatch.setenv(variable, "/elsewhere")
    monkeypatch.setattr(sys, "platform", system)
    assert ray_temporary_folder() == Path(get_default_system_temp_dir())


def test_ray_client_is_refused_with_the_reason(monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", "ray://127.0.0.1:10001")
    with pytest.raises(InputError, match=r"is for Ray Client.*away from the results folder"):
        running_cluster()


def test_a_callers_own_ray_cannot_be_sent_a_users_code(monkeypatch):
    monkeypatch.setattr(ray, "is_initialized", lambda: True)
    with pytest.raises(InputError, match=r"Call ray\.shutdown"), joined_ray("", {Path("a"): b""}):
        pass


def test_planning_for_a_program_imports_neither_ray_nor_torch():
    script = """
import sys, trainables.worker
from study.execution.machines import Machines
Machines({}, uses_torch=False).describe()
print(sorted({"ray", "torch"} & sys.modules.keys()))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
