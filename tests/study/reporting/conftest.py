from types import SimpleNamespace

import pytest

from study.tracking.mirror import Mirror
from tests.support.studies import invoke


@pytest.fixture(autouse=True)
def mirrored(monkeypatch):
    """What MLflow was handed. It has tests of its own, and is slow to set up."""
    handed = []
    monkeypatch.setattr(Mirror, "complete", lambda self, *given: handed.append(given))
    return handed


@pytest.fixture
def without_pictures(monkeypatch):
    monkeypatch.setattr("study.reporting.plots.pictures", lambda results, view: [])


@pytest.fixture
def report():
    def report(played, *options, name=None):
        out, name = played.results.ledger.out, name or played.results.manifest.name
        done = invoke("report", name, "--out", out, *options)
        folder = out / name
        markdown = (folder / "report.md").read_text()
        return SimpleNamespace(folder=folder, out=done.stdout, err=done.stderr, markdown=markdown)

    return report
