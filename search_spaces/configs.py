"""From layers of values to a trainer's typed config, with errors that name where a value stood."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields, is_dataclass, replace
from functools import cache
from typing import Any, NamedTuple, TypeVar, get_type_hints

from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from sedcore.errors import FieldError, InputError, nearest

T = TypeVar("T")
_type_hints = cache(get_type_hints)


class Given(NamedTuple):
    value: Any
    place: str


Layer = dict[str, Given]
"""By dotted field name."""


def flatten(values: Mapping[Any, Any], *above: str) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, value in values.items():
        if isinstance(value, Mapping) and value:
            yield from flatten(value, *above, str(key))
        else:
            yield (*above, str(key)), value


def layer(values: Mapping[str, Any], place: Callable[..., str]) -> Layer:
    return {".".join(keys): Given(value, place(*keys)) for keys, value in flatten(values)}


def field_types(config_type: Any) -> dict[str, Any]:
    """The type of every field, nested ones included, by dotted name."""
    types: dict[str, Any] = {}
    hints = _type_hints(config_type)
    for field in fields(config_type):
        if is_dataclass(hint := hints[field.name]):
            types |= {f"{field.name}.{name}": inner for name, inner in field_types(hint).items()}
        else:
            types[field.name] = hint
    return types


def unknown_field(name: str, given: Given, known: Mapping[str, Any] | set[str]) -> InputError:
    if inner := [field for field in known if field.startswith(f"{name}.")]:
        return InputError(f"{given.place}: {name} is a group of fields: {', '.join(inner)}.")
    return InputError(f"{given.place}: unknown key '{name}'. {nearest(name, known)}")


def broken_rule(error: ErrorDetails) -> str:
    """Pydantic's message, as the end of a sentence about a key."""
    return error["msg"].replace("Input should", "must").partition(", unable")[0]


def build_config(config_type: type[T], values: Layer) -> T:
    types = field_types(config_type)
    typed = {}
    for name, given in values.items():
        if name not in types:
            raise unknown_field(name, given, types)
        typed[name] = Given(_typed(name, given, types[name]), given.place)
    config: T = _replaced(config_type(), typed, prefix="")
    return config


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
