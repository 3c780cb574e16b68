"""Stopping cleanly when a scheduler asks."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def sigterm_handler_kept() -> Iterator[bool]:
    """Puts the handler back afterwards. Says whether this thread may set one."""
    before = signal.getsignal(signal.SIGTERM)
    may_set = threading.current_thread() is threading.main_thread() and before is not None
    try:
        yield may_set
    finally:
        if may_set:
            signal.signal(signal.SIGTERM, before)


@contextmanager
def stop_on_sigterm() -> Iterator[None]:
    """SIGTERM, which SLURM sends at the time limit, acts as Ctrl-C does."""

    def interrupt(*_: object) -> None:
        signal.signal(signal.SIGTERM, lambda *_: None)  # a second must not cut the clean-up short
        raise KeyboardInterrupt

    with sigterm_handler_kept() as may_set:
        if may_set:
            signal.signal(signal.SIGTERM, interrupt)
        yield
