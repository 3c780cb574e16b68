"""A user's own source files: finding them, naming them by what they do, and importing them."""

import ast
import importlib
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from importlib.util import cache_from_source, find_spec, resolve_name
from pathlib import Path
from typing import cast

from sedcore.files import content_digest, digest

OURS = {"sedcore", "search_spaces", "study", "trainables"}
Files = dict[Path, bytes]
"""By path under a folder that Python imports from."""

_imported: dict[str, tuple[Path, bytes]] = {}
"""By module: the folder and the source that `import_afresh` last gave Python."""


def source_digest(paths: Iterable[Path]) -> str:
    return code_digest({Path(path.name): path.read_bytes() for path in paths})


def code_digest(files: Mapping[Path, bytes]) -> str:
    """Blind to the comments, docstrings and layout of Python files."""
    return digest(
        {
            path.as_posix(): _outline(content) if path.suffix == ".py" else content_digest(content)
            for path, content in files.items()
        }
    )


def import_root(module: str, folders: Sequence[Path]) -> Path | None:
    """The folder that holds the module: the first of `folders` that does, else Python's choice."""
    for folder in folders:
        if any((folder / path).is_file() for path in _paths_of(module)):
            return folder
    if (spec := find_spec(module.partition(".")[0])) is None:
        return None
    place = next(iter(spec.submodule_search_locations or ()), spec.has_location and spec.origin)
    return Path(place).parent if place else None


def is_below(path: Path) -> bool:
    """Whether a file of this name can be shipped. Others are only watched for changes."""
    return not path.is_absolute() and ".." not in path.parts


def is_installed(root: Path) -> bool:
    return root.name.endswith("-packages") or root == Path(sysconfig.get_path("stdlib"))


def own_sources(root: Path, modules: Iterable[str]) -> Files:
    """These modules, and all that they import from beside them. Libraries are left out."""
    waiting = list(modules)
    packages = {name.partition(".")[0] for name in waiting}
    files: Files = {}
    while waiting:
        name = waiting.pop()
        package = name.partition(".")[0]
        if package not in packages and (is_installed(root) or _is_ours(root, package)):
            continue
        for path in _paths_of(name):
            if path not in files and (root / path).is_file():
                files[path] = (root / path).read_bytes()
                waiting += imports_of(files[path], ".".join(path.parent.parts))
        if "." in name:
            waiting.append(name.rpartition(".")[0])
    return files


def imports_of(source: bytes, package: str = "") -> Iterator[str]:
    depth = len(package.split(".")) if package else 0
    for node in ast.walk(_tree(source) or ast.Module([], [])):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level <= depth:
            origin = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{origin}.{alias.name}" for alias in node.names)


def import_afresh(module: str, root: Path, files: Files) -> None:
    """Imports these very files, though a notebook may hold older ones of the same names."""
    if is_installed(root):  # others hold on to a library's modules, and nobody edits one
        importlib.import_module(module)
        return
    sources = {_module_at(path): (root, content) for path, content in files.items()}
    if any(_imported.get(name) != source for name, source in sources.items()):
        folders = {".".join(folder.parts) for path in files for folder in path.parents}
        for name in sources.keys() | folders:
            sys.modules.pop(name, None)
        for path in files:  # Python trusts a compiled copy of the same size and second
            Path(cache_from_source(str(root / path))).unlink(missing_ok=True)
        importlib.invalidate_caches()
    sys.path.insert(0, str(root))
    try:
        importlib.import_module(module)
    finally:
        sys.path.remove(str(root))
    if str(root) not in sys.path:  # last, so that a user's secrets.py hides no library's
        sys.path.append(str(root))
    _imported.update(sources)


def _is_ours(root: Path, package: str) -> bool:
    return package in OURS and root.resolve() == Path(__file__).resolve().parents[1]


def _paths_of(module: str) -> tuple[Path, Path]:
    stem = Path(*module.split("."))
    return stem.with_name(f"{stem.name}.py"), stem / "__init__.py"


def _module_at(path: Path) -> str:
    return ".".join((path.parent if path.stem == "__init__" else path.with_suffix("")).parts)


class _WithoutDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        return None if isinstance(node.value, ast.Constant) else node


@cache
def _tree(source: bytes) -> ast.AST | None:
    """None for a file that this Python cannot read. Whoever runs it will say why."""
    try:
        tree: ast.AST = ast.parse(source)
    except (SyntaxError, ValueError):
        return None
    # A script that reads its docstring, as docopt's do, may keep its defaults there.
    return tree if b"__doc__" in source else cast(ast.AST, _WithoutDocstrings().visit(tree))


@cache
def _outline(source: bytes) -> str:
    tree = _tree(source)
    return content_digest(source) if tree is None else digest(list(map(_fields, ast.walk(tree))))


def _fields(node: ast.AST) -> str:
    """Empty fields are left out, since each Python version adds some."""
    filled = (f"{n}={_leaf(v)}" for n, v in ast.iter_fields(node) if v is not None and v != [])
    return f"{type(node).__name__}({' '.join(filled)})"


def _leaf(value: object) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_leaf, value))}]"
    return type(value).__name__ if isinstance(value, ast.AST) else repr(value)
