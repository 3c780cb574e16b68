"""The `report` command on a large study."""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmarks.measuring import Figures, apart, run_command, workspace
from tests.support.auditing import cheap_study, command

SETTINGS, SEEDS, EPOCHS = 30, 100, 20


def _with_whole_curves(planned: Any, job: Any) -> Iterator[Any]:
    from tests.support.playing import made_up_work

    for sent in made_up_work(planned, job):
        if sent.outcome:
            first = sent.outcome.curve[0]
            curve = [first | {"epoch": epoch + 1} for epoch in range(EPOCHS)]
            sent.outcome = replace(sent.outcome, curve=curve)
        yield sent


def fill_ledger(folder: Path) -> None:
    """Through the real planner, with made-up scores for the embedded corpus's clips."""
    from tests.support.playing import simulate

    settings = {f"s{number}": {"quality": 0.3 + number / 1000} for number in range(SETTINGS)}
    content = {"settings": settings, "control": "s0", "seeds": SEEDS, "config": {"epochs": EPOCHS}}
    simulate(cheap_study(folder, content), None, folder, work=_with_whole_curves)


def report() -> Figures:
    """3,000 runs. A study fills MLflow as it goes, so only the first figure includes that."""
    with workspace() as folder:
        apart(fill_ledger, folder)
        words = command("report", "trial_study", "--out", folder)
        first = run_command(words)
        shutil.rmtree(folder / "trial_study")
        written, unchanged = run_command(words), run_command(words)
    return {
        "seconds_with_mlflow_rebuilt": first.seconds,
        "seconds": written.seconds,
        "seconds_unchanged": unchanged.seconds,
        "peak_gb": written.peak_gb,
    }
