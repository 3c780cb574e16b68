"""The names of parameters and metrics. MLflow refuses most punctuation in them."""

import re
from functools import cache

from sedcore.files import digest
from study.ledger.names import Column

RESULTS = "results"
"""The `part` of a study that verdicts rest on, with the report."""


@cache
def score_name(stage: str, column: Column) -> str:
    """Other stages' scores get columns of their own, so that they top no ranking of settings."""
    return ("" if stage == "confirm" else f"{stage}/") + field_name(str(column))


@cache
def field_name(name: str) -> str:
    return _without(r"^\.|[^\w .-]", name)


@cache
def class_name(label: str) -> str:
    return _without(r"[^\w -]", label)


def _without(refused: str, name: str) -> str:
    plain = re.sub(refused, "_", name)[:150]
    return plain if plain == name else f"{plain}_{digest(name)[:4]}"
