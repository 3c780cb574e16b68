"""How `run` and `report` end: the tables, where the files are, and what to do next."""

from sedcore.errors import counted
from study.errors import StudyError
from study.reporting.publish import Published
from study.reporting.wording import metric_title, number
from study.terminal import TerminalWatcher, command, print_tables, say


def show_summary(published: Published, *, details: bool = False) -> None:
    """Raises if runs are missing or MLflow is behind."""
    results, out = published.results, published.results.ledger.out
    print_tables([table for table in published.tables if details or not table.is_detail])
    say("")
    fact = TerminalWatcher().fact
    fact("Report", f"{results.folder / 'report.html'}, beside .md, .tex and CSV files")
    if published.best_model and (best := results.best):
        metric = results.column.on_validation
        fact(
            "Model",
            f"{published.best_model}: {best.slot.setting}, seed {best.slot.seed}, "
            f"the best {metric_title(metric)} ({number(best.score(metric))})",
        )
    fact("Next", command("ui", out=out))
    if published.best_model:
        fact("", command("predict", published.best_model, "RECORDING.wav"))

    if results.missing:
        errors = [r.record.error for r in results.runs if r.record and r.status == "failed"]
        cause = f" The first failure:\n{errors[0].strip()}" if errors else ""
        raise StudyError(
            f"The study lacks {counted(results.missing, 'run')}. "
            f"Run it again to go on; finished runs are kept.{cause}"
        )
    if published.tracking_error:
        raise StudyError(
            f"The results are safe, but MLflow could not be written ({published.tracking_error}). "
            f"To catch up: {command('report', results.manifest.name, out=out)}"
        )
