"""Which files count as a program's code: what is shipped, and what an edit makes stale."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from sedcore.errors import InputError
from sedcore.source_code import (
    Files,
    imports_of,
    own_sources,
)
from trainables.methods.program import Program

MAX_CODE_BYTES = 100_000_000
LARGEST_NAMED_FILE = 10_000_000
"""A larger file that a command names is taken for data."""
SCRIPTS = (".py", ".sh", ".r", ".jl", ".m", ".yaml", ".yml", ".toml", ".cfg", ".ini", ".gin")
"""Any other file that a field names may well be one that the program writes."""
LOGS = (".log", ".out", ".err")


def with_files_named(program: Program, values: Iterable[object]) -> Program:
    """A field's value may name a script or a config file, as a word of the command may."""
    texts = [value for value in values if isinstance(value, str)]
    files = named_code([text for text in texts if text.lower().endswith(SCRIPTS)], program.home)
    return replace(program, files=files | program.files) if files else program


def named_code(words: Sequence[str], home: Path) -> Files:
    """The files that these words name, and the modules that those import from beside them."""
    files: Files = {}
    for before, word in zip(["", *words], words, strict=False):
        path = Path(word.rpartition("=")[2])
        if before == "-m" and all(part.isidentifier() for part in word.split(".")):
            files |= own_sources(home, [f"{word}.__main__"])
        elif _may_be_code(home / path):
            files[path] = (home / path).read_bytes()
            imported = imports_of(files[path]) if path.suffix == ".py" else ()
            beside = own_sources(home / path.parent, imported)
            files |= {path.parent / name: content for name, content in beside.items()}
    return files


def _may_be_code(path: Path) -> bool:
    """Not data, a log that the program writes, or the interpreter."""
    return (
        os.path.isfile(path)  # noqa: PTH113  (Path's own raises for a long word)
        and path.stat().st_size <= LARGEST_NAMED_FILE
        and path.suffix not in LOGS
        and not path.name.startswith("python")
    )


def listed_code(patterns: Sequence[str], study_file: Path) -> Files:
    """The files, folders and patterns of `code`, under the study file's folder."""
    home, files, size = study_file.parent, {}, 0
    for pattern in patterns:
        if Path(pattern).is_absolute() or ".." in Path(pattern).parts:
            raise InputError(f"{pattern} must lie under the study file's folder.")
        matches = sorted(home.glob(pattern)) if Path(pattern).parts else [home]
        if not matches:
            raise InputError(f"nothing in {home} matches {pattern}.")
        kept = (match for match in matches if not _lies_in_clutter(match, home, pattern))
        for path in (file for match in kept for file in _files_under(match)):
            if (size := size + path.stat().st_size) > MAX_CODE_BYTES:
                raise InputError(
                    f"the code is over {MAX_CODE_BYTES // 10**6} MB at {path}. Leave out the data."
                )
            if path != study_file:
                files[path.relative_to(home)] = path.read_bytes()
    return files


def _files_under(path: Path) -> Iterator[Path]:
    if path.is_file():
        yield path
    for entry in sorted(path.iterdir()) if path.is_dir() else ():
        if not _is_clutter(entry):
            yield from _files_under(entry)


def _lies_in_clutter(match: Path, home: Path, pattern: str) -> bool:
    """What the pattern spells out is meant."""
    below = match.relative_to(home)
    steps = (step for step in [below, *below.parents[:-1]] if step.name not in Path(pattern).parts)
    return any(_is_clutter(home / step) for step in steps if step.parts)


def _is_clutter(path: Path) -> bool:
    """Hidden files, caches, logs, virtual environments and results."""
    if path.name.startswith(".") or path.name == "__pycache__" or path.suffix in LOGS:
        return True
    return (path / "pyvenv.cfg").exists() or (path / "ledger" / "studies").exists()
