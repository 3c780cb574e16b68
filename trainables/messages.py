"""What a worker tells the driver. No folder is shared, so these carry everything."""

from dataclasses import dataclass, field
from typing import Any, Literal

from sedcore.scoring.metrics import Scores

Status = Literal["finished", "stopped", "diverged", "failed"]


@dataclass(frozen=True, kw_only=True)
class Outcome:
    status: Status
    error: str = ""
    summary: str = ""
    may_pass: bool = False
    """Whether a failure is worth another try."""
    scores: dict[str, Scores] = field(default_factory=dict)
    """By split."""
    decoders: dict[str, Any] = field(default_factory=dict)
    own_scores: dict[str, float] = field(default_factory=dict)
    """By column: what a program says that it scored."""
    curve: list[dict[str, float]] = field(default_factory=list)
    best_epoch: int | None = None
    seconds: dict[str, float] = field(default_factory=dict)
    model: bytes | None = None
    outputs: bytes | None = None
    """An archive of a program's frame scores or detections."""
    log: bytes = b""
    hardware: str = ""

    @property
    def cause(self) -> str:
        """The error in one line. Of a traceback, that is the last."""
        return self.summary or "".join(self.error.strip().splitlines()[-1:])


@dataclass(repr=False, kw_only=True)
class Report:
    """Tune keeps each trial's last report, so the driver empties it once it is stored."""

    progress: float = 0.0
    curve: list[dict[str, float]] = field(default_factory=list)
    """The epochs since the last report."""
    line: str = ""
    """The latest of a program's output."""
    is_news: bool = True
    """False if a program has written nothing since the last report."""
    head_start: bytes | None = None
    checkpoint: bytes | None = None
    outcome: Outcome | None = None
    host: str = ""
    versions: dict[str, str] = field(default_factory=dict)

    def empty(self) -> None:
        self.curve, self.head_start, self.checkpoint, self.outcome = [], None, None, None
