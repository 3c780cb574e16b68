"""Python's garbage collector takes a third of the time of importing torch, Ray or MLflow.

These change the whole process, so they are for our own programs, and never for a library call.
"""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager

OBJECTS_BETWEEN_COLLECTIONS = 100_000  # Python's own value is 700


def collect_rarely() -> None:
    """For a command, which imports as it goes."""
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # or Python would search every module for garbage as it exits


@contextmanager
def never_collected() -> Iterator[None]:
    """For the imports of a process that lives long. Modules are never garbage."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
