"""From layers of values to a method's config, with errors that name where a value stood."""

import re
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass, replace
from functools import cache
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from sedcore.errors import FieldError, InputError, nearest
from sedcore.mappings import field_types, flatten

SCIENTIFIC = re.compile(r"[-+]?\d+(\.\d*)?[eE][-+]?\d+")
"""YAML reads 1e-3 as text."""


class Given(NamedTuple):
    value: Any
    place: str


Layer = dict[str, Given]
"""By dotted field name."""


def layer(values: Mapping[str, Any], place: Callable[..., str]) -> Layer:
    return {".".join(keys): Given(value, place(*keys)) for keys, value in flatten(values)}


def unknown_field(name: str, given: Given, known: Mapping[str, Any] | set[str]) -> InputError:
    if inner := [field for field in known if field.startswith(f"{name}.")]:
        return InputError(f"{given.place}: {name} is a group of fields: {', '.join(inner)}.")
    return InputError(f"{given.place}: unknown key '{name}'. {nearest(name, known)}")


def broken_rule(error: ErrorDetails) -> str:
    """Pydantic's message, as the end of a sentence about a key."""
    return error["msg"].replace("Input should", "must").partition(", unable")[0]


def build_fields(types: Mapping[str, Any], values: Layer) -> dict[str, Any]:
    """A program's config. Its values stay as they were written, unless it expects a number."""
    built = {}
    for name, (value, _) in values.items():
        is_number = isinstance(value, str) and SCIENTIFIC.fullmatch(value)
        expects_number = types.get(name, Any) in (Any, int, float)
        built[name] = float(value) if is_number and expects_number else value
    return built


def build_config(config_type: Any, values: Layer) -> Any:
    types = field_types(config_type)
    typed = {}
    for name, given in values.items():
        if name not in types:
            raise unknown_field(name, given, types)
        typed[name] = Given(_typed(name, given, types[name]), given.place)
    return _replaced(config_type(), typed, prefix="")


@cache
def _adapter(hint: Any) -> TypeAdapter[Any]:
    return TypeAdapter(hint)


def _typed(name: str, given: Given, hint: Any) -> Any:
    try:
        value = _adapter(hint).validate_python(given.value)
    except ValidationError as error:
        rule = broken_rule(error.errors()[0])
        raise InputError(f"{given.place}: {name} {rule}, got {given.value!r}.") from None
    if isinstance(given.value, bool) and not isinstance(value, bool):
        raise InputError(f"{given.place}: {name} must be a number, got {given.value}.")
    return value


def _replaced(config: Any, values: Layer, prefix: str) -> Any:
    changes = {}
    for field in fields(config):
        name = prefix + field.name
        if is_dataclass(inner := getattr(config, field.name)):
            changes[field.name] = _replaced(inner, values, f"{name}.")
        elif name in values:
            changes[field.name] = values[name].value
    try:
        return replace(config, **changes)
    except FieldError as error:
        latest = [given for name, given in values.items() if name.startswith(prefix)][-1]
        place = values.get(prefix + error.field, latest).place
        raise InputError(f"{place}: {prefix}{error}.") from None
