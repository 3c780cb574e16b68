"""Finding a running Ray cluster and joining it, or starting a private Ray on loopback."""

import logging
import os
import secrets
import shutil
import socket
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from study.errors import StudyError

QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_DISABLE_IMPORT_WARNING": "1",
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",
    "RAY_AIR_NEW_OUTPUT": "0",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000",  # the ledger is what a restart reads
    "TUNE_MAX_PENDING_TRIALS_PG": "10000",  # the searcher holds back what does not fit
}
LONGEST_TEMPORARY_PATH = 24  # Ray's sockets lie deep below it, and their paths end at 103 bytes


def package_folders() -> list[Path]:
    root = Path(__file__).parents[2]
    return [root / package for package in ("sedcore", "search_spaces", "trainables", "study")]


def running_cluster() -> str | None:
    """The address in RAY_ADDRESS, or of a cluster that this machine is part of."""
    if (ray := sys.modules.get("ray")) and ray.is_initialized():
        return str(ray.get_runtime_context().gcs_address)
    wanted = os.environ.get("RAY_ADDRESS", "")
    if wanted == "local":
        return None
    address = wanted
    if wanted in ("", "auto"):
        temporary = os.environ.get("RAY_TMPDIR") or tempfile.gettempdir()
        note = Path(temporary) / "ray" / "ray_current_cluster"
        address = note.read_text().strip() if os.access(note, os.R_OK) else ""
    # Ray would retry a dead address for minutes, and the note outlives a cluster that crashed.
    if address and _answers(address):
        return address
    if wanted:
        raise StudyError(f"No Ray cluster answers at RAY_ADDRESS={wanted}. Start it, or unset it.")
    return None


def _answers(address: str) -> bool:
    host, _, port = address.rpartition(":")
    try:
        socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()
    except (OSError, ValueError):
        return False
    return True


@contextmanager
def embedded_ray(cpus: int, user_files: Mapping[Path, Path]) -> Iterator[None]:
    """Listens on loopback alone, demands a token of its own, and contacts nobody."""
    parent = "/tmp" if len(tempfile.gettempdir()) > LONGEST_TEMPORARY_PATH else None
    with tempfile.TemporaryDirectory("", "sed-", parent, ignore_cleanup_errors=True) as scratch:
        # Without this file in HOME, Ray asks cloud metadata addresses where it is running.
        (Path(scratch) / "ray_bootstrap_config.yaml").write_text("{}")
        private = {
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": _token(),
        }
        with _environment(QUIET | private):
            import ray

            from trainables.worker import REAL_HOME

            ray._private.ray_constants.ENABLE_RAY_CLUSTER = False  # if imported before now
            code = [_staged(user_files, Path(scratch) / "code"), Path(__file__).parents[2]]
            for_children = {
                "HOME": scratch,
                REAL_HOME: str(Path.home()),
                "PYTHONPATH": os.pathsep.join([*map(str, code), os.environ.get("PYTHONPATH", "")]),
            }
            try:
                with _environment(for_children):
                    _init("local", num_cpus=cpus, include_dashboard=False, _temp_dir=scratch)
                yield
            finally:
                ray.shutdown()


@contextmanager
def joined_ray(address: str, user_files: Mapping[Path, Path]) -> Iterator[None]:
    """Sends the driver's code along, so that every node trains with what the ledger records."""
    with tempfile.TemporaryDirectory(prefix="sed-") as scratch, _environment(QUIET):
        import ray

        if ray.is_initialized():  # by the caller, whose business it stays
            yield
            return
        modules = [*package_folders(), *_staged(user_files, Path(scratch)).iterdir()]
        environment = {"py_modules": list(map(str, modules)), "excludes": ["__pycache__"]}
        try:
            try:
                _init(address, runtime_env=environment)
            except (ConnectionError, ray.exceptions.RayError) as error:
                raise StudyError(
                    f"Cannot join the Ray cluster at {address}: {error}\n"
                    "To train on this machine alone, set RAY_ADDRESS=local."
                ) from None
            yield
        finally:
            ray.shutdown()


def _init(address: str, **options: object) -> None:
    import ray

    # Failures reach the user through the ledger, once each.
    ray.init(address, logging_level=logging.CRITICAL, log_to_driver=False, **options)  # type: ignore[arg-type]


def _staged(files: Mapping[Path, Path], folder: Path) -> Path:
    """A copy, so that editing a trainer while a study runs changes no run behind its digest."""
    folder.mkdir(exist_ok=True)
    for relative, file in files.items():
        (folder / relative).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, folder / relative)
    return folder


@cache
def _token() -> str:
    """One for the process, since Ray keeps the first that it reads."""
    return secrets.token_hex(32)


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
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
