import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from study.execution.signals import stop_on_sigterm


def test_sigterm_interrupts_once_and_the_old_handler_returns():
    before = signal.getsignal(signal.SIGTERM)
    with stop_on_sigterm():
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGTERM)
        signal.raise_signal(signal.SIGTERM)
    assert signal.getsignal(signal.SIGTERM) == before


def test_a_study_under_nohup_outlives_its_terminal():
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        with stop_on_sigterm():
            assert signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    finally:
        signal.signal(signal.SIGHUP, before)


def test_another_thread_leaves_the_handlers_alone():
    def handler_within():
        with stop_on_sigterm():
            return signal.getsignal(signal.SIGTERM)

    with ThreadPoolExecutor() as pool:
        assert pool.submit(handler_within).result() == signal.getsignal(signal.SIGTERM)
