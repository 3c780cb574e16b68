"""The source files behind a module, and a digest of what they do."""

import ast
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

from sedcore.files import digest


class _WithoutDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        return None if isinstance(node.value, ast.Constant) else node


def source_digest(paths: Iterable[Path]) -> str:
    """Blind to comments, docstrings and layout."""
    return digest(sorted(_outline(_parsed(path)) for path in paths))


def own_sources(module: str) -> dict[Path, Path]:
    """The files of an imported module and of all that it imports from sedcore or from beside it.

    Maps each file's path under its import root to the file. Installed libraries are left out.
    """
    package = module.partition(".")[0]
    roots = {"sedcore": Path(__file__).parents[1], package: _root_of(module)}
    beside = None if roots[package].name.endswith("-packages") else roots[package]
    files: dict[Path, Path] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if not (root := roots.get(name.partition(".")[0], beside)):
            continue
        stem = Path(*name.split("."))
        for relative in (stem.with_suffix(".py"), stem / "__init__.py"):
            if relative not in files and (root / relative).is_file():
                files[relative] = root / relative
                waiting += _imports(root / relative, ".".join(relative.parent.parts))
        if "." in name:
            waiting.append(name.rpartition(".")[0])
    return files


def _root_of(module: str) -> Path:
    file = Path(sys.modules[module].__file__ or "").absolute()
    return file.parents[module.count(".") + (file.stem == "__init__")]


def _imports(path: Path, package: str) -> Iterator[str]:
    for node in ast.walk(_parsed(path)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{origin}.{alias.name}" for alias in node.names)


def _parsed(path: Path) -> ast.AST:
    return _tree(path.read_bytes())


@cache
def _tree(source: bytes) -> ast.AST:
    tree: ast.AST = _WithoutDocstrings().visit(ast.parse(source))
    return tree


@cache
def _outline(tree: ast.AST) -> str:
    """Like `ast.dump`, but the same under every Python version: empty fields are left out."""
    return " ".join(
        f"{type(node).__name__}:{name}={_leaf(value)}"
        for node in ast.walk(tree)
        for name, value in ast.iter_fields(node)
        if value not in (None, [], "")
    )


def _leaf(value: object) -> str:
    if isinstance(value, list):
        return ",".join(map(_leaf, value))
    return type(value).__name__ if isinstance(value, ast.AST) else repr(value)
