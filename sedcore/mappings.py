"""Nested mappings and configs, seen as flat ones with dotted names."""

from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any, get_type_hints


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


@cache
def field_types(config_type: Any) -> dict[str, Any]:
    """The type of every field, nested ones included, by dotted name."""
    types: dict[str, Any] = {}
    hints = get_type_hints(config_type)
    for field in fields(config_type):
        if is_dataclass(hint := hints[field.name]):
            inner = field_types(hints[field.name])
            types |= {f"{field.name}.{name}": kind for name, kind in inner.items()}
        else:
            types[field.name] = hint
    return types
