"""Where MLflow keeps its data, and a client for it that contacts nothing else."""

import logging
import os
import shutil
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from sedcore.files import replacing

if TYPE_CHECKING:
    from mlflow import MlflowClient

DEFAULTS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    # MLflow's own values would hold a study up for minutes if the server is down.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "20",
}


def users_uri() -> str | None:
    return os.environ.get("MLFLOW_TRACKING_URI") or None


def tracking_uri(out: Path) -> str:
    return users_uri() or _sqlite(out / "mlflow.db")


def artifact_folder(out: Path) -> Path:
    return out.resolve() / "mlartifacts"


def connect(out: Path) -> "MlflowClient":
    for name, value in DEFAULTS.items():
        os.environ.setdefault(name, value)
    from mlflow import MlflowClient

    for name in ("mlflow", "alembic", "urllib3"):
        logging.getLogger(name).setLevel(logging.ERROR)
    database = out / "mlflow.db"
    if not users_uri() and not database.exists():
        # Built aside, because a database whose first migration was cut short never opens again.
        with tempfile.TemporaryDirectory(prefix="sed-") as scratch:
            MlflowClient(_sqlite(Path(scratch) / "new.db")).search_experiments()
            with replacing(database) as partial:
                shutil.copyfile(Path(scratch) / "new.db", partial)
    return MlflowClient(tracking_uri(out))


def _sqlite(path: Path) -> str:
    return f"sqlite:///{quote(path.resolve().as_posix(), safe='/: ')}"
