"""A digest of what source files do, blind to their comments, docstrings and layout."""

import ast
from collections.abc import Iterable
from pathlib import Path

from sedcore.files import digest


class _WithoutDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        return None if isinstance(node.value, ast.Constant) else node


def source_digest(paths: Iterable[Path]) -> str:
    trees = (_WithoutDocstrings().visit(ast.parse(path.read_bytes())) for path in paths)
    return digest(sorted(_outline(tree) for tree in trees))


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
