"""Whole studies of equal settings, with a search first, through the real planner and ledger."""

import shutil
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.measuring import workspace
from sedcore.files import digest
from study.planning.lookup import PlannedRun
from tests.support.auditing import cheap_study
from tests.support.corpora import tiny_corpus
from tests.support.playing import made_up_work, simulate

STUDY = {
    "search": {
        "space": {"quality": {"low": 0.1, "high": 0.9}},
        "trials": 8,
        "startup_trials": 8,
        "round_size": 8,
        "seeds": 3,
        "confirm": 1,
    },
    "settings": {"control": {"quality": 0.05}},
    "seeds": 3,
    "metric": "event_f1",
}


def luck(study: int, planned: PlannedRun, split: str, metric: str) -> float:
    """A run is as lucky on test as on validation, so reusing the search's runs would show.

    The control has no luck of its own to hide that.
    """
    if planned.slot.setting == "control":
        return 0.3
    run = digest(study, planned.slot.values, planned.slot.seed)
    return float(np.random.default_rng(int(run, 16)).normal(0.3, 0.015))


def search_then_confirm(studies: int = 400) -> float:
    """The share of studies whose finalist gets a verdict against the control."""
    with workspace() as folder:
        path, corpus = cheap_study(folder, STUDY), tiny_corpus(folder / "tiny")
        return (
            sum(_errs(number, path, corpus, folder / "out") for number in range(studies)) / studies
        )


def _errs(number: int, path: Path, corpus: Path, out: Path) -> bool:
    work = partial(made_up_work, score=partial(luck, number))
    [comparison] = simulate(path, corpus, out, work=work).results.comparisons
    shutil.rmtree(out)
    return bool(comparison.is_decided)
