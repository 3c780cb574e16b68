"""A study's experiment: finding it, and what it says of itself."""

import itertools
import json
import os
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock

from sedcore.files import digest, write_whole
from study.tracking.database import Database
from study.tracking.store import is_server, users_uri

if TYPE_CHECKING:
    from mlflow import MlflowClient

OWNER = "sed_study.folder"
DESCRIPTION, OUR_DESCRIPTION = "mlflow.note.content", "sed_study.description"
VIEW_KEY = "settings"
VIEW = f"mlflow.sharedViewState.{VIEW_KEY}"
KIND = {"mlflow.experimentKind": "custom_model_development"}


class Experiment:
    def __init__(self, client: "MlflowClient", out: Path, study: str) -> None:
        self.client = client
        found = _find_or_create(client, out, study)
        self.id: str = found.experiment_id
        self._tags: dict[str, str] = dict(found.tags)
        if found.lifecycle_stage == "deleted":
            client.restore_experiment(self.id)

    @property
    def has_view(self) -> bool:
        return VIEW in self._tags

    def describe(self, view: str, answer: str | None = None) -> None:
        tags = {VIEW: view} | ({} if answer is None else described(self._tags, answer))
        for name, text in tags.items() - self._tags.items():
            self.client.set_experiment_tag(self.id, name, text)
        self._tags |= tags

    def link(self, server: str) -> str:
        """Without `workflowType`, MLflow opens on an empty page for language models."""
        query = f"workflowType=machine_learning&viewStateShareKey={VIEW_KEY}"
        return f"{server.rstrip('/')}/#/experiments/{self.id}/runs?{query}"


def described(tags: Mapping[str, str], ours: str) -> dict[str, str]:
    """The tags that put our text at the head of a description, and keep what the user wrote."""
    theirs = tags.get(DESCRIPTION, "").replace(tags.get(OUR_DESCRIPTION, ""), "", 1).strip()
    if not (ours or theirs or DESCRIPTION in tags):
        return {}
    return {DESCRIPTION: f"{ours}\n\n{theirs}".strip(), OUR_DESCRIPTION: ours}


def _find_or_create(client: "MlflowClient", out: Path, study: str) -> Any:
    """On a store that several results folders write to, the second one's is `NAME (2)`."""
    from mlflow.exceptions import MlflowException

    first = os.environ.get("SED_STUDY_MLFLOW_PREFIX", "") + study if users_uri() else study
    owner = {OWNER: _owner(out)} if users_uri() else {}
    names = itertools.chain([first], (f"{first} ({n})" for n in itertools.count(2)))
    while True:
        name = next(names)
        location = None if is_server() else Database(out).artifact_uri(name)
        if (found := client.get_experiment_by_name(name)) is None:
            try:
                client.create_experiment(name, location, KIND | owner)
            except MlflowException as error:
                if error.error_code != "RESOURCE_ALREADY_EXISTS":  # another process came first
                    raise
            found = client.get_experiment_by_name(name)
        assert found is not None
        if not owner or found.tags.get(OWNER) == owner[OWNER]:
            return found
        is_free = OWNER not in found.tags and found.lifecycle_stage == "active"
        if is_free and not _is_another_folders(found.artifact_location, location):
            client.set_experiment_tag(found.experiment_id, OWNER, owner[OWNER])
            return found


def _is_another_folders(location: str, ours: str | None) -> bool:
    return ours is not None and location != ours and "/mlartifacts/" in location


def _owner(out: Path) -> str:
    """A name for the results folder that it keeps when moved, and that a copy does not take.

    Without a server the artifacts lie in the folder, at a path that MLflow never changes.
    """
    here = str(out.resolve())
    with FileLock(out / "ledger" / ".mlflow.lock"):
        noted = _noted(out)
        if noted.get("path") != here:
            was_moved = noted and _noted(Path(noted["path"])) != noted
            noted = {"name": noted["name"] if was_moved else secrets.token_hex(8), "path": here}
            write_whole(out / "ledger" / "folder.json", json.dumps(noted))
    return noted["name"] if is_server() else digest(here)


def _noted(out: Path) -> dict[str, str]:
    try:
        return dict(json.loads((out / "ledger" / "folder.json").read_bytes()))
    except (OSError, ValueError):
        return {}
