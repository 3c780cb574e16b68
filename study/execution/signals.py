"""Stopping cleanly when a scheduler asks, or the terminal goes away."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

STOP_SIGNALS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]


@contextmanager
def handlers_kept() -> Iterator[list[signal.Signals]]:
    """Gives the stop signals that this thread may handle, and puts their handlers back after."""
    is_main = threading.current_thread() is threading.main_thread()
    before = {number: signal.getsignal(number) for number in STOP_SIGNALS if is_main}
    try:
        yield [number for number, handler in before.items() if handler != signal.SIG_IGN]  # nohup
    finally:
        for number, handler in before.items():
            signal.signal(number, handler or signal.SIG_DFL)


@contextmanager
def stop_on_sigterm() -> Iterator[None]:
    """SIGTERM, which SLURM sends at the time limit, and a lost connection act as Ctrl-C does."""
    with handlers_kept() as numbers:

        def interrupt(*_: object) -> None:
            for number in numbers:  # a second one must not cut the clean-up short
                signal.signal(number, lambda *_: None)
            raise KeyboardInterrupt

        for number in numbers:
            signal.signal(number, interrupt)
        yield
