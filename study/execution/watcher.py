"""What a running study tells whoever watches. This one listens and says nothing."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Progress:
    done: int
    total: int
    in_flight: float
    """The finished shares of the runs in training, added up."""
    has_begun: bool
    """Whether any worker has reported yet."""


class Watcher:
    def fact(self, label: str, text: str) -> None:
        """A line of the plan."""

    def warn(self, message: str) -> None:
        pass

    def track(self, items: Iterable[T], total: int, description: str) -> Iterable[T]:
        return items

    def progress(self, progress: Progress) -> None:
        pass

    def training_ended(self) -> None:
        pass
