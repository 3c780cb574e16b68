"""The training code behind a method: its digest, and the files that a cluster needs."""

from functools import cache
from pathlib import Path

from sedcore.data import loading
from sedcore.source_code import own_sources, source_digest
from sedcore.training.methods import trainer_class


@cache
def _sources(method: str) -> dict[Path, Path]:
    return own_sources(trainer_class(method).__module__) | own_sources(loading.__name__)


@cache
def code_digest(method: str) -> str:
    """Changes with the code that this method imports, and with no other."""
    return source_digest(_sources(method).values())


def user_files(methods: list[str]) -> dict[Path, Path]:
    """Users' own modules, by their path under the import root."""
    return {
        relative: file
        for method in methods
        for relative, file in _sources(method).items()
        if relative.parts[0] != "sedcore" and "site-packages" not in file.parts
    }
