"""Where MLflow keeps its data, and a client for it that contacts nothing else."""

import logging
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from study.tracking.database import Database

if TYPE_CHECKING:
    from mlflow import MlflowClient

NO_OUTSIDE_CONTACT = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}
DEFAULTS = NO_OUTSIDE_CONTACT | {
    "MLFLOW_LOGGING_LEVEL": "CRITICAL",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    # MLflow's own values would hold a study up for minutes if the server is down.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "20",
}


def users_uri() -> str | None:
    return os.environ.get("MLFLOW_TRACKING_URI") or None


def is_server() -> bool:
    return (users_uri() or "").startswith(("http", "databricks"))


def tracking_uri(out: Path) -> str:
    return users_uri() or Database(out).uri


def set_defaults(variables: Mapping[str, str]) -> None:
    for name, value in variables.items():
        os.environ.setdefault(name, value)


def connect(out: Path, tell: Callable[[str], None] = lambda message: None) -> "MlflowClient":
    """`tell` hears of a database that had to be set aside."""
    set_defaults(DEFAULTS)
    from mlflow import MlflowClient

    for name in ("alembic", "urllib3"):
        logging.getLogger(name).setLevel(logging.ERROR)
    if uri := users_uri():
        return MlflowClient(uri)
    (database := Database(out)).prepare(tell)
    client = MlflowClient(database.uri)
    # MLflow keeps its connections for the life of the process, also to a file that is gone.
    client._tracking_client.store.engine.dispose()
    return client
