"""Looking at MLflow as a user would."""

from pathlib import Path

from study.ledger.results import Results
from study.ledger.store import Ledger
from study.tracking.artifacts import local_folder
from study.tracking.mirror import Mirror
from tests.support.auditing import mlflow_runs

STUDY = "trial_study"
DESCRIPTION = "mlflow.note.content"


def mirror(out: Path, study: str = STUDY, answer: str = "Good leads.") -> None:
    """What `report` does with MLflow, for a report of one page."""
    results = Results.load(Ledger(out), study)
    results.ledger.write(page := results.folder / "report.md", answer)
    with Mirror(results.ledger, study) as mirrored:
        assert mirrored.complete(results, [page], answer) is None


def by_name(out: Path, study: str = STUDY) -> dict:
    runs = mlflow_runs(out, study)
    named = {run.info.run_name: run for run in runs}
    assert len(named) == len(runs), "a run is there twice"
    return named


def artifacts(run) -> list[Path]:
    return sorted(local_folder(run.info.artifact_uri).glob("*"))
