"""Python's garbage collector takes a third of the time of importing torch, Ray or MLflow.

This changes the whole process, so it is for our own programs, and never for a library call.
"""

import atexit
import gc

OBJECTS_BETWEEN_COLLECTIONS = 100_000  # Python's own value is 700


def collect_rarely() -> None:
    """For a command, which imports as it goes."""
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # or Python would search every module for garbage as it exits
