"""What a command and a function share: each run is a process, a folder and a log."""

import os
import platform
import signal
import subprocess
import tempfile
import time
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sedcore.errors import InputError
from sedcore.files import as_json, cache_folder, digest, write_whole
from sedcore.scoring.metrics import STANDARD_METRICS
from sedcore.source_code import Files, is_below
from trainables.jobs import REPORT_SECONDS, Reports, Scoring, Training
from trainables.messages import Outcome, Report
from trainables.methods.leavings import SCORES_FILE, outcome_of, score_outputs
from trainables.methods.method import Fields, Method
from trainables.worker import program_environment

LOG, OWN_FOLDER = "output.log", "files"
SHOWN_LINES = 15
SENT_LOG_BYTES = 1_000_000
WATCHDOG = 'exec 3<&0; (read _ <&3; kill -TERM "-$0" && sleep 3 && kill -KILL "-$0") &'
"""Ends a process group once its input closes, as it does however the worker ends."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Program(Method):
    """Its config is a plain mapping of fields."""

    home: Path
    """Its working folder, which `files` lie under."""

    @abstractmethod
    def check_fields(self, fields: Fields, shared: Iterable[str]) -> None:
        """Refuses a config that lacks a value that the program needs. `shared` helps a hint."""

    @abstractmethod
    def words(self, job: Training, folder: Path) -> list[str]:
        """The command line of a run whose own folder is `folder`. It may write beside that."""

    def fields(self, config: Any) -> Fields:
        values: Fields = as_json(config)
        return values

    def metrics(self, config: Any) -> tuple[str, ...]:
        return STANDARD_METRICS

    def train(self, job: Training) -> Reports:
        place = _place_on_this_node(job.folder)
        folder, log, start = place / OWN_FOLDER, place / LOG, time.perf_counter()
        folder.mkdir(parents=True, exist_ok=True)
        (folder / SCORES_FILE).unlink(missing_ok=True)  # an earlier attempt's
        words = self.words(job, folder)
        with _working_folder(self.home, self.files) as home:
            try:
                with _running(words, home, log, job.threads) as process:
                    yield from _watching(process, log)
            except OSError as error:
                problem = f"Cannot start {words[0]}: {error.strerror}."
                yield Report(outcome=Outcome(status="failed", error=problem))
                return
        seconds, tail = {"training": time.perf_counter() - start}, _tail(log, SENT_LOG_BYTES)
        outcome = _outcome(process.returncode, folder, log, job)
        outcome = replace(outcome, seconds=seconds, log=tail, hardware=platform.machine())
        yield Report(progress=1.0, outcome=outcome)

    def score(self, job: Scoring) -> Outcome:
        return score_outputs(job)


def _outcome(status: int, folder: Path, log: Path, job: Training) -> Outcome:
    if status:
        return _failure(_how_it_ended(status), log, may_pass=True)
    try:
        return outcome_of(folder, job)
    except InputError as error:  # running it again would leave the same
        return _failure(str(error), log, may_pass=False)


def _place_on_this_node(place: Path) -> Path:
    """Under `--out`, if this node has that folder."""
    out = place.parents[1]
    return place if out.is_dir() else cache_folder() / "program-runs" / digest(out) / place.name


@contextmanager
def _working_folder(home: Path, files: Files) -> Iterator[Path]:
    """`home`, if this node has it with the very code that the run is recorded under."""
    inside = {path: content for path, content in files.items() if is_below(path)}
    if home.is_dir() and all(
        (home / path).is_file() and (home / path).read_bytes() == content
        for path, content in inside.items()
    ):
        yield home
        return
    with tempfile.TemporaryDirectory(prefix="sed-code-") as name:
        for path, content in inside.items():
            write_whole(Path(name, path), content)
            Path(name, path).chmod(0o755)
        _link_the_rest(home, Path(name))
        yield Path(name)


def _link_the_rest(home: Path, copy: Path) -> None:
    """After an edit during the study, the old code must still find the data beside it."""
    for entry in home.iterdir() if home.is_dir() else ():
        if (copy / entry.name).is_dir():
            _link_the_rest(entry, copy / entry.name)
        elif not (copy / entry.name).exists() and entry.name != "__pycache__":
            (copy / entry.name).symlink_to(entry)


@contextmanager
def _running(
    words: list[str], home: Path, log: Path, threads: int
) -> Iterator["subprocess.Popen[bytes]"]:
    environment = program_environment(threads) | {"PYTHONUNBUFFERED": "1"}
    with log.open("ab") as output:
        process = subprocess.Popen(
            words,
            cwd=home,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        with _watchdog(process.pid):
            yield process
    finally:
        process.terminate()


@contextmanager
def _watchdog(group: int) -> Iterator[None]:
    if os.name != "posix":
        yield
        return
    words = ["/bin/sh", "-c", WATCHDOG, str(group)]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        words, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
    ):
        yield


def _watching(process: "subprocess.Popen[bytes]", log: Path) -> Reports:
    size = -1
    while process.returncode is None:
        size, earlier = log.stat().st_size, size
        yield Report(line="".join(_last_lines(log)[-1:]), is_news=size != earlier)
        with suppress(subprocess.TimeoutExpired):
            process.wait(REPORT_SECONDS)


def _how_it_ended(status: int) -> str:
    if status < 0:
        return f"The program was ended by {signal.Signals(-status).name}."
    return f"The program ended with exit status {status}."


def _failure(problem: str, log: Path, *, may_pass: bool) -> Outcome:
    error = summary = problem
    if lines := _last_lines(log):
        error += f" The end of {log} on {platform.node()}:" + "".join(f"\n  {x}" for x in lines)
        summary += f" Its last line: {lines[-1].strip()}"
    return Outcome(status="failed", error=error, summary=summary, may_pass=may_pass)


def _last_lines(log: Path) -> list[str]:
    lines = _tail(log, 8000).decode(errors="replace").splitlines()
    return [line for line in lines if line.strip()][-SHOWN_LINES:]


def _tail(log: Path, size: int) -> bytes:
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - size))
        return file.read()
