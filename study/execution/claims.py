"""Keeps two runs, or two studies in one `--out`, from doing the same work at once."""

from contextlib import suppress
from pathlib import Path

from filelock import BaseFileLock

from study.ledger.store import Ledger
from study.planning.lookup import PlannedRun


class Claims:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._held: dict[object, BaseFileLock] = {}
        self._head_start_of: dict[object, str] = {}

    def take(self, planned: PlannedRun) -> bool:
        """False while the run, or the head start that it needs, is in other hands."""
        name, head_start = planned.slot.record, planned.head_start
        if head_start in self._held or not self._take(name):
            return False
        if head_start and not self._ledger.has_piece("head_starts", head_start):
            if not self._take(head_start):
                self._release(name)
                return False
            self._head_start_of[name] = head_start
            if self._ledger.look_again_at("head_starts", head_start):
                self.release_head_start(planned)
        return True

    def release_head_start(self, planned: PlannedRun) -> None:
        if head_start := self._head_start_of.pop(planned.slot.record, None):
            self._release(head_start, is_done=self._ledger.has_piece("head_starts", head_start))

    def release(self, planned: PlannedRun, *, is_done: bool) -> None:
        self.release_head_start(planned)
        self._release(planned.slot.record, is_done=is_done)

    def release_all(self) -> None:
        for name in list(self._held):
            self._release(name)

    def _take(self, name: object) -> bool:
        if lock := self._ledger.claim(str(name)):
            self._held[name] = lock
        return lock is not None

    def _release(self, name: object, *, is_done: bool = False) -> None:
        lock = self._held.pop(name)
        if is_done:  # two that claim it after this both find the work done
            with suppress(OSError):
                Path(lock.lock_file).unlink()
        lock.release()


def was_done_meanwhile(ledger: Ledger, planned: PlannedRun) -> bool:
    """By another study, since this one made its plan."""
    run = planned.run
    record = ledger.look_again(planned.slot.record, run.keys.values())
    if planned.work == "score":
        found = (ledger.evaluation(run.keys[split]) for split in run.unscored)
        return all(e is not None and {*planned.metrics} <= {*e.asked} for e in found)
    return bool(record and record.is_final and (not record.product or ledger.has_product(record)))
