"""What the ledger keeps about a study, beside its runs."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, PlainSerializer

from study.ledger.names import Column, RecordId
from study.ledger.record import FORMAT_VERSION
from study.statistics.decision import Protocol

Stage = Literal["teacher", "search", "confirm"]
Scale = Literal["linear", "log", "one_minus_log", "choices"]
MEMBER_METRIC = "event_f1"
StaleChoice = Literal["accept", "retrain"]
StoredId = Annotated[
    RecordId,
    BeforeValidator(lambda value: RecordId.parse(value) if isinstance(value, str) else value),
    PlainSerializer(str),
]


class Stored(BaseModel):
    format_version: int = FORMAT_VERSION


class Slot(BaseModel):
    """A (setting, seed) of the study, and the record that fills it or will."""

    stage: Stage
    setting: str
    seed: int
    record: StoredId
    values: dict[str, Any]
    older_code: bool = False
    """Whether the record was trained by other code than the study's, and the user accepted it."""
    given_up: bool = False
    """Whether the search went on without this run, which fails every time."""


class DataSummary(BaseModel):
    name: str
    fingerprint: str
    classes: list[str]
    clips: dict[str, tuple[int, int]]
    """Of each split: usable, and listed."""


class EnsembleScores(BaseModel):
    members: int
    metrics: dict[str, float]
    per_class: dict[str, dict[str, float]]


class Manifest(Stored):
    """The study as last planned. With the store, it is all that a report needs."""

    name: str
    description: str
    preset: str
    data: DataSummary | None
    """None in a study of programs that find their own data."""
    protocol: Protocol
    pairs: list[tuple[str, str]]
    also_on_validation: bool
    space: dict[str, Scale]
    slots: list[Slot]
    unplanned: int
    """Runs that depend on results yet to come."""
    teacher: EnsembleScores | None
    scoring: dict[str, str] = {}
    """By split, what its evaluations depend on. Format 1 has its scores in the records."""
    units: list[tuple[str, ...]] = []
    """For each clip of the split that verdicts rest on, the recordings that it shares."""
    control: str | None = None
    labels: dict[str, str] = {}
    search_metric: str | None = None
    """What the trials were ranked by, on validation."""

    @property
    def column(self) -> Column:
        """The scores that verdicts rest on."""
        return Column.parse(self.protocol.metric)

    def metric_of(self, stage: Stage) -> str:
        """What the runs of a stage are judged by."""
        own = {"teacher": MEMBER_METRIC, "search": self.search_metric}
        return own.get(stage) or self.column.metric


class StoredSearch(BaseModel):
    identity: str
    metric: str
    maximize: bool = True
    trials: list[dict[str, Any]] = []
    is_used_up: bool = False
    """Whether the space holds no further trial."""


class Choices(Stored):
    """What a restart must find as it left it."""

    precision: Literal["float32", "bfloat16"] | None = None
    searches: list[StoredSearch] = []
    given_up: set[StoredId] = set()
    older_code: dict[str, StaleChoice] = {}
    """For each change of the training code, what the user chose."""
