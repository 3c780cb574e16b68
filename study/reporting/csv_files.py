"""A study's results at full precision. No choice of rows, labels or units reaches these files."""

from collections.abc import Iterator, Sequence
from typing import Any

from study.ledger.names import Column
from study.ledger.results import Results
from study.ledger.run import sample_of
from study.reporting.decodings import DECODINGS
from study.reporting.formats import csv_text
from study.reporting.scores import class_metric, class_samples, ensemble_name, splits_of
from study.statistics.samples import Sample

Row = dict[str, Any]
CONTRACT_COLUMNS = {
    "runs": ("stage", "setting", "seed", "status"),
    "comparisons": (
        *("a", "b", "metric", "test", "n_a", "n_b", "difference", "ci_low", "ci_high"),
        *("t", "df", "p", "p_adjusted", "verdict"),
    ),
}
"""These two files are always written, with these columns first."""


def csv_files(results: Results, run_rows: Sequence[Row]) -> dict[str, str]:
    files = {
        "runs": run_rows,
        "comparisons": [c.as_row() for c in results.comparisons + results.validation_comparisons],
        "settings": list(_settings(results)),
        "classes": list(_classes(results)),
    }
    return {
        f"{name}.csv": csv_text(rows, CONTRACT_COLUMNS.get(name, ()))
        for name, rows in files.items()
        if rows or name in CONTRACT_COLUMNS
    }


def _settings(results: Results) -> Iterator[Row]:
    def row(setting: str, column: Column, sample: Sample) -> Row:
        is_own = column.metric == results.column.metric
        higher_is_better = results.manifest.protocol.higher_is_better or not is_own
        return {"setting": setting, "metric": str(column), **_summary(sample, higher_is_better)}

    for split in splits_of(results):
        for name, runs in results.settings().items():
            for column in dict.fromkeys(column for run in runs for column in run.scores):
                if column.split == split:
                    yield row(name, column, sample_of(runs, column))
        if ensemble := results.manifest.teacher:
            for metric, score in ensemble.metrics.items():
                if (column := Column.parse(metric)).split == split:
                    yield row(ensemble_name(ensemble), column, Sample.of({0: score}))


def _classes(results: Results) -> Iterator[Row]:
    own = class_metric(results)
    for split in splits_of(results):
        for metric in dict.fromkeys([own, *(DECODINGS if own in DECODINGS else ())]):
            column = Column(split, metric)
            for label, samples in class_samples(results, column).items():
                for name, sample in samples.items():
                    yield {"setting": name, "metric": str(column), "class": label} | _summary(
                        sample
                    )


def _summary(sample: Sample, higher_is_better: bool = True) -> Row:
    low, high = sample.interval or (None, None)
    best = (max if higher_is_better else min)(sample.scores.values(), default=None)
    summary = {"n": sample.n, "planned": sample.planned, "mean": sample.mean, "sd": sample.sd}
    return summary | {"ci_low": low, "ci_high": high, "best": best}
