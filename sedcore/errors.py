"""Mistakes that a user can mend, and the words for them."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the place, the cause and the mend."""


class FieldError(InputError):
    """A config field that breaks its rule. Whoever read the value adds where it came from."""

    def __init__(self, field: str, problem: str) -> None:
        super().__init__(field, problem)
        self.field = field
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.field} {self.problem}"


def require(owner: object, field: str, holds: bool, rule: str) -> None:
    if not holds:
        raise FieldError(field, f"must be {rule}, got {getattr(owner, field)!r}")


def require_positive(owner: object, *fields: str) -> None:
    """Each field is finite and above 0, or None."""
    for field in fields:
        value = getattr(owner, field)
        require(owner, field, value is None or 0 < value < float("inf"), "above 0")


def nearest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the closest known word or, failing that, all of them."""
    by_lower_case = {option.lower(): option for option in known}
    if close := get_close_matches(word.lower(), by_lower_case, n=1):
        return f"Did you mean '{by_lower_case[close[0]]}'?"
    if not by_lower_case:
        return "There is none to choose from."
    return f"Choose from: {', '.join(sorted(by_lower_case.values()))}."


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"
