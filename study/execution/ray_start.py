"""Finding a running Ray cluster, and connecting the driver to a Ray."""

import gc
import logging
import os
import socket
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sedcore.errors import InputError
from study.errors import StudyError
from study.execution.ray_internals import job_without_driver_paths, nothing_printed_by_ray
from study.execution.signals import handlers_kept

QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AIR_NEW_OUTPUT": "0",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000",  # the ledger is what a restart reads
    "TUNE_MAX_PENDING_TRIALS_PG": "10000",  # the searcher holds back what does not fit
}


def package_folders() -> list[Path]:
    root = Path(__file__).parents[2]
    return [root / package for package in ("sedcore", "search_spaces", "trainables", "study")]


def unpack(files: Mapping[Path, bytes], folder: Path) -> Path:
    folder.mkdir(exist_ok=True)
    for relative, content in files.items():
        (folder / relative).parent.mkdir(parents=True, exist_ok=True)
        (folder / relative).write_bytes(content)
    return folder


def running_cluster(*, in_slurm_job: bool = False) -> str | None:
    """The address in RAY_ADDRESS, or of a cluster that this machine is part of."""
    if (ray := sys.modules.get("ray")) and ray.is_initialized():
        if ray.util.client.ray.is_connected():
            raise _no_ray_client("This process is connected through Ray Client")
        return str(ray.get_runtime_context().gcs_address)
    wanted = os.environ.get("RAY_ADDRESS", "")
    if "://" in wanted:
        raise _no_ray_client(f"RAY_ADDRESS={wanted} is for Ray Client or Ray Jobs")
    if wanted == "local" or (in_slurm_job and not wanted):  # a Ray on a shared node is not ours
        return None
    address = wanted
    if wanted in ("", "auto"):
        note = ray_temporary_folder() / "ray" / "ray_current_cluster"
        address = note.read_text().strip() if os.access(note, os.R_OK) else ""
    # Ray would retry a dead address for minutes, and the note outlives a cluster that crashed.
    if address and _answers(address):
        return address
    if wanted:
        raise StudyError(f"No Ray cluster answers at RAY_ADDRESS={wanted}. Start it, or unset it.")
    return None


def _no_ray_client(cause: str) -> InputError:
    return InputError(
        f"{cause}. Over that, Tune would run on the cluster, away from the results folder that it "
        "must write. Use --cluster cluster.yaml, or run sed-study on one of the cluster's nodes "
        "with RAY_ADDRESS=auto."
    )


def ray_temporary_folder() -> Path:
    """Ray's own rule, which on macOS passes over TMPDIR. Asking Ray would mean importing it."""
    by_system = {"linux": os.environ.get("TMPDIR", "/tmp"), "darwin": "/tmp"}
    return Path(
        os.environ.get("RAY_TMPDIR") or by_system.get(sys.platform) or tempfile.gettempdir()
    )


def _answers(address: str) -> bool:
    host, _, port = address.rpartition(":")
    try:
        socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()
    except (OSError, ValueError):
        return False
    return True


@contextmanager
def joined_ray(address: str, user_files: Mapping[Path, bytes]) -> Iterator[None]:
    """Sends the driver's code along, so that every node trains with what the ledger records."""
    with tempfile.TemporaryDirectory(prefix="sed-") as scratch, environment(QUIET):
        import ray

        if ray.is_initialized():  # by the caller, whose business it stays
            if user_files:
                raise InputError(
                    "This process is already connected to Ray, so the study cannot send your code "
                    "to the workers. Call ray.shutdown() first: the study connects by itself."
                )
            yield
            return
        modules = [*package_folders(), *unpack(user_files, Path(scratch)).iterdir()]
        code = {"py_modules": list(map(str, modules)), "excludes": ["__pycache__"]}
        with connected(address, runtime_env=code):
            yield


@contextmanager
def connected(address: str, **options: Any) -> Iterator[None]:
    import ray

    try:
        try:
            # Failures reach the user through the ledger, once each.
            options |= {"logging_level": logging.CRITICAL, "log_to_driver": False}
            with handlers_kept(), environment({"RAY_RUNTIME_ENV_IGNORE_GITIGNORE": "1"}):
                ray.init(address, job_config=job_without_driver_paths(), **options)
        except (ConnectionError, ray.exceptions.RayError) as error:
            raise StudyError(
                f"Cannot join the Ray cluster at {address}: {error}\n"
                "To train on this machine alone, set RAY_ADDRESS=local."
            ) from None
        with nothing_printed_by_ray():
            yield
    finally:
        # Tune leaves references in cycles. If another thread frees one now, Ray ends the process.
        with _no_garbage_collection():
            ray.shutdown()


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    def is_collecting() -> bool:
        cycle: list[object] = []
        cycle.append(cycle)
        del cycle
        return not gc.collect(0)  # which finds nothing while another thread is at it

    was_enabled = gc.isenabled()
    gc.disable()
    try:
        while is_collecting():
            time.sleep(0.01)
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
