"""How `run` and `report` end: the report, where its files are, and what to do next."""

import os
import sys
from dataclasses import replace

from sedcore.errors import counted
from study.errors import StudyError
from study.ledger.layout import ARCHIVE_MARK
from study.reporting.cautions import first_failure
from study.reporting.publish import Published
from study.reporting.table import Table
from study.reporting.wording import listed
from study.terminal import TerminalWatcher, command, print_document, say

TRIALS_SHOWN = 5


def show_summary(published: Published, *, details: bool = False) -> None:
    """Raises if runs are missing that another call could add, or if MLflow is behind."""
    results, document = published.results, published.document
    name, out = results.manifest.name, results.ledger.out
    is_lacking = results.missing and not published.is_running and _archived_from(name) is None
    failure = first_failure(results)
    if is_lacking and failure and not any(run.scores for run in results.runs):
        raise StudyError(
            f"No run has finished. The first failure:\n{failure}\n"
            "Mend its cause, then run the study again."
        )
    brief = [_in_brief(table) for table in document.tables if not table.is_detail]
    say("")
    print_document(document if details else replace(document, tables=brief))
    say("")
    _show_facts(published)
    if is_lacking:
        lack = f"The study lacks {counted(results.missing, 'run')}."
        raise StudyError(
            f"{lack} The first failure:\n{failure}\n"
            "Mend its cause, then run the study again; finished runs are kept."
            if failure
            else f"{lack} Run it again to go on; finished runs are kept."
        )
    if published.tracking_error:
        raise StudyError(
            f"The results are safe, but MLflow could not be written ({published.tracking_error}). "
            f"To catch up: {command('report', name, out=out)}"
        )


def _in_brief(table: Table) -> Table:
    if table.name != "search" or len(table.body) <= TRIALS_SHOWN:
        return table
    note = f"The best {TRIALS_SHOWN} of {len(table.body):,} trials. `report --details` prints all."
    return replace(table, body=table.body[:TRIALS_SHOWN], notes=(note,))


def _show_facts(published: Published) -> None:
    results, offer, watcher = published.results, published.offer, TerminalWatcher()
    name, out, fact = results.manifest.name, results.ledger.out, watcher.fact
    fact("Answer", published.document.answer[0])  # the top of the report has scrolled away
    fact("Report", f"{results.folder / 'report.html'}, beside .md, .tex and CSV files")
    if offer.words:
        fact("Model" if offer.has_model else "Best run", offer.words)
    if offer.warning:
        watcher.warn(offer.warning)
    archives = [study for study in results.ledger.studies() if _archived_from(study) == name]
    if archives := sorted(archives, key=lambda study: (len(study), study), reverse=True):
        latest = command("report", archives[0], out=out)
        fact("Earlier", f"{listed(archives)}, from before the study changed: {latest}")
    fact(
        "Next", command("status", name, out=out) if published.is_running else command("ui", out=out)
    )
    if published.best_model:
        own = ["--import", _file_or_name(module)] if (module := offer.network_module) else []
        fact("", command("predict", published.best_model, "RECORDING.wav", *own))


def _file_or_name(module: str) -> str:
    """The file is found from any folder, but only `run` has imported it and knows where it is."""
    file = getattr(sys.modules.get(module), "__file__", None)
    return os.path.relpath(file) if file else module


def _archived_from(study: str) -> str | None:
    name, mark, number = study.rpartition(ARCHIVE_MARK)
    return name if mark and number.isdigit() else None
