"""Writing studies for the cheap trainer, and checking what a study left behind."""

import csv
import shutil
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import yaml

from study.ledger.record import RunRecord
from study.tracking.store import connect


def cheap_study(folder: Path, content: dict[str, Any], name: str = "trial_study") -> Path:
    """With the trainer beside the file, as a user would have it."""
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "cheap.py").exists():
        shutil.copy(Path(__file__).with_name("cheap.py"), folder)
    path = folder / f"{name}.yaml"
    path.write_text(yaml.safe_dump({"method": "cheap:Cheap", **content}, sort_keys=False))
    return path


def command(name: str, *words: object) -> list[str]:
    return [sys.executable, "-m", f"study.{name}", *map(str, words)]


def read_csv(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def records(out: Path) -> list[RunRecord]:
    return [
        record for path in out.glob("ledger/runs/*.parquet") if (record := RunRecord.read(path))
    ]


def mlflow_runs(out: Path, study: str) -> list[Any]:
    client = connect(out)
    experiment = client.get_experiment_by_name(study)
    assert experiment is not None
    return list(client.search_runs([experiment.experiment_id], max_results=50_000))


def audit(out: Path, study: str) -> dict[str, int]:
    """Counts of faults: all zero if each run is once in the ledger and once in MLflow."""
    rows, runs = read_csv(out / study / "runs.csv"), mlflow_runs(out, study)
    planned = Counter((row["setting"], row["seed"]) for row in rows)
    seeds = (r.data for r in runs if "seed" in r.data.params and r.data.tags["part"] != "outdated")
    tracked = Counter(
        (data.tags["setting"].removesuffix(" (search)"), data.params["seed"]) for data in seeds
    )
    stored = Counter(record.key for record in records(out))
    return {
        "unfinished": sum(row["status"] != "finished" for row in rows),
        "twice_in_the_ledger": planned.total() - len(planned) + stored.total() - len(stored),
        "not_once_in_mlflow": (planned - tracked).total() + (tracked - planned).total(),
        "left_running": sum(run.info.status == "RUNNING" for run in runs),
    }
