"""The room for one kind of job, on nodes that come and go."""

import time
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Literal

from sedcore.errors import InputError
from study.errors import StudyError
from study.execution.resources import Allocation, Needs, Node, allocate, next_allocation

if TYPE_CHECKING:
    from search_spaces.schema import Resources
    from study.execution.machines import Machines

WAIT_FOR_A_NODE_SECONDS = 900


class Pool:
    def __init__(self, machines: "Machines", wanted: "Resources", needs: Needs) -> None:
        self._machines, self._wanted, self._needs = machines, wanted, needs
        self._nodes = machines.survey()
        self._allocation = allocate(self._nodes, wanted, needs)
        self._last_had_a_node = time.monotonic()

    def _current(self) -> tuple[Allocation, list[Node]]:
        if (nodes := self._machines.survey()) != self._nodes:
            self._nodes = nodes
            # While the nodes that fit are away, the old allocation says what to wait for.
            with suppress(InputError):
                new = allocate(nodes, self._wanted, self._needs)
                if new.gpus or not self._allocation.gpus:  # a lost card is not made up by CPUs
                    self._allocation = new
        return self._allocation, nodes

    @property
    def allocation(self) -> Allocation:
        """The least that a job gets."""
        return self._current()[0]

    @property
    def is_local(self) -> bool:
        return self._machines.is_local

    @property
    def threads(self) -> int:
        return self.allocation.cpus

    @property
    def slots(self) -> int:
        """How many jobs fit at once."""
        allocation, nodes = self._current()
        return allocation.slots(nodes)

    @property
    def precision(self) -> Literal["float32", "bfloat16"]:
        allocation, nodes = self._current()
        return "bfloat16" if allocation.has_bfloat16(nodes) else "float32"

    def place(self, running: Collection[Allocation], waiting: int) -> Allocation | None:
        """What the first of the `waiting` jobs gets, or None while there is no room."""
        self._machines.connect()
        allocation, nodes = self._current()
        if allocation.slots(nodes):
            self._last_had_a_node = time.monotonic()
        elif time.monotonic() - self._last_had_a_node > WAIT_FOR_A_NODE_SECONDS:
            raise StudyError(f"No node with {allocation} is left. Add one and run again.")
        return next_allocation(allocation, nodes, list(running), max(1, waiting))

    def demand(self, jobs: int) -> None:
        """Tells the autoscaler, which would see only the jobs that have found room."""
        self._machines.demand(self.allocation, jobs)

    def submit(self, task: Callable[..., Any], *arguments: object, among: int = 1) -> Any:
        """Starts `task(threads, *arguments)` on a worker, as one `among` so many at once."""
        import ray

        given = self.place([], among) or self.allocation
        return ray.remote(**given.for_ray())(task).remote(given.cpus, *arguments)
