"""The scores of each setting: overall, of its best seed, and for each class."""

from dataclasses import replace

from sedcore.scoring.metrics import METRICS
from study.ledger.names import Column
from study.ledger.results import Results
from study.reporting.cautions import data_context
from study.reporting.decodings import DECODINGS
from study.reporting.sample_table import Samples, best_of, sample_table
from study.reporting.scores import class_metric, class_samples, ensemble_name, samples_of
from study.reporting.table import Table
from study.reporting.view import ENSEMBLE_ROW, View
from study.reporting.wording import NOTHING, metric_title, sentences

SETTINGS_SIDE_BY_SIDE = 8
MOST_CLASS_TABLES = 3
MEANINGS = {
    "tuned_event_f1": "Tuned thresholds are fitted on validation.",
    "event_f1": "Event F1 counts the events found with the right onset and offset.",
    "tagging_f1": "Tagging F1 asks only which classes a clip holds.",
}
"""Of the metrics that are shown beside a study's own."""


def score_table(results: Results, split: str, view: View) -> Table:
    column, beside = Column(split, results.column.metric), _beside(results, split)
    titled = {_heading(other.metric): samples for other, samples in beside.items()}
    table = sample_table(samples_of(results, column), str(column), view, titled)
    body = table.body
    if (ensemble := results.manifest.teacher) and view.shows(ENSEMBLE_ROW):
        own, *others = (view.score(ensemble.metrics.get(str(c))) for c in [column, *beside])
        body = [*body, [ensemble_name(ensemble), NOTHING, own, NOTHING, *others]]
    metrics = {c.metric for c in [column, *beside] if results.manifest.data}
    meanings = (text for metric, text in sorted(MEANINGS.items()) if metric in metrics)
    return replace(
        table,
        name=_name("scores", results, split),
        body=body,
        caption=sentences(table.caption, *meanings, data_context(results, split)),
        paper_caption=sentences(
            table.paper_caption,
            MEANINGS["tuned_event_f1"] * ("tuned_event_f1" in metrics),
            data_context(results, split),
        ),
        is_detail=column != results.column,
    )


def best_seed_table(results: Results, view: View) -> Table:
    columns, settings = (
        [results.column, *_beside(results, results.column.split)],
        results.settings(),
    )
    body = []
    for name in view.in_order(samples_of(results, results.column)):
        best = max(settings[name], key=lambda run: view.merit(run.score(results.column)))
        if best.score(results.column) is not None:
            scores = (view.score(best.score(column)) for column in columns)
            body.append([view.marked(name), str(best.slot.seed), *scores])
    return Table(
        name="best-seeds",
        title=view.titled(f"Each setting's best seed by {metric_title(results.column)}"),
        header=["setting", "seed", *(_heading(column.metric) for column in columns)],
        body=body,
        caption="Papers often print this run. The best of several is partly luck: compare means.",
        paper_caption=data_context(results, results.column.split),
        is_detail=True,
    )


def class_tables(results: Results, split: str, view: View) -> list[Table]:
    column = Column(split, class_metric(results))
    samples, names = (
        class_samples(results, column),
        view.in_order(samples_of(results, results.column)),
    )
    shown = names[: SETTINGS_SIDE_BY_SIDE * MOST_CLASS_TABLES]
    best = {
        label: {names[at] for at in best_of([row[name].mean for name in names], View())}
        for label, row in samples.items()
    }
    legend = "Each class's best is bold." * any(best.values())
    more = f"The first {len(shown)} of {len(names):,} settings; classes.csv has all."
    return [
        Table(
            name=_name("classes", results, split),
            title=view.titled(f"Classes: {metric_title(column)}"),
            header=["class", *map(view.marked, group)],
            body=[
                [label, *(view.mean_and_sd(row[name]) for name in group)]
                for label, row in samples.items()
            ],
            bold=frozenset(
                (row, position)
                for row, label in enumerate(samples)
                for position, name in enumerate(group, start=1)
                if name in best[label]
            ),
            caption=sentences(
                "Mean ± sd over seeds.",
                more * (len(shown) < len(names)),
                data_context(results, split),
            ),
            legend=legend,
            paper_caption=sentences(
                "Mean ± standard deviation over seeds.", legend, data_context(results, split)
            ),
            is_detail=True,
        )
        for start in range(0, len(shown), SETTINGS_SIDE_BY_SIDE)
        for group in [shown[start : start + SETTINGS_SIDE_BY_SIDE]]
    ]


def _beside(results: Results, split: str) -> dict[Column, Samples]:
    others = (Column(split, metric) for metric in MEANINGS if metric != results.column.metric)
    samples = {column: samples_of(results, column) for column in others}
    return {
        column: of_one for column, of_one in samples.items() if any(s.n for s in of_one.values())
    }


def _heading(metric: str) -> str:
    if metric in DECODINGS:
        return f"event F1 {DECODINGS[metric]}"
    return METRICS[metric].title if metric in METRICS else metric


def _name(kind: str, results: Results, split: str) -> str:
    return kind if split == results.column.split else f"{split}-{kind}"
