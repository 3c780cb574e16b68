"""From the words of a study file to a method, with the user's code as it is right now."""

import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from sedcore.errors import InputError
from sedcore.source_code import (
    Files,
    import_afresh,
    import_root,
    is_installed,
    own_sources,
)
from trainables.methods.command import Command
from trainables.methods.function import Function
from trainables.methods.method import Method
from trainables.methods.program import Program
from trainables.methods.program_code import named_code


def find_method(name: str, home: Path, code: Files) -> Method:
    """A bundled method, or a class or function from `home` or the working folder."""
    module = _module_of(name)
    if not module or module.startswith("sedcore."):
        return _trainer(name, {})
    if module == "__main__":
        raise InputError(f"workers cannot import {name}. Save it in a .py file, and name that.")
    if not all(part.isidentifier() for part in module.split(".")):
        raise InputError(f"cannot import {name}. Write module:name, with no folder and no .py.")
    if (root := import_root(module, [home, Path.cwd()])) is None:
        raise InputError(
            f"cannot import {name}: there is no module {module} beside the study file, "
            "in the working folder or among the installed packages."
        )
    files = own_sources(root, [module])
    try:
        import_afresh(module, root, files)
        found = resolve_name(name)
    except Exception as error:  # importing runs the user's code, which may raise anything
        raise InputError(f"cannot import {name}: {type(error).__name__}: {error}.") from error
    if isinstance(found, type) or not callable(found):
        return _trainer(name, files)
    return Function.of(name, found, home if is_installed(root) else root, files | code)


def _module_of(name: str) -> str:
    """Empty for a bundled method's name."""
    return name.rpartition(":" if ":" in name else ".")[0]


def _trainer(name: str, files: Files) -> Method:
    from trainables.methods.trainer import TrainerMethod  # which imports torch

    method = TrainerMethod(name=name, files=files)
    method.trainer  # noqa: B018  (refuses an unknown name)
    return method


def shipped_files(methods: Sequence[Method]) -> Files:
    """What workers must be able to import. A program's code travels with each job instead."""
    return {
        path: content
        for method in methods
        if not isinstance(method, Program) and not _is_from_a_package(method)
        for path, content in method.files.items()
    }


def _is_from_a_package(method: Method) -> bool:
    module = sys.modules.get(_module_of(method.name))
    return any(map(is_installed, Path(getattr(module, "__file__", None) or "").parents))


def command_method(
    line: str | Sequence[str], home: Path, template: dict[str, Any] | None, code: Files
) -> Command:
    try:
        words = tuple(shlex.split(line) if isinstance(line, str) else map(str, line))
    except ValueError as error:
        raise InputError(f"the command cannot be split into words: {error}.") from None
    if not words:
        raise InputError("the command is empty.")
    if for_a_shell := {"|", "&&", "||", ";", ">", ">>", "<", "2>&1"}.intersection(words):
        raise InputError(
            f"no shell reads the command, so {min(for_a_shell)} would reach the program as a word. "
            "Put the line in a script, and name that."
        )
    files = named_code(words, home) | code
    return Command(name=shlex.join(words), line=words, home=home, template=template, files=files)
