"""Every use of a private name of Ray's. Each has a test that fails when the name changes."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any


def start_node(options: dict[str, Any]) -> Any:
    """A head, or with `gcs_address` a node that joins one. Its ports are any that are free.

    `ray.init` and `ray start` always add the dashboard's server, which asks cloud metadata
    addresses where it is running, and two monitors that a private Ray has no use for.
    """
    from ray._private.node import Node
    from ray._private.parameter import RayParams

    del Node.start_api_server  # raises, should a later Ray start it by another name
    Node.start_api_server = lambda *_, **__: None  # type: ignore[method-assign]
    options = {**options, "no_monitor": True, "include_log_monitor": False}
    return Node(RayParams(**options), head="gcs_address" not in options, shutdown_at_exit=False)


def allow_other_machines(allowed: bool) -> bool:
    """Ray reads its variable for this only on import. Returns the setting as it was."""
    from ray._private import ray_constants

    before, ray_constants.ENABLE_RAY_CLUSTER = ray_constants.ENABLE_RAY_CLUSTER, allowed
    return bool(before)


@contextmanager
def nothing_printed_by_ray() -> Iterator[None]:
    """Even without `log_to_driver`, it would put a paragraph on stdout for each dead worker."""
    from ray._private import worker

    before, worker._worker_logs_enabled = worker._worker_logs_enabled, False
    try:
        yield
    finally:
        worker._worker_logs_enabled = before


def no_census_of_callbacks() -> AbstractContextManager[object]:
    """Tune would import MLflow and other trackers to name callbacks for statistics that are off."""
    from unittest.mock import patch

    return patch("ray.air._internal.usage.tag_callbacks")


def idle_actors_kept() -> AbstractContextManager[object]:
    """Tune would end all actors but one whenever no trial waits, as after each round of a search.

    Their successors take seconds to import torch. An actor still makes way for a trial that needs
    other resources.
    """
    from unittest.mock import patch

    from ray.tune.utils.object_cache import _ObjectCache

    class KeepsAll(_ObjectCache):
        def cache_object(self, key: Any, obj: Any) -> bool:
            self._cached_objects[key].append(obj)
            self._num_cached_objects += 1
            return True

        def flush_cached_objects(self, force_all: bool = False) -> Any:
            wanted = {key for key, trials in self._max_num_objects.items() if trials > 0}
            held = {key for key, actors in self._cached_objects.items() if actors}
            if force_all or any(wanted - {key} for key in held):
                yield from super().flush_cached_objects(force_all)

    return patch("ray.tune.execution.tune_controller._ObjectCache", KeepsAll)


def job_without_driver_paths() -> Any:
    """Ray would put the driver's working folder first on the workers' path, before shipped code."""
    from ray.job_config import JobConfig

    class Job(JobConfig):
        def _serialize(self) -> Any:
            self._py_driver_sys_path.clear()
            return super()._serialize()

    return Job()
