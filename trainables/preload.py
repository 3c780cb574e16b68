"""A private Ray's worker imports this as it starts, before its first job."""

import gc
import os
import signal
import sys
from importlib import import_module

from trainables.worker import PRELOAD

if sys.platform != "win32":  # the head holds it off for itself, and not for workers and programs
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])

# Collecting would take a fifth of the imports' time, and modules are never garbage.
gc.disable()
try:
    for name in os.environ.get(PRELOAD, "").split():
        import_module(name)
finally:
    gc.freeze()
    gc.enable()
