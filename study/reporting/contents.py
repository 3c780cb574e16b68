"""What a study's report says, in any format."""

from collections.abc import Sequence
from dataclasses import replace

from sedcore.scoring.metrics import METRICS
from study.ledger.results import Results
from study.reporting.answer import answer
from study.reporting.cautions import cautions, data_context, older_code_notes
from study.reporting.comparison_tables import comparison_tables, validation_tests
from study.reporting.decodings import OtherDecoding
from study.reporting.document import Document
from study.reporting.score_tables import best_seed_table, class_tables, score_table
from study.reporting.scores import samples_of, splits_of
from study.reporting.setting_tables import search_table, settings_table
from study.reporting.table import Table
from study.reporting.view import ENSEMBLE_ROW, View, chosen_rows, decimals_for
from study.reporting.wording import assignments


def view_of(results: Results, rows: Sequence[str] = (), *, percent: bool = False) -> View:
    manifest, settings, trials = results.manifest, results.settings(), results.settings("search")
    names = [*settings, *[ENSEMBLE_ROW] * bool(manifest.teacher)]
    view = View(
        rows=chosen_rows(rows, names, manifest.labels),
        percent=percent,
        higher_is_better=manifest.protocol.higher_is_better,
        control=manifest.control,
        labels=manifest.labels,
        trials={n: assignments(runs[0].slot.values) for n, runs in trials.items() if n in settings},
    )
    if results.column.metric in METRICS:
        return view
    return replace(view, decimals=decimals_for(run.score(results.column) for run in results.runs))


def opening(
    results: Results, other: OtherDecoding | None, view: View, *, is_running: bool
) -> Document:
    """The report's words, without its tables."""
    samples = samples_of(results, results.column)
    return Document(
        title=results.manifest.name,
        description=results.manifest.description,
        answer=answer(samples, results.comparisons, str(results.column), view),
        cautions=cautions(results, other, view, is_running=is_running),
    )


def study_tables(results: Results, other: OtherDecoding | None, view: View) -> list[Table]:
    protocol, context = results.manifest.protocol, data_context(results, results.column.split)
    tables = [
        *comparison_tables(results.comparisons, protocol, context, view, other),
        *(score_table(results, split, view) for split in splits_of(results)),
        *(table for split in splits_of(results) for table in class_tables(results, split, view)),
        settings_table(results, view),
        best_seed_table(results, view),
        search_table(results, view),
        *validation_tests(results.validation_comparisons, view),
    ]
    older_code = older_code_notes(results, view)
    trials = [
        f"{view.quoted(n)} has {values}." for n, values in view.trials.items() if view.shows(n)
    ]
    notes = {"verdicts": [*trials, *older_code], "scores": older_code}
    return [replace(t, notes=(*notes.get(t.name, ()), *t.notes)) for t in tables if t.body]
