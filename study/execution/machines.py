"""Where a study's jobs go: this machine, a SLURM job's nodes, or a running Ray cluster."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sedcore.errors import counted
from study.execution import slurm
from study.execution.autoscaler import Autoscaler
from study.execution.capacity import Capacity
from study.execution.pool import Pool
from study.execution.private_ray import PrivateRay
from study.execution.ray_start import joined_ray, running_cluster
from study.execution.resources import Allocation, Needs, Node, describe
from study.execution.survey import Survey

if TYPE_CHECKING:
    from search_spaces.schema import Resources


class Machines(ExitStack):
    """Workers import `user_files`, given by relative path, and not what is on disk by then."""

    def __init__(
        self,
        user_files: Mapping[Path, bytes],
        warn: Callable[[str], None] = lambda message: None,
        *,
        uses_torch: bool = True,
    ) -> None:
        super().__init__()
        self._user_files, self._warn, self._uses_torch = user_files, warn, uses_torch
        self._job = slurm.Job.current()
        self.cluster = running_cluster(in_slurm_job=bool(self._job))
        self.is_local = not self.cluster and (
            not self._job or self._job.is_this_machine or os.environ.get("RAY_ADDRESS") == "local"
        )
        self._private: PrivateRay | None = None
        self._is_connected = False
        self._shared: dict[object, Any] = {}

    def start(self, preload: Sequence[str] = ()) -> None:
        """Returns at once. Meanwhile a private Ray starts, whose workers will import `preload`."""
        if not self.cluster and self._private is None:
            self._private = self.enter_context(PrivateRay(self._user_files, self._uses_torch))
            self._private.start(self._here, None if self.is_local else self._job, preload)

    def connect(self) -> None:
        """Returns once Ray takes work."""
        if self._is_connected:
            return
        self.start()
        if self._private is not None:
            self._private.connect(self._warn)
        elif self.cluster:
            self.enter_context(joined_ray(self.cluster, self._user_files))
            self._autoscaler = self.enter_context(Autoscaler())
            self._autoscaler.wait_for_workers(self._warn)
        self.callback(self._shared.clear)
        self._is_connected = True

    @cached_property
    def _here(self) -> Capacity:
        return Capacity.here(self._uses_torch)

    @cached_property
    def _this_node(self) -> Node:
        for note in self._here.notes:
            self._warn(note)
        return self._here.as_node(self._uses_torch)

    @cached_property
    def _survey(self) -> Survey:
        self.connect()
        return Survey(self._uses_torch, self._warn)

    def survey(self) -> list[Node]:
        """The nodes that can take jobs now."""
        return [self._this_node] if self.is_local else self._survey.nodes()

    def describe(self) -> str:
        nodes = self.survey()
        size = f"{counted(sum(node.cpus > 0 for node in nodes), 'node')}, {describe(nodes)}"
        if self.cluster:
            return f"the Ray cluster at {self.cluster}: {size}"
        if self._job:
            return f"SLURM job {self._job.id}: {size}"
        return f"this machine: {describe(nodes)} (for a cluster, add --cluster cluster.yaml)"

    def pool(self, wanted: "Resources", needs: Needs) -> Pool:
        return Pool(self, wanted, needs)

    def share(self, name: object, load: Callable[[], object]) -> Any:
        """A reference to a value in Ray's object store, which copies it to each node once."""
        self.connect()
        import ray

        if name not in self._shared:
            self._shared[name] = ray.put(load())
        return self._shared[name]

    def demand(self, allocation: Allocation, jobs: int) -> None:
        if self.cluster:
            self.connect()
            self._autoscaler.demand(allocation.bundle, jobs)
