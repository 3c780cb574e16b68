"""The estimate of `--dry-run` and the time taken, for studies in `paper` that are cut short."""

import re
import subprocess

from benchmarks.commands import write_bank
from benchmarks.measuring import Figures, run_command, workspace
from tests.support.auditing import command

CORPUS = ("--weak=64", "--unlabeled=192", "--strong=32", "--validation=48", "--test=48")
FEW_RUNS = ("seeds=2", "sequential=null", "search.confirm=1")
SHORTENED = {
    "gl_gamma": ("epochs=2", "steps_per_epoch=2", "search.trials=3", "search.startup_trials=2"),
    "distill_search": (
        *("epochs=6", "search.rungs=[2]", "search.trials=6"),
        "ensemble={members: [{gamma: 1}], config: {epochs: 1, steps_per_epoch: 2}}",
    ),
}


def _estimate(words: list[str]) -> float:
    said = subprocess.run([*words, "--dry-run"], capture_output=True, text=True, check=True).stderr
    [(number, unit)] = re.findall(r"about ([\d.]+) (s|min)$", said, re.MULTILINE)
    return float(number) * {"s": 1, "min": 60}[unit]


def dry_run() -> Figures:
    figures = {}
    with workspace() as folder:
        bank, corpus = write_bank(folder / "bank"), folder / "corpus"
        run_command(command("mix", bank, corpus, *CORPUS, "--seconds=10"))
        for name, changes in SHORTENED.items():
            options = [f"--set={change}" for change in (*FEW_RUNS, *changes)]
            words = command("run", name, "--data", corpus, "--out", folder / name, *options)
            figures[f"{name}_estimate"] = _estimate(words)
            figures[f"{name}_seconds"] = run_command(words).seconds
    return figures
