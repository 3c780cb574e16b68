"""The scores of each setting: overall, for each class, and for each trial of a search."""

from collections.abc import Mapping
from typing import Any

from sedcore.errors import counted
from study.ledger.names import Column
from study.ledger.results import Results
from study.ledger.run import Run, sample_of
from study.reporting.table import Table
from study.reporting.wording import (
    NOTHING,
    SPLIT_TITLES,
    assignments,
    coverage,
    interval,
    mean_and_sd,
    metric_title,
    number,
)
from study.statistics.samples import Sample

SAMPLE_HEADER = ["n", "mean ± sd", "95 % interval", "best"]


def _record(sample: Sample) -> dict[str, Any]:
    low, high = sample.interval or (None, None)
    summary = {"n": sample.n, "planned": sample.planned, "mean": sample.mean, "sd": sample.sd}
    best = max(sample.scores.values(), default=None)
    return summary | {"ci_low": low, "ci_high": high, "best": best}


def _cells(sample: Sample) -> list[str]:
    record = _record(sample)
    return [
        str(sample.n) if sample.n == sample.planned else f"{sample.n}/{sample.planned}",
        mean_and_sd(sample.mean, sample.sd),
        interval(record["ci_low"], record["ci_high"]),
        number(record["best"]),
    ]


def sample_table(samples: Mapping[str, Sample], metric: str) -> Table:
    return Table(
        title=f"Scores: {metric_title(metric)}",
        header=["setting", *SAMPLE_HEADER],
        body=[[name, *_cells(sample)] for name, sample in samples.items()],
    )


def data_context(results: Results, prefix: str) -> str:
    data, split = results.manifest.data, SPLIT_TITLES[prefix]
    if data is None:
        return ""
    context = (
        f"Data: {data.name}, {split} split ({coverage(*data.clips[split])}). "
        f"Preset: {results.manifest.preset}."
    )
    partial = [f"{name} {coverage(*n)}" for name, n in data.clips.items() if n[0] < n[1]]
    if partial:
        context += f" Audio is missing: {', '.join(partial)}."
    if "test" not in data.clips:
        context += " The corpus has no test split; validation scores are optimistic."
    if results.manifest.teacher:
        context += " All students share one teacher."
    return context


def split_table(results: Results, prefix: str) -> Table:
    """The study's metric, with tagging F1 beside it: the mean, and that of the best run."""
    name = results.column.metric
    metric, tagging = Column.parse(f"{prefix}_{name}"), Column.parse(f"{prefix}_tagging_f1")
    body, records = [], []
    for setting, runs in results.settings().items():
        tags = sample_of(runs, tagging)
        best = max(runs, key=lambda run: run.score(metric) or 0.0)
        beside = [mean_and_sd(tags.mean, tags.sd), number(best.score(tagging))]
        body.append([setting, *_cells(sample_of(runs, metric)), *beside])
        for column in dict.fromkeys(m for run in runs for m in run.scores):
            if column.split == metric.split:
                summary = _record(sample_of(runs, column))
                records.append({"setting": setting, "metric": str(column), **summary})
    if teacher := results.manifest.teacher:
        setting = f"teacher (mean of {counted(teacher.members, 'model')})"
        scores = {m: Sample.of({0: x}) for m, x in teacher.metrics.items() if m.startswith(prefix)}
        body.append(
            [setting, *_cells(scores[str(metric)]), number(scores[str(tagging)].mean), NOTHING]
        )
        records += [{"setting": setting, "metric": m, **_record(s)} for m, s in scores.items()]
    return Table(
        title=f"Scores: {metric_title(metric)}",
        header=["setting", *SAMPLE_HEADER, "tagging F1", "of best"],
        body=body,
        caption=f"{data_context(results, prefix)} The last column is the best run's tagging F1.",
        csv_name="settings",
        records=records,
        is_detail=metric != results.column,
    )


def class_table(results: Results, prefix: str) -> Table:
    name = results.column.metric
    metric = f"{prefix}_{name if name.endswith('f1') else 'event_f1'}"

    def score(run: Run, label: str) -> float | None:
        return run.per_class(Column.parse(metric)).get(label)

    settings = results.settings()
    samples = {
        label: [
            Sample.of({r.slot.seed: score(r, label) for r in runs}) for runs in settings.values()
        ]
        for label in (results.manifest.data.classes if results.manifest.data else ())
    }
    return Table(
        title=f"Classes: {metric_title(metric)}",
        header=["class", *settings],
        body=[[label, *(mean_and_sd(s.mean, s.sd) for s in row)] for label, row in samples.items()],
        caption=f"Mean ± sd over seeds. {data_context(results, prefix)}",
        csv_name="classes",
        records=[
            {"setting": setting, "metric": metric, "class": label, **_record(sample)}
            for label, row in samples.items()
            for setting, sample in zip(settings, row, strict=True)
        ],
        is_detail=True,
    )


def search_table(results: Results) -> Table:
    metric, finalists = (
        Column("validation", results.manifest.metric_of("search")),
        results.settings(),
    )
    trials = {name: sample_of(runs, metric) for name, runs in results.settings("search").items()}
    values = {name: runs[0].slot.values for name, runs in results.settings("search").items()}
    ranked = sorted(trials, key=lambda name: -(trials[name].mean or 0.0))
    return Table(
        title="Search",
        header=["trial", "values", metric_title(metric), "finalist"],
        body=[
            [
                name,
                assignments(values[name]),
                mean_and_sd(trials[name].mean, trials[name].sd),
                "yes" if name in finalists else "",
            ]
            for name in ranked
        ],
        text_columns=frozenset({0, 1, 3}),
        caption="Validation scores. The best of many looks better than it is, so the finalists "
        "run again on fresh seeds, and only those runs are tested.",
    )
