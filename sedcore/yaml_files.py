"""YAML that remembers the line of each key, and refuses a key given twice."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from sedcore.errors import InputError
from sedcore.files import read_text

KeyPath = tuple[str | int, ...]
MAX_KEYS = 100_000  # aliases can make a short file endless


@dataclass(frozen=True)
class YamlFile:
    path: Path
    content: dict[str, Any]
    lines: dict[KeyPath, int]

    def place(self, *keys: str | int) -> str:
        """The file, and the line of the longest prefix of `keys` that it holds."""
        while keys and keys not in self.lines:
            keys = keys[:-1]
        return f"{self.path}, line {self.lines[keys]}" if keys else str(self.path)


def read_yaml(path: Path) -> YamlFile:
    text = read_text(path)
    try:
        lines = _lines_of_keys(path, yaml.compose(text, yaml.SafeLoader))
        content = yaml.safe_load(text)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path}{line}: not valid YAML: {error.problem}.") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid YAML: {error}") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold lines of the form 'key: value'.")
    return YamlFile(path, content, lines)


def on_one_line(value: Any) -> str:
    text = yaml.safe_dump(value, default_flow_style=True, width=float("inf"))
    return text.removesuffix("...\n").strip()


def _lines_of_keys(path: Path, root: yaml.Node | None) -> dict[KeyPath, int]:
    lines: dict[KeyPath, int] = {}

    def visit(node: yaml.Node | None, keys: KeyPath) -> None:
        if isinstance(node, yaml.MappingNode):
            children = [(str(key.value), key, value) for key, value in node.value]
        elif isinstance(node, yaml.SequenceNode):
            children = [(index, item, item) for index, item in enumerate(node.value)]  # type: ignore[misc]
        else:
            return
        for name, start, child in children:
            line = start.start_mark.line + 1
            if (*keys, name) in lines:
                raise InputError(f"{path}, line {line}: '{name}' is given twice. Keep one.")
            if len(lines) == MAX_KEYS:
                raise InputError(f"{path} holds more than {MAX_KEYS:,} keys.")
            lines[(*keys, name)] = line
            visit(child, (*keys, name))

    visit(root, ())
    return lines
