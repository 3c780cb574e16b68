"""Kills a study's driver at seeded moments, again and again, and audits the finished study."""

import random
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import psutil

from tests.support.auditing import audit, cheap_study, command, records


def wait_until(condition: Callable[[], object], seconds: float = 180) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"nothing happened in {seconds} s")
        time.sleep(0.05)


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def diary_lines(diary: Path) -> list[list[str]]:
    return [line.split() for line in diary.read_text().splitlines()] if diary.exists() else []


def kill_drivers(folder: Path, kills: int, *options: object) -> dict[str, int]:
    diary, out, rng = folder / "diary", folder / "out", random.Random(0)
    content = {
        "config": {"epochs": 4, "epoch_seconds": 0.1, "diary": str(diary)},
        "search": {"space": {"quality": {"low": 0, "high": 1}}, "trials": 10, "confirm": 1},
        "settings": {"control": {}},
        "seeds": 8 * kills,
        "resources": {"checkpoint_seconds": 0.15},
    }
    words = command("run", cheap_study(folder, content), "--out", out, *options)
    finished_at: dict[tuple[str, ...], int] = {}  # how long the diary was by then
    killed = 0
    for _ in range(kills):
        goal = len(diary_lines(diary)) + rng.randint(1, 40)
        with subprocess.Popen(
            words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as driver:
            try:
                wait_until(lambda: len(diary_lines(diary)) >= goal or driver.poll() is not None)  # noqa: B023
                time.sleep(rng.uniform(0, 0.3))
                killed += driver.poll() is None
            finally:
                driver.kill()
        for record in records(out):
            run = str(record.config["quality"]), str(record.seed)
            finished_at.setdefault(run, len(diary_lines(diary)))
    subprocess.run(words, check=True, capture_output=True)
    again = {
        tuple(line[:2])
        for number, line in enumerate(diary_lines(diary))
        if number >= finished_at.get(tuple(line[:2]), number + 1)
    }
    counts = {"kills": killed, "runs": len(records(out)), "trained_again": len(again)}
    return {**counts, **audit(out, "trial_study")}
