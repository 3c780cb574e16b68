"""A Ray of the study's own, on this machine or on the nodes of a SLURM job.

It demands a token of its own and contacts nobody. On one machine it listens on loopback alone.
"""

import json
import os
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import IO, Any, cast

from study.errors import StudyError
from study.execution import slurm
from study.execution.capacity import Capacity
from study.execution.ray_internals import allow_other_machines
from study.execution.ray_node import Orders, last_lines
from study.execution.ray_start import QUIET, connected, environment
from trainables.worker import USERS_PYTHONPATH

LOOPBACK = "127.0.0.1"
SECONDS_TO_END = 20
ANSWER_IF_IT_DIES = ["sh", "-c", """trap : TERM; "$@" || echo '{"error": null}'""", "sh"]
"""srun goes on while any node lives, so the end of its output would not tell."""


class PrivateRay(ExitStack):
    """Starts in other processes, while the driver does its own work."""

    def __init__(self, user_files: Mapping[Path, bytes], uses_torch: bool) -> None:
        super().__init__()
        self._orders = Orders(LOOPBACK, None, None, uses_torch, dict(user_files), [])

    def start(self, here: Capacity, job: slurm.Job | None, preload: Sequence[str]) -> None:
        """With a `job`, its nodes do the work and the head only directs them."""
        self._job = job
        self._orders = replace(self._orders, preload=list(preload))
        if job:
            self._orders = replace(self._orders, host=job.own_address())
            here = replace(here, cpus=0, cards=[])
        variables = QUIET | {
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": _token(),
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": str(int(self._orders.host != LOOPBACK)),
        }
        self.enter_context(environment(variables))  # before the driver imports Ray
        self._head = self._launch([], replace(self._orders, capacity=here))

    def connect(self, warn: Callable[[str], None]) -> None:
        import ray  # noqa: F401  (while the head is still starting)

        address = self._head.answer()["address"]
        if self._job:
            orders = replace(self._orders, port=int(address.rpartition(":")[2]))
            nodes = self._launch([*self._job.on_every_node(), *ANSWER_IF_IT_DIES], orders)
            notes = {note for _ in range(self._job.nodes) for note in nodes.answer()["notes"]}
            for note in sorted(notes):
                warn(note)
        self.callback(allow_other_machines, allow_other_machines(self._orders.host != LOOPBACK))
        self.enter_context(connected(address))

    def _launch(self, prefix: list[str], orders: Orders) -> "_Nodes":
        variables = slurm.without_task_layout(os.environ) | {
            # The driver's whole path, in its order, so that a name means the same module to both.
            "PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path),
            USERS_PYTHONPATH: os.environ.get("PYTHONPATH", ""),
            "OMP_NUM_THREADS": "1",  # until a job says how many it has
        }
        command = [*prefix, sys.executable, "-P", "-m", "study.execution.ray_node"]
        nodes = _Nodes(command, variables, self.enter_context(tempfile.TemporaryFile()))  # noqa: SIM115
        self.callback(nodes.end)
        nodes.order(orders)
        return nodes


class _Nodes:
    """The driver's end of `ray_node`, or of an srun that runs it on many machines."""

    def __init__(self, command: list[str], variables: dict[str, str], log: IO[bytes]) -> None:
        self._log = log
        self._process = subprocess.Popen(
            command,
            env=variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            # Ctrl-C is for the driver, which then ends the nodes. The flag is Windows' way.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._input = cast(IO[bytes], self._process.stdin)
        self._output = cast(IO[bytes], self._process.stdout)

    def order(self, orders: Orders) -> None:
        with suppress(BrokenPipeError):  # `answer` will say why
            self._input.write(orders.as_line())
            self._input.flush()

    def answer(self) -> dict[str, Any]:
        # A site's prolog may print lines of its own.
        line = next((line for line in self._output if line.startswith(b'{"')), None)
        answer: dict[str, Any] = json.loads(line) if line else {}
        if "address" not in answer:
            raise StudyError(f"Ray could not start. {answer.get('error') or self._last_words()}")
        return answer

    def _last_words(self) -> str:
        self.end()
        self._log.seek(0)
        return f"Its last words were:{last_lines(self._log.read())}"

    def end(self) -> None:
        with suppress(BrokenPipeError):
            self._input.close()
        try:
            self._process.wait(SECONDS_TO_END)
        except subprocess.TimeoutExpired:
            self._process.kill()
        self._output.close()


@cache
def _token() -> str:
    """One for the process, since Ray keeps the first that it reads."""
    return secrets.token_hex(32)
