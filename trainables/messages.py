"""What the driver and a worker tell each other. No folder is shared, so these carry everything."""

from dataclasses import dataclass, field
from typing import Any, Literal

from sedcore.scoring.metrics import Scores
from sedcore.training.config import TrainingConfig

Status = Literal["finished", "diverged", "failed"]


@dataclass(frozen=True, repr=False)
class Job:
    """One run. The corpus, the teacher and the checkpoint are references to Ray's object store."""

    method: str
    config: TrainingConfig
    seed: int
    corpus: Any
    teacher: Any
    checkpoint: Any
    threads: int
    checkpoint_seconds: float

    def __deepcopy__(self, memo: object) -> "Job":
        return self  # Tune copies a trial's config many times


@dataclass(frozen=True, kw_only=True)
class Outcome:
    status: Status
    error: str = ""
    scores: dict[str, Scores] = field(default_factory=dict)
    """By split."""
    curve: list[dict[str, float]] = field(default_factory=list)
    best_epoch: int | None = None
    seconds: dict[str, float] = field(default_factory=dict)
    model: bytes | None = None
    host: str = ""
    hardware: str = ""
    versions: dict[str, str] = field(default_factory=dict)


@dataclass(repr=False)
class Report:
    """Tune keeps each trial's last report, so the driver empties it once it is stored."""

    progress: float
    checkpoint: bytes | None = None
    outcome: Outcome | None = None
