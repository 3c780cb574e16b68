"""How long jobs report progress without knowing who watches."""

from collections.abc import Iterable
from typing import Protocol, TypeVar

T = TypeVar("T")


class Track(Protocol):
    def __call__(self, items: Iterable[T], total: int, description: str) -> Iterable[T]: ...


def silently(items: Iterable[T], total: int, description: str) -> Iterable[T]:
    return items
