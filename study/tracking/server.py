"""MLflow's web server for an `--out` folder, on loopback."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from sedcore.errors import InputError
from study.errors import StudyError
from study.tracking.database import Database
from study.tracking.store import DEFAULTS, tracking_uri

HOST = "127.0.0.1"
USUAL_PORT = 5000


@contextmanager
def serving(out: Path, port: int | None) -> Iterator[tuple[str, subprocess.Popen[bytes]]]:
    """Yields the server's address once it answers, and its process."""
    port = _free_port(port)
    command = [sys.executable, "-P", "-m", "mlflow", "server", "--workers", "1"]
    command += ["--host", HOST, "--port", str(port), "--backend-store-uri", tracking_uri(out)]
    artifacts = Database(out).artifacts.as_uri()
    command += ["--default-artifact-root", artifacts, "--no-serve-artifacts"]
    environment = (
        DEFAULTS
        | dict(os.environ)
        | {"MLFLOW_LOGGING_LEVEL": "ERROR", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    )
    with tempfile.TemporaryFile() as log:
        server = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
        try:
            while not _listens(port):
                if server.poll() is not None:
                    log.seek(0)
                    raise StudyError(f"MLflow did not start:\n{log.read().decode()[-2000:]}")
                time.sleep(0.2)
            yield f"http://{HOST}:{port}", server
        finally:
            with suppress(psutil.NoSuchProcess):
                for process in psutil.Process(server.pid).children(recursive=True):
                    process.kill()
            server.kill()
            server.wait()


def _free_port(wanted: int | None) -> int:
    for port in [wanted] if wanted else [USUAL_PORT, 0]:
        with suppress(OSError), socket.create_server((HOST, port)) as probe:
            return int(probe.getsockname()[1])
    raise InputError(f"Port {wanted} is not free. Choose another --port.")


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
