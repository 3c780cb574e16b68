"""Every command and function that users call, from start to exit, on a small and a large input."""

import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from benchmarks.measuring import Figures, run_command, workspace
from sedcore.mixing.synthesis import SAMPLE_RATE, SOUNDS
from sedcore.seeds import stream
from tests.support.auditing import command

STUDY = """\
method: weak_only
settings: {base: {}, slow: {learning_rate: 0.003}}
config: {epochs: 30}
seeds: 3
"""


class Size(NamedTuple):
    clips: int
    """Of 5 s, in each of the five splits."""
    settings: int
    """With 30 seeds each, for `compare`."""


SIZES = {"small": Size(40, 2), "large": Size(2000, 60)}


def write_bank(folder: Path) -> Path:
    for label, make in SOUNDS.items():
        (folder / label).mkdir(parents=True)
        for number in range(30):
            sound = make(stream(label, number))
            soundfile.write(folder / label / f"{number}.wav", sound, SAMPLE_RATE)
    return folder


def _write_inputs(folder: Path, size: Size) -> None:
    write_bank(folder / "bank")
    (folder / "study.yaml").write_text(STUDY)
    scores = np.random.default_rng(0).random((size.settings, 30))
    rows = (f"s{setting},{seed},{f1}\n" for (setting, seed), f1 in np.ndenumerate(scores))
    (folder / "scores.csv").write_text(f"setting,seed,f1\n{''.join(rows)}")


def _python(statement: str, *paths: Path) -> list[str]:
    imports = "import glob, sys; from study import api; paths = sys.argv[1:]"
    return [sys.executable, "-c", f"{imports}; {statement}", *map(str, paths)]


def _calls(folder: Path, size: Size) -> dict[str, list[str]]:
    """In order: each reads what earlier ones have left."""
    corpus, out, study = folder / "corpus", folder / "results", folder / "study.yaml"
    audio, labels = corpus / "audio/eval/public", corpus / "metadata/eval/public.tsv"
    model, found, scores = out / "study/best_model.safetensors", folder / "found", folder / "scores"
    splits = ("weak", "unlabeled", "strong", "validation", "test")
    run = command("run", study, "--data", corpus, "--preset", "quick", "--out", out)
    return {
        "mix": command("mix", folder / "bank", corpus, *(f"--{s}={size.clips}" for s in splits)),
        "prepare": command("prepare", corpus, "--preset", "quick"),
        "prepare_again": command("prepare", corpus, "--preset", "quick"),
        "dry_run": [*run, "--dry-run"],
        "run": run,
        "run_again": run,
        "status": command("status", "study", "--out", out),
        "report": command("report", "study", "--out", out, "--percent"),
        "predict": command("predict", model, audio),
        "predict_files": command(
            "predict", model, audio, "--format=raven", "--out", found, "--scores", scores
        ),
        "evaluate": command("evaluate", labels, found),
        "evaluate_psds": command("evaluate", labels, scores),
        "compare": command("compare", folder / "scores.csv"),
        "api_run_study_again": _python(
            "api.run_study(paths[0], data=paths[1], preset='quick', out=paths[2])",
            study,
            corpus,
            out,
        ),
        "api_load_runs": _python("api.load_runs('study', paths[0])", out),
        "api_compare": _python("api.compare(paths[0])", folder / "scores.csv"),
        "api_detect": _python(
            "list(map(api.load_detector(paths[0]).detect, glob.glob(paths[1])))", model, audio / "*"
        ),
    }


def _seconds_until_ui_answers(out: Path) -> float:
    start = time.perf_counter()
    with subprocess.Popen(command("ui", "--out", out), stdout=subprocess.PIPE) as process:
        assert process.stdout
        link, seconds = process.stdout.readline(), time.perf_counter() - start
        process.terminate()
    assert link
    return seconds


def commands() -> Figures:
    figures = {}
    for name, size in SIZES.items():
        with workspace() as folder:
            _write_inputs(folder, size)
            for call, words in _calls(folder, size).items():
                figures[f"{call}_{name}"] = run_command(words).seconds
            figures[f"ui_{name}"] = _seconds_until_ui_answers(folder / "results")
    return dict(sorted(figures.items()))
