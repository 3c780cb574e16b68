"""What MLflow should hold of a run, what it does hold, and whether the two agree."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from sedcore.files import digest
from study.tracking.artifacts import local_folder, restore

IDENTITY = "sed_study.identity"
ORIGIN = "sed_study.origin"
CONTENT = "sed_study.content"
"""Set last. A run without it is training, or was cut short."""
FILES = "sed_study.files"
PARENT = "mlflow.parentRunId"
COLOUR = "mlflow.runColor"
OUTDATED = "outdated"
REPORT = digest(None, None)
"""A run that is no seed is known by its stage and setting. The report has neither."""


@dataclass(frozen=True, kw_only=True)
class Entry:
    identity: str
    origin: str
    """Stands for what MLflow cannot take back, such as a curve. Another origin, another run."""
    name: str
    tags: dict[str, str]
    start: float
    seconds: float = 0.0
    status: str = "FINISHED"
    parent: str | None = None
    description: str = ""
    params: dict[str, str] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)
    curve: Sequence[Mapping[str, float]] = ()
    files: Sequence[Path] = ()

    @cached_property
    def content(self) -> str:
        shown = self.name, self.tags, self.status, self.seconds, self.description, self.metrics
        return digest(self.origin, shown, [file.name for file in self.files])


@dataclass(frozen=True)
class Batch:
    """One writing of an experiment. A setting comes before its seeds."""

    view: str
    entries: Sequence[Entry] = ()
    is_whole: bool = False
    """If so, all our other runs are outdated, but for the report."""
    answer: str | None = None


@dataclass
class Held:
    """A run of ours, as MLflow has it."""

    id: str
    status: str
    start: int
    artifact_uri: str
    tags: dict[str, str]
    params: dict[str, str] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)
    epochs: set[int] | None = None
    """Those of its curve so far, while this process is adding to it."""

    @property
    def identity(self) -> str:
        tags = self.tags
        if ORIGIN in tags or "record" in tags:
            return tags[IDENTITY]
        return digest(tags.get("stage"), tags.get("setting"))  # as format 1 wrote it

    @property
    def is_outdated(self) -> bool:
        return self.tags.get("part") == OUTDATED

    @property
    def file_names(self) -> list[str]:
        return list(json.loads(self.tags.get(FILES, "[]")))

    @property
    def is_whole(self) -> bool:
        return bool(self.tags.get(CONTENT))

    def shows(self, entry: Entry, parent: "Held | None") -> bool:
        has = self.tags.get(CONTENT), self.status, self.tags.get(PARENT)
        return has == (entry.content, entry.status, parent.id if parent else None)


def lacks_nothing(runs: Sequence[Held], entries: Sequence[Entry]) -> bool:
    """Whether these runs of a local store show these entries and a report, and nothing else.

    Lost artifacts of the entries are put back on the way, which needs no MLflow.
    """
    shown = [run for run in runs if not run.is_outdated]
    held = {run.identity: run for run in shown}
    if len(held) != len(shown) or held.keys() != {REPORT, *(entry.identity for entry in entries)}:
        return False
    if not all(held[e.identity].shows(e, held.get(e.parent or "")) for e in entries):
        return False
    for entry in entries:
        if entry.files and (folder := local_folder(held[entry.identity].artifact_uri)):
            restore(entry.files, folder)
    folder = local_folder(held[REPORT].artifact_uri)
    return bool(folder and all((folder / name).exists() for name in held[REPORT].file_names))
