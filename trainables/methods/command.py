"""A user's command line as a method. No shell reads it: each word is filled in after splitting."""

import copy
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from sedcore.errors import InputError, nearest
from sedcore.files import as_json, digest, write_whole
from sedcore.mappings import flat
from sedcore.yaml_files import on_one_line
from trainables.jobs import Training
from trainables.methods.method import Fields, Reads
from trainables.methods.program import Program

PLACEHOLDER = re.compile(r"\{\{|\}\}|\{([^{}\s]*)\}")
OF_THE_RUN = ("seed", "seed_plus_1", "folder", "data")
"""Placeholders that are no fields. These may also stand in a field's value."""
RUN_PLACEHOLDER = re.compile(rf"\{{({'|'.join(OF_THE_RUN)})\}}")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Command(Program):
    line: tuple[str, ...]
    template: dict[str, Any] | None = None

    @cached_property
    def placeholders(self) -> list[str]:
        found = (match[1] for word in self.line for match in PLACEHOLDER.finditer(word))
        return list(dict.fromkeys(name for name in found if name is not None))

    @property
    def identity(self) -> Any:
        return self.line, digest(as_json(self.template))

    @cached_property
    def field_types(self) -> Mapping[str, Any]:
        in_template = {name: type(value) for name, value in flat(self.template or {}).items()}
        in_line = [name for name in self.placeholders if name not in (*OF_THE_RUN, "config")]
        return dict.fromkeys(in_line, object) | in_template

    def check_fields(self, fields: Fields, shared: Iterable[str]) -> None:
        if "config" in self.placeholders and self.template is None:
            raise InputError("{config} is a copy of a YAML file. Name that file under 'template'.")
        known = {*OF_THE_RUN, "config", *fields, *flat(self.template or {})}
        for name in self.placeholders:
            if name not in known:
                raise InputError(
                    f"unknown placeholder {{{name}}}: no field has that name. "
                    f"{nearest(name, {*known, *shared})} For a brace itself, write it twice."
                )
        if "folder" not in self._mentioned(fields):
            raise InputError("the program is never told its {folder}, where it leaves its scores.")

    def is_given_the_seed(self, config: Any) -> bool:
        return not self._mentioned(config).isdisjoint({"seed", "seed_plus_1"})

    def reads(self, config: Any) -> Reads:
        return Reads(data="data" in self._mentioned(config))

    def words(self, job: Training, folder: Path) -> list[str]:
        of_run = dict(zip(OF_THE_RUN, (job.seed, job.seed + 1, folder, job.data), strict=True))
        given = flat(self.template or {}) | job.config
        fields = {name: _with_run(value, of_run) for name, value in given.items()}
        values: Fields = fields | of_run | {"config": folder.with_name("config.yaml")}
        if self.template is not None:
            filled = _set(self.template, fields)
            write_whole(values["config"], yaml.safe_dump(filled, sort_keys=False))

        def fill(match: re.Match[str]) -> str:
            return match[0][0] if match[1] is None else _as_word(values[match[1]])

        return [PLACEHOLDER.sub(fill, word) for word in self.line]

    def _mentioned(self, fields: Fields) -> set[str]:
        values = (flat(self.template or {}) | fields).values()
        texts = (value for value in values if isinstance(value, str))
        return {*self.placeholders, *(n for text in texts for n in RUN_PLACEHOLDER.findall(text))}


def _with_run(value: Any, of_run: Fields) -> Any:
    """A value that is nothing but `{seed}` becomes a number."""
    if not isinstance(value, str):
        return value
    if (whole := RUN_PLACEHOLDER.fullmatch(value)) and isinstance(of_run[whole[1]], int):
        return of_run[whole[1]]
    return RUN_PLACEHOLDER.sub(lambda match: str(of_run[match[1]]), value)


def _as_word(value: Any) -> str:
    """Text and numbers as they are; the rest as the study file spells it."""
    if isinstance(value, str | Path | int | float) and not isinstance(value, bool):
        return str(value)
    return on_one_line(value)


def _set(template: dict[str, Any], values: Fields, prefix: str = "") -> dict[str, Any]:
    filled = {}
    for key, value in template.items():
        if isinstance(value, dict) and value:
            filled[key] = _set(value, values, f"{prefix}{key}.")
        else:
            filled[key] = copy.deepcopy(values[f"{prefix}{key}"])
    return filled
