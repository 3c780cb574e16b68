"""Nested mappings, such as configs, as flat ones."""

from collections.abc import Iterator, Mapping
from typing import Any


def flatten(values: Mapping[Any, Any], *above: str) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each value with the keys that lead to it."""
    for key, value in values.items():
        if isinstance(value, Mapping) and value:
            yield from flatten(value, *above, str(key))
        else:
            yield (*above, str(key)), value


def flat(values: Mapping[Any, Any]) -> dict[str, Any]:
    """By dotted name, such as `features.mel_bands`."""
    return {".".join(keys): value for keys, value in flatten(values)}
