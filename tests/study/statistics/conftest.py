import json

import pytest
import typer
from typer.testing import CliRunner

from study.compare import compare


@pytest.fixture
def printed(tmp_path, monkeypatch):
    """What `compare` prints for one table, or for several by file name."""
    monkeypatch.chdir(tmp_path)
    app = typer.Typer()
    app.command()(compare)

    def printed(tables, *options):
        files = {"scores.csv": tables} if isinstance(tables, str) else tables
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text, encoding="utf-8")
        return CliRunner().invoke(app, [*files, *options], catch_exceptions=False).stdout

    return printed


@pytest.fixture
def compared(printed):
    return lambda tables, *options: json.loads(printed(tables, "--json", *options))
