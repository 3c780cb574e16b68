"""Writes a study's files from its results, and hands them to MLflow."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from study.ledger.results import Results
from study.ledger.store import Ledger
from study.reporting.comparison_tables import comparison_tables, validation_table
from study.reporting.formats import DOCUMENTS, csv_text
from study.reporting.page import html_page
from study.reporting.plots import pictures
from study.reporting.score_tables import class_table, data_context, search_table, split_table
from study.reporting.table import Table
from study.tracking.mirror import Mirror

BEST_MODEL = "best_model.safetensors"
CONTRACT_COLUMNS = {
    "runs": ("stage", "setting", "seed", "status"),
    "comparisons": (
        *("a", "b", "metric", "test", "n_a", "n_b", "difference", "ci_low", "ci_high"),
        *("t", "df", "p", "p_adjusted", "verdict"),
    ),
}
"""These two files are always written, with these columns first."""


@dataclass(frozen=True)
class Published:
    results: Results
    tables: list[Table]
    best_model: Path | None
    tracking_error: str | None


def study_tables(results: Results) -> list[Table]:
    verdict_prefix = str(results.column).partition("_")[0]
    prefixes = dict.fromkeys([verdict_prefix, "val"])
    context = data_context(results, verdict_prefix)
    tables = [
        search_table(results),
        *(split_table(results, prefix) for prefix in prefixes),
        *comparison_tables(results.comparisons, results.manifest.protocol, context),
        *validation_table(results.validation_comparisons),
        *(class_table(results, prefix) for prefix in prefixes if results.settings()),
    ]
    return [table for table in tables if table.body]


def publish(results: Results, mirror: Mirror) -> Published:
    manifest, tables = results.manifest, study_tables(results)
    records: dict[str, list[dict[str, Any]]] = defaultdict(list)
    records |= {"runs": results.run_rows(), "comparisons": []}
    for table in tables:
        if table.csv_name:
            records[table.csv_name] += table.records
    drawn = pictures(results)
    files: dict[str, bytes | str] = {
        **{f"{n}.csv": csv_text(rows, CONTRACT_COLUMNS.get(n, ())) for n, rows in records.items()},
        **{f"report.{suffix}": write(manifest.name, tables) for suffix, write in DOCUMENTS.items()},
        **{f"{picture.name}.png": picture.png for picture in drawn},
        "report.html": html_page(manifest.name, manifest.description, tables, drawn),
    }
    for name, content in files.items():
        results.ledger.write(results.folder / name, content)

    best_model = None
    if results.best and (model := results.ledger.model_path(results.best.slot.record)).exists():
        best_model = results.folder / BEST_MODEL
        results.ledger.write(best_model, model.read_bytes())
    error = mirror.complete(results, [results.folder / name for name in files])
    return Published(results, tables, best_model, error)


def republish(ledger: Ledger, studies: Sequence[str]) -> list[Published]:
    """From the ledger alone."""
    for study in studies:
        ledger.manifest(study)  # before the lock makes folders for a mistyped --out
    published = []
    for study in studies:
        with Mirror(ledger, study) as mirror:
            published.append(publish(Results.load(ledger, study), mirror))
    return published
