"""What each setting is, and how the search found its finalists."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from study.ledger.names import Column
from study.ledger.results import Results, value_of
from study.ledger.run import Run, sample_of
from study.reporting.scores import samples_of
from study.reporting.table import Table
from study.reporting.view import View
from study.reporting.wording import NOTHING, assignments, metric_title, sentences
from study.statistics.samples import Sample

WHOLE = math.inf
ENDINGS = {"failed": "failed", "diverged": "diverged", "missing": "not finished"}


class Trial(NamedTuple):
    name: str
    values: dict[str, Any]
    sample: Sample
    epochs: float
    """How far it trained: WHOLE, the rung at which it stopped, or 0 if it lacks a score."""
    outcome: str


def settings_table(results: Results, view: View) -> Table:
    settings = results.settings()
    fields = dict.fromkeys(field for runs in settings.values() for field in runs[0].slot.values)
    varied = sorted(fields, key=lambda field: field != "method")

    def values(runs: Sequence[Run]) -> str:
        run = next((run for run in runs if run.record), runs[0])
        # A trial has every searched field that applies to it.
        unused = results.manifest.space if run.slot.setting in view.trials else {}
        trained = {field: value_of(field, run) for field in varied if field not in unused}
        known = {field: value for field, value in trained.items() if value is not None}
        return assignments(known | run.slot.values) or "the study's defaults"

    names = view.in_order(samples_of(results, results.column))
    has_labels = any(name in view.labels for name in names)
    return Table(
        name="settings",
        title="What each setting is",
        header=["setting", *["name in the files"] * has_labels, "values"],
        body=[[view.marked(n), *[n] * has_labels, values(settings[n])] for n in names],
        text_columns=frozenset(range(2 + has_labels)),
    )


def search_column(results: Results) -> Column:
    return Column("validation", results.manifest.metric_of("search"))


def trials_of(results: Results, view: View) -> list[Trial]:
    """Ranked as the search ranks them: by how far they got, and then by their score there."""
    finalists, trials = results.settings(), []
    for name, runs in results.settings("search").items():
        statuses = {run.status for run in runs}
        epochs, outcome = WHOLE, "finalist" if name in finalists else "trained in full"
        if ending := next((words for s, words in ENDINGS.items() if s in statuses), None):
            epochs, outcome = 0, ending + ", given up" * any(run.slot.given_up for run in runs)
        elif "stopped" in statuses:
            curves = (run.record.curve for run in runs if run.record)
            epochs = max((point["epoch"] for curve in curves for point in curve), default=0)
            outcome = "finalist, " * (name in finalists) + f"stopped at epoch {epochs:g}"
        sample = sample_of(runs, search_column(results))
        trials.append(Trial(name, runs[0].slot.values, sample, epochs, outcome))
    return sorted(trials, key=lambda t: (t.epochs, view.merit(t.sample.mean)), reverse=True)


def search_table(results: Results, view: View) -> Table:
    trials, fields = trials_of(results, view), results.manifest.space
    return Table(
        name="search",
        title="Search",
        header=["trial", "outcome", view.titled(metric_title(search_column(results))), *fields],
        body=[
            [
                view.label(trial.name),
                trial.outcome,
                view.mean_and_sd(trial.sample),
                *(str(trial.values.get(field, NOTHING)) for field in fields),
            ]
            for trial in trials
        ],
        text_columns=frozenset({0, 1, *range(3, 3 + len(fields))}),
        caption=sentences(
            "A trial tries one set of values, and is scored on validation. The best of many looks "
            "better than it is, so the finalists run again on fresh seeds, and only those runs are "
            "tested.",
            "A stopped trial has the score of a shorter run, which is not comparable with the rest."
            * any(0 < trial.epochs < WHOLE for trial in trials),
        ),
        paper_caption="Each trial is one set of values. Finalists ran again on fresh seeds.",
    )
