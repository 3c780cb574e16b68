"""What the driver asks of a worker.

On the way, a large field is a reference to Ray's object store. The Trainable fetches it.
"""

from abc import ABC, abstractmethod
from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from sedcore.errors import InputError
from trainables.messages import Outcome, Report

if TYPE_CHECKING:
    from sedcore.data.corpus import Corpus
    from sedcore.training.ensemble import EnsemblePredictions
    from trainables.methods.method import Method

Reports = Generator[Report, None, None]
"""The last one holds the outcome."""
REPORT_SECONDS = 2.0
"""A worker idles while Tune handles a report, so one report covers all the epochs of this long."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Job(ABC):
    method: "Method"
    corpus: "Corpus | None"
    splits: tuple[str, ...]
    """The splits to score."""
    metrics: tuple[str, ...]
    threads: int

    def reports(self) -> Reports:
        try:
            yield from self._work()
        except InputError as error:  # the message says it all, and another try would say the same
            yield Report(outcome=Outcome(status="failed", error=str(error)))

    @abstractmethod
    def _work(self) -> Reports: ...

    def __deepcopy__(self, memo: object) -> Self:
        return self  # Tune copies a trial's config many times


@dataclass(frozen=True, kw_only=True, repr=False)
class Training(Job):
    config: Any
    seed: int
    until: int | None = None
    """The epoch of a rung, after which to stop."""
    decoding: str = "tuned"
    """The decoder that the model file offers first."""
    ensemble: "EnsemblePredictions | None" = None
    head_start: bytes | None = None
    checkpoint: bytes | None = None
    checkpoint_seconds: float = 60
    folder: Path = Path()
    """For a program's files."""
    data: Path | None = None

    def _work(self) -> Reports:
        return self.method.train(self)


@dataclass(frozen=True, kw_only=True, repr=False)
class Scoring(Job):
    product: bytes
    """A model file, or the outputs of a program."""
    decoders: dict[str, Any] | None = None
    """As fitted on validation before, if they were."""

    def _work(self) -> Reports:
        yield Report(progress=1.0, outcome=self.method.score(self))
