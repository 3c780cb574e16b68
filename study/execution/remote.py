"""Runs a study on the head of a cluster that `ray up` started, and brings its ledger back."""

import platform
import re
import shlex
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path

from sedcore.errors import InputError
from sedcore.files import digest
from study.errors import StudyError
from study.execution.head import Head
from study.execution.runner import Runner
from study.execution.sending import PRODUCT, stage_study
from study.execution.signals import stop_on_sigterm
from study.ledger.layout import ARCHIVE_MARK
from study.ledger.states import States
from study.ledger.store import Ledger
from study.reporting.publish import Published, republish

HOME = ".sed-study"
"""Under the login's home on the head. cluster.yaml puts the venv there too."""
MIRROR = ("--copy-links", "--delete", "--exclude=*.pyc")
FETCH_SECONDS = 30


def run_remotely(runner: Runner, cluster_file: Path, *, dry_run: bool) -> Published | None:
    ledger, name = Ledger(runner.out, runner.watcher.warn), runner.study.name
    head, out = Head.of(cluster_file), f"{_place('work', runner.out)}/out"
    here, there, stored = f"{runner.out.resolve()}/", f":{out}/", _stored_by(name)
    runner.watcher.fact("Sending", f"the study to the cluster's head, {head.login}")
    earlier = ledger.studies()
    with stop_on_sigterm(), nullcontext() if dry_run else ledger.locked(name):
        if not dry_run:
            ledger.study_path(name, States.FILE).unlink(missing_ok=True)  # an earlier call's
        command = _send(runner, head, out) + " --dry-run" * dry_run
        if runner.out.exists():
            head.copy(here, there, "--update", *stored)  # the head may hold what never came home
        with nullcontext() if dry_run else _fetching(partial(head.copy, there, here), stored):
            status = head.run(command)
    if status == 130:
        raise KeyboardInterrupt
    if status:
        raise (InputError if status == 2 else StudyError)("The study stopped on the head.")
    if dry_run:
        return None
    archived = [
        s for s in ledger.studies() if s.startswith(name + ARCHIVE_MARK) and s not in earlier
    ]
    published = republish(Ledger(runner.out, runner.watcher.warn), [*archived, name])[-1]
    for run in published.results.runs:
        if run.status in ("finished", "diverged"):  # the head has dropped its own
            ledger.drop_checkpoint(run.slot.record)
    return published


def _place(kind: str, path: Path) -> str:
    """The head's folder for a folder of this machine."""
    return f"{HOME}/{kind}/{digest(platform.node(), str(path.resolve()))}"


def _send(runner: Runner, head: Head, out: str) -> str:
    """Copies the code, the study and the corpus. Returns the line that runs the study there."""
    inputs = f"{_place('work', runner.out)}/{digest(runner.study.name)}"
    head.run(f"mkdir -p {inputs} {out} {HOME}/corpora")
    with tempfile.TemporaryDirectory(prefix="sed-") as scratch:
        home, arguments = stage_study(runner.study, Path(scratch))
        head.copy(f"{scratch}/", f":{inputs}/", *MIRROR)
    arguments += ["--no-summary", *([f"--stale={runner.stale}"] if runner.stale else [])]
    words = [shlex.join(arguments), f'--out="$HOME"/{out}']
    if runner.data:
        words.append(f"--data={_send_corpus(runner.data, head)}")
    variables = f'PATH="$HOME/{HOME}/venv/bin:$PATH" PYTHONPATH="$HOME/{inputs}/{PRODUCT}"'
    variables += " RAY_ADDRESS=auto" + " TTY_COMPATIBLE=0" * (not sys.stderr.isatty())
    return f"cd {inputs}/{home} && {variables} python -P -m study.run {' '.join(words)}"


def _send_corpus(data: Path, head: Head) -> str:
    """Returns its path on the head, for a shell. One that is not here is taken to be there."""
    if not data.exists():
        if data.is_absolute():
            return shlex.quote(str(data))
        return f'"$HOME"/{shlex.quote(data.as_posix().removeprefix("~/"))}'
    from sedcore.data.staging import stage_corpus

    with tempfile.TemporaryDirectory(prefix="sed-") as scratch:
        folder, name = _place("corpora", data), stage_corpus(data, Path(scratch)).name
        head.copy(f"{scratch}/", f":{folder}/", *MIRROR)
    return f'"$HOME"/{folder}/{shlex.quote(name)}'


def _stored_by(study: str) -> list[str]:
    """rsync's rules for the shared store and this study's own entries, without locks."""
    own = "/ledger/studies/" + re.sub(r"([*?\[\\])", r"\\\1", study)
    rules = ["- /ledger/claims/", "- /ledger/studies/*/running", "- /ledger/studies/*/publishing"]
    rules += [f"+ {own}/***", f"+ {own}{ARCHIVE_MARK}*/***", "- /ledger/studies/*"]
    return [
        f"--filter={rule}" for rule in ("- .*", *rules, "+ /ledger/***", "+ /models/***", "- *")
    ]


@contextmanager
def _fetching(fetch: Callable[..., None], stored: list[str]) -> Iterator[None]:
    """Meanwhile, so that `status` works here and a lost head costs little; and once at the end."""
    ended = threading.Event()

    def keep_fetching() -> None:
        while not ended.wait(FETCH_SECONDS):
            with suppress(StudyError):  # the last fetch will say what is wrong
                fetch(*stored)

    (thread := threading.Thread(target=keep_fetching)).start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
        fetch("--filter=+ /program-runs/***", *stored)  # large, and changing until now
