"""A study file with its preset and the command line's changes laid over it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from search_spaces import BUNDLED
from search_spaces.configs import Given, Layer, broken_rule
from search_spaces.schema import Preset, StudySpec
from sedcore.errors import InputError, nearest
from sedcore.mappings import flatten
from sedcore.yaml_files import KeyPath, YamlFile, read_yaml


@dataclass(frozen=True)
class StudySource:
    file: YamlFile
    preset: Preset
    changes: dict[KeyPath, Given]
    """To the study's own keys, such as `seeds`."""
    config_changes: Layer
    """To config fields, such as `epochs`."""

    def place(self, *keys: str | int) -> str:
        for changed, given in self.changes.items():
            if keys and keys[: len(changed)] == changed[: len(keys)]:
                return given.place
        in_preset = ("presets", self.preset, *keys)
        return self.file.place(*(in_preset if keys and in_preset in self.file.lines else keys))

    def spec(self) -> StudySpec:
        presets = self.file.content.get("presets")
        overlay = presets.get(self.preset) if isinstance(presets, dict) else None
        content = _merged(self.file.content, overlay if isinstance(overlay, dict) else {})
        for keys, given in self.changes.items():
            value = given.value
            for key in reversed(keys):
                value = {key: value}
            content = _merged(content, value)
        try:
            return StudySpec.model_validate(content)
        except ValidationError as failure:
            raise InputError(self._explained(failure.errors()[0])) from None

    def _explained(self, error: Any) -> str:
        keys = [key for key in error["loc"] if key != "[key]"]
        if error["type"] == "unknown_key":
            return f"{self.place(*keys, error['ctx']['key'])}: {error['msg']}"
        name = ".".join(map(str, keys)) or "the study"
        if error["type"] == "value_error":
            return f"{self.place(*keys)}: {name} {error['ctx']['error']}."
        if error["type"] == "missing":
            if keys == ["search", "space"] and "search" not in self.file.content:
                return f"{self.place('search')}: {self.file.path} has no search."
            return f"{self.place(*keys)}: {name} is missing."
        return f"{self.place(*keys)}: {name} {broken_rule(error)}, got {error['input']!r}."


def default_preset(data: object) -> Preset:
    return "quick" if data is None else "paper"


def study_path(study: str | Path) -> Path:
    if str(study) in BUNDLED:
        return BUNDLED[str(study)]
    if Path(study).is_file():
        return Path(study)
    if Path(study).suffix.lower() in (".yaml", ".yml"):
        raise InputError(f"The study file {study} does not exist. Check the path.")
    raise InputError(f"There is no study '{study}'. {nearest(str(study), BUNDLED)}")


def read_source(study: str | Path, preset: Preset, changes: Mapping[str, Given]) -> StudySource:
    of_study: dict[KeyPath, Given] = {}
    of_config: Layer = {}
    for name, given in changes.items():
        for keys, value in flatten({name: given.value}):
            first, *rest = ".".join(keys).split(".")
            if first == "config" and rest:
                of_config[".".join(rest)] = Given(value, given.place)
            elif first in StudySpec.model_fields:
                of_study[(first, *rest)] = Given(value, given.place)
            else:
                of_config[".".join(keys)] = Given(value, given.place)
    return StudySource(read_yaml(study_path(study)), preset, of_study, of_config)


def parse_assignment(text: str) -> tuple[str, Given]:
    """`KEY=VALUE`, with the value in YAML."""
    name, equals, value = text.partition("=")
    try:
        if name.strip() and equals and value.strip():
            return name.strip(), Given(yaml.safe_load(value), f"--set {text}")
    except (yaml.YAMLError, ValueError):
        pass
    raise InputError(f"--set {text}: write it as KEY=VALUE, such as epochs=20.")


def _merged(base: Any, overlay: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(overlay, dict)):
        return overlay
    return base | {key: _merged(base.get(key), value) for key, value in overlay.items()}
