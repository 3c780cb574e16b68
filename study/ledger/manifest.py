"""What the ledger keeps about a study, beside its runs."""

from typing import Any, Literal

from pydantic import BaseModel

from study.ledger.record import FORMAT_VERSION
from study.statistics.decision import Protocol

Stage = Literal["teacher", "search", "confirm"]
Scale = Literal["linear", "log", "one_minus_log", "choices"]


class Stored(BaseModel):
    format_version: int = FORMAT_VERSION


class Slot(BaseModel):
    """A (setting, seed) of the study, and the record that fills it or will."""

    stage: Stage
    setting: str
    seed: int
    record: str
    values: dict[str, Any]


class DataSummary(BaseModel):
    name: str
    fingerprint: str
    classes: list[str]
    clips: dict[str, tuple[int, int]]
    """Of each split: usable, and listed."""


class TeacherScores(BaseModel):
    members: int
    metrics: dict[str, float]
    per_class: dict[str, dict[str, float]]


class Manifest(Stored):
    """The study as last planned. With the records, it is all that a report needs."""

    name: str
    description: str
    preset: str
    data: DataSummary
    protocol: Protocol
    pairs: list[tuple[str, str]]
    also_on_validation: bool
    space: dict[str, Scale]
    slots: list[Slot]
    unplanned: int
    """Runs that depend on results yet to come."""
    teacher: TeacherScores | None


class Memory(Stored):
    """Choices that a restart must find as it left them."""

    precision: Literal["float32", "bfloat16"] | None = None
    suggestions: dict[str, list[dict[str, Any]]] = {}
    """For each search, the values of its trials."""
    verdicts: dict[str, list[tuple[int, ...]]] = {}
    """For each comparison, the seed plans under which it has been tested."""
    older_code: dict[str, Literal["accept", "retrain"]] = {}
    """For each change of the training code, what the user chose."""
