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
from study.reporting.wording import assignments, sentences

AT_A_FIXED_THRESHOLD = ("event_f1", "segment_f1", "tagging_f1")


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
    """The tables of scores wait until a setting has one."""
    if not any(run.scores for run in results.runs):
        return []
    tables = [settings_table(results, view), search_table(results, view)]
    if any(run.scores for runs in results.settings().values() for run in runs):
        tables += _tables_of_scores(results, other, view)
    return [_annotated(table, results, view) for table in tables if table.body]


def _tables_of_scores(results: Results, other: OtherDecoding | None, view: View) -> list[Table]:
    protocol, context = results.manifest.protocol, data_context(results, results.column.split)
    return [
        *comparison_tables(results.comparisons, protocol, context, view, other),
        *(score_table(results, split, view) for split in splits_of(results)),
        *(table for split in splits_of(results) for table in class_tables(results, split, view)),
        best_seed_table(results, view),
        *validation_tests(results.validation_comparisons, view),
    ]


def _annotated(table: Table, results: Results, view: View) -> Table:
    """With what the study as a whole has to say of its scores."""
    if not table.name.endswith(("verdicts", "scores", "classes")):
        return table
    trials = [
        f"{view.quoted(name)} has {values}."
        for name, values in view.trials.items()
        if view.shows(name) and table.name == "verdicts"
    ]
    older_code = older_code_notes(results, view) if table.name in ("verdicts", "scores") else []
    preset = f"Preset: {results.manifest.preset}." * bool(results.manifest.data)
    threshold = _fixed_threshold(results)
    return replace(
        table,
        notes=(*trials, *older_code, *table.notes),
        caption=sentences(threshold, table.caption, preset),
        paper_caption=sentences(
            threshold,
            table.paper_caption,
            *trials,
            "An earlier version of the training code trained some or all runs." * bool(older_code),
        ),
    )


def _fixed_threshold(results: Results) -> str:
    """The default metric tunes its thresholds, so a reader may take it that these do too."""
    metric = results.column.metric
    # A program that leaves detections or scores chose its threshold itself.
    we_decoded = any(
        (run.record and run.record.model) or any(e.decoders for e in run.evaluations.values())
        for run in results.runs
    )
    if metric not in AT_A_FIXED_THRESHOLD or not we_decoded:
        return ""
    title = METRICS[metric].title
    return f"{title[0].upper()}{title[1:]} is scored at the fixed threshold 0.5."
