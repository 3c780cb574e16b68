"""Each run's state at one moment: what a running study writes down, and `status` shows."""

import json
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Self

from study.ledger.names import Column

if TYPE_CHECKING:
    from study.ledger.run import Run


@dataclass
class RunState:
    stage: str
    setting: str
    seed: int
    state: str
    epoch: int | None = None
    epochs: int | None = None
    score: float | None = None
    column: str = ""
    """Always on validation: watching a study shows no test score."""
    host: str = ""
    heard: float | None = None
    """For a run at work, the Unix time of its latest sign of life."""
    patience: float = 0.0
    """In seconds: how long a silence may last before it is unusual."""
    note: str = ""

    def silence(self, now: float) -> float | None:
        return now - self.heard if self.heard and now - self.heard > self.patience else None

    @classmethod
    def of(cls, run: "Run", metric: str) -> Self:
        slot, record, column = run.slot, run.record, Column("validation", metric)
        state = cls(slot.stage, slot.setting, slot.seed, run.status, column=str(column))
        if record:
            state.score, state.host = run.score(column), record.host
            state.note = "".join(record.error.strip().splitlines()[-1:]).strip()
        if record and record.curve:
            state.epoch, state.epochs = int(record.curve[-1]["epoch"]), record.config.get("epochs")
        return state


@dataclass(frozen=True)
class States:
    FILE: ClassVar[str] = "live.json"

    runs: list[RunState]
    unplanned: int

    def to_json(self) -> str:
        return json.dumps(vars(self) | {"runs": [vars(run) for run in self.runs]})

    @classmethod
    def from_json(cls, text: str) -> Self:
        content = json.loads(text)
        return cls(**content | {"runs": [RunState(**run) for run in content["runs"]]})
