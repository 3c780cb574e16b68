"""Twenty kills of a study's driver."""

from benchmarks.measuring import Figures, workspace
from tests.support.killing import kill_drivers


def soak() -> Figures:
    with workspace() as folder:
        return dict(kill_drivers(folder, 20))
