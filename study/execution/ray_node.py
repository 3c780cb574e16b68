"""One node of a private Ray, as a program: `python -m study.execution.ray_node`.

It reads its `Orders` from the first line of its input, and answers with one line of JSON. When the
input ends, as it does however the driver ends, it leaves no process and no file behind.
"""

import base64
import json
import os
import pickle
import re
import shutil
import signal
import sys
import tempfile
import threading
import time
import traceback
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import psutil

from sedcore.garbage import collect_rarely
from study.execution.capacity import Capacity
from study.execution.cards import VISIBLE
from study.execution.ray_internals import start_node
from study.execution.ray_start import unpack
from study.execution.slurm import address_towards
from trainables.worker import PRELOAD

LONGEST_TEMPORARY_PATH = 24  # Ray's sockets lie deep below it, and their paths end at 103 bytes
LOG_LINES = 12
NATIVE_FRAME = re.compile(r"\[0x[0-9a-f]+\]|@ +0x[0-9a-f]+|StackTrace Information")


@dataclass(frozen=True)
class Orders:
    host: str
    """The head's address."""
    port: int | None
    """The head's port, for a node that joins it."""
    capacity: Capacity | None
    """None to take all that the node may use."""
    uses_torch: bool
    user_files: dict[Path, bytes]
    preload: list[str]

    def as_line(self) -> bytes:
        return base64.b64encode(pickle.dumps(vars(self))) + b"\n"


def scratch_parent() -> str | None:
    too_long = len(tempfile.gettempdir()) > LONGEST_TEMPORARY_PATH
    return "/tmp" if too_long and sys.platform != "win32" else None  # Windows has TCP sockets


def _start(orders: Orders, scratch: Path) -> tuple[Any, list[str]]:
    capacity = orders.capacity or Capacity.here(orders.uses_torch)
    code = unpack(orders.user_files, scratch / "code")
    os.environ["PYTHONPATH"] = os.pathsep.join([str(code), os.environ["PYTHONPATH"]])
    os.environ[VISIBLE] = ",".join(card.id for card in capacity.cards)
    os.environ[PRELOAD] = " ".join(orders.preload)
    options: dict[str, Any] = {
        "num_cpus": capacity.cpus,
        "num_gpus": len(capacity.cards),
        "memory": capacity.memory,
        "object_store_memory": capacity.object_store,
        "temp_dir": str(scratch),
    }
    if orders.port:
        options["gcs_address"] = f"{orders.host}:{orders.port}"
        options["node_ip_address"] = address_towards(orders.host)
    else:
        options["node_ip_address"] = orders.host
        options["_system_config"] = {
            # Tune's actors have a runtime environment, so a worker started ahead never serves one.
            "enable_worker_prestart": False,
            "prestart_worker_first_driver": False,
            "preload_python_modules": ["trainables.preload"],
            "worker_register_timeout_seconds": 600,  # imports from a busy network disk are slow
        }
    return start_node(options), capacity.notes


def _complaints(scratch: Path) -> str:
    """The ends of the error logs, where a process of Ray's that died says why."""
    logs = sorted(scratch.glob("session_2*/logs/*.err"))
    ends = {log.name: last_lines(log.read_bytes()) for log in logs}
    return "\n".join(f"{name}:{lines}" for name, lines in ends.items() if lines)


def last_lines(log: bytes) -> str:
    """Indented, and without the native stack that Ray prints after a cause."""
    lines = log.decode(errors="replace").splitlines()
    telling = [line for line in lines if line.strip() and not NATIVE_FRAME.search(line)]
    return "".join(f"\n  {line}" for line in telling[-LOG_LINES:])


def _has_crashed() -> bool:
    with suppress(psutil.NoSuchProcess):
        return any(child.status() == psutil.STATUS_ZOMBIE for child in psutil.Process().children())
    return False


def _end(scratch: Path) -> NoReturn:
    """Nothing of Ray's is worth a graceful exit, which takes seconds."""
    while sum(map(_kill, psutil.Process().children(recursive=True))):
        time.sleep(0.01)
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)


def _kill(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        if process.status() != psutil.STATUS_ZOMBIE:
            process.kill()
            return True
    return False


def _outlast_sigterm() -> None:
    """SLURM signals all of a job's processes at once, and a driver whose head is gone hangs."""
    signal.signal(signal.SIGTERM, lambda *_: None)
    if sys.platform != "win32":  # Ray's processes set their own handlers, but inherit the mask
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])


def main() -> None:
    collect_rarely()
    orders = Orders(**pickle.loads(base64.b64decode(sys.stdin.buffer.readline())))
    # Ray's processes inherit the standard streams, and must not hold the driver's pipes.
    lifeline, answers = os.dup(0), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    scratch = Path(tempfile.mkdtemp("", "sed-", scratch_parent()))
    answered = threading.Event()

    def answer(**content: object) -> None:
        answered.set()
        with suppress(BrokenPipeError):
            print(json.dumps(content), file=answers, flush=True)

    def fail(cause: str) -> NoReturn:
        answer(error=f"{cause}\n{_complaints(scratch)}".strip())
        _end(scratch)

    def end_with_the_driver() -> None:
        os.read(lifeline, 1)
        _end(scratch)

    def fail_early() -> None:
        """Ray itself would wait half a minute for a process that is already dead."""
        while not answered.wait(0.5):
            if _has_crashed() and not answered.wait(0.5) and _has_crashed():
                fail("One of its processes died.")

    if orders.port:
        signal.signal(signal.SIGTERM, lambda *_: _end(scratch))
    else:
        _outlast_sigterm()
    for watch in (end_with_the_driver, fail_early):
        threading.Thread(target=watch, daemon=True).start()
    try:
        node, notes = _start(orders, scratch)
    except Exception as error:
        fail("".join(traceback.format_exception_only(error)).strip())
    answer(address=node.gcs_address, notes=notes)
    threading.Event().wait()


if __name__ == "__main__":
    main()
