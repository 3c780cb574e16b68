"""What an earlier release wrote must open in this one. Add a folder for each new format."""

import shutil

import pytest

from search_spaces.loader import load_study
from tests.support.auditing import read_csv
from tests.support.studies import ROOT, invoke


@pytest.fixture(params=sorted(ROOT.glob("tests/stored/*")), ids=lambda folder: folder.name)
def stored(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "stored")


def test_the_ledger_gives_the_runs_that_it_gave_then(stored):
    invoke("report", "sample", "--out", stored)
    then, now = read_csv(stored / "runs_then.csv"), read_csv(stored / "sample/runs.csv")
    assert [{column: row[column] for column in then[0]} for row in now] == then


def test_the_study_file_loads(stored):
    assert [s.name for s in load_study(stored / "sample.yaml", "quick").named] == ["control"]
