"""What a study needs to know of any way of training."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sedcore.source_code import Files, code_digest
from trainables.jobs import Reports, Scoring, Training
from trainables.messages import Outcome

if TYPE_CHECKING:
    from sedcore.data.corpus import Corpus
    from sedcore.data.features import FeatureSettings

Fields = dict[str, Any]
"""By dotted name."""


@dataclass(frozen=True, kw_only=True)
class Reads:
    """What a training needs beside its config and its seed."""

    data: bool = True
    features: "FeatureSettings | None" = None
    encoder: str | None = None
    ensemble: bool = False
    head_start: Fields | None = None
    """The values that its head start depends on, if it has one."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Method(ABC):
    name: str
    files: Files
    """The user's own code, as it was when the study was read. These bytes are what runs."""

    @property
    def code(self) -> str:
        """The version of its code. Runs of two versions are pooled only if the user says so."""
        return users_code(self.files)

    @property
    def identity(self) -> Any:
        """What tells it from other methods, in a run's key."""
        return self.name

    @property
    @abstractmethod
    def field_types(self) -> Mapping[str, Any]:
        """The fields that it is known to take, each with its type or `Any`."""

    def takes(self, field: str) -> bool:
        return field in self.field_types

    @abstractmethod
    def fields(self, config: Any) -> Fields:
        """Every field's value."""

    def key_fields(self, config: Any) -> Fields:
        """Those that a run's key covers."""
        return self.fields(config)

    def is_given_the_seed(self, config: Any) -> bool:
        return True

    def ignored_fields(self, config: Any) -> set[str]:
        """Those that have no effect, given the others."""
        return set()

    @abstractmethod
    def reads(self, config: Any) -> Reads: ...

    @abstractmethod
    def metrics(self, config: Any) -> tuple[str, ...]:
        """What each of its runs is scored by, whatever the study's own metric."""

    @abstractmethod
    def train(self, job: Training) -> Reports: ...

    @abstractmethod
    def score(self, job: Scoring) -> Outcome: ...

    def check(self, config: Any, corpus: "Corpus") -> None:  # noqa: B027
        """Refuses a corpus that it cannot train on, before anything starts."""


def users_code(files: Files, behaviour: int = 0) -> str:
    """The letter tells it from a bundled method's `v1`, and from format 1's bare digest."""
    return f"u{behaviour}{code_digest(files)}"
