"""sed-study from Python: run a study, load its runs, compare results, detect events."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import pyarrow as pa

from search_spaces.configs import Given
from search_spaces.schema import Preset, Test
from search_spaces.source import default_preset
from sedcore.errors import InputError, nearest
from study.errors import StudyError
from study.ledger.layout import study_name
from study.ledger.manifest import StaleChoice
from study.ledger.results import Results
from study.ledger.store import Ledger
from study.statistics.decision import Pair
from study.statistics.outside import Source, compare_results

if TYPE_CHECKING:
    from sedcore.model_file import load_detector

__all__ = ["InputError", "StudyError", "compare", "load_detector", "load_runs", "run_study"]


def __getattr__(name: str) -> Any:
    """Importing torch would take five times as long as `compare` or `load_runs`."""
    if name != "load_detector":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from sedcore.model_file import load_detector

    return load_detector


def run_study(
    study: str | Path,
    *,
    data: str | Path | None = None,
    preset: Preset | None = None,
    out: str | Path = "results",
    changes: Mapping[str, Any] | None = None,
    stale: StaleChoice | None = None,
    quiet: bool = False,
) -> Results:
    """Like `sed-study run`. `changes` holds what `--set` would, such as `{"seeds": 10}`.

    Check `Results.missing`: failed runs are recorded, and raise nothing.
    """
    from search_spaces.loader import load_study
    from study.execution.runner import Runner
    from study.execution.watcher import Watcher
    from study.terminal import TerminalWatcher

    for name, value, kind in (("stale", stale, StaleChoice), ("preset", preset, Preset)):
        if value not in (None, *get_args(kind)):
            raise InputError(f"{name} cannot be {value!r}. {nearest(str(value), get_args(kind))}")
    given = {key: Given(value, f"changes[{key!r}]") for key, value in (changes or {}).items()}
    loaded = load_study(study, preset or default_preset(data), given)
    watcher = Watcher() if quiet else TerminalWatcher()
    published = Runner(loaded, Path(data) if data else None, Path(out), watcher, stale).run()
    if published.tracking_error:
        watcher.warn(f"MLflow could not be written ({published.tracking_error}).")
    return published.results


def load_runs(study: str | Path, out: str | Path = "results") -> pa.Table:
    """The rows of runs.csv, read from the ledger. `.to_pandas()` gives a data frame."""
    return pa.Table.from_pylist(Results.load(Ledger(Path(out)), study_name(study)).run_rows())


def compare(
    scores: Source,
    *,
    control: str | None = None,
    pairs: Sequence[Pair] = (),
    test: Test | None = None,
    alpha: float = 0.05,
    margin: float | None = None,
    lower_is_better: bool | None = None,
    setting: str | Sequence[str] | None = None,
    seed: str | None = None,
    score: str | None = None,
) -> pa.Table:
    """Like `sed-study compare`, on a file or on each setting's scores by seed.

    In a list, the position is the seed, so lists of one length get the paired test.
    `setting`, `seed` and `score` name a file's columns.
    """
    compared = compare_results(
        scores,
        control=control,
        pairs=pairs,
        test=test,
        alpha=alpha,
        margin=margin,
        lower_is_better=lower_is_better,
        setting=setting,
        seed=seed,
        score=score,
    )
    return pa.Table.from_pylist([comparison.as_row() for comparison in compared.comparisons])
