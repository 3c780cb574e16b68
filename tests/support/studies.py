"""Running studies through the command line."""

import os
import subprocess
from pathlib import Path

from typer.testing import CliRunner

from study.cli import application
from tests.support.auditing import audit, command, read_csv

ROOT = Path(__file__).parents[2]
TWO_SETTINGS = {"settings": {"good": {"quality": 0.6}, "poor": {"quality": 0.4}}, "seeds": 4}
SEARCH = {
    "search": {
        "space": {"quality": {"low": 0.1, "high": 0.9}},
        "trials": 4,
        "startup_trials": 4,
        "round_size": 2,
        "confirm": 1,
    },
    "settings": {"control": {"quality": 0.05}},
    "seeds": 3,
}


def invoke(*words):
    """In this process. Errors come back as exceptions."""
    return CliRunner().invoke(application(), list(map(str, words)), catch_exceptions=False)


def call(name, *words, status=0, cwd=None, prefix=(), **environment):
    done = subprocess.run(
        [*prefix, *command(name, *words)],
        cwd=cwd,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert done.returncode == status, done.stderr
    return done


def assert_each_run_once(out, study):
    faults = audit(out, study)
    assert faults == dict.fromkeys(faults, 0)
    return read_csv(out / study / "runs.csv")
