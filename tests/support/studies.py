"""Running studies: through the command line, or without Ray on the cheap trainer's scores."""

import os
import random
import subprocess
from pathlib import Path

from typer.testing import CliRunner

from benchmarks.cheap import cheap_score
from benchmarks.studies import audit, command, read_csv
from search_spaces.configs import Given
from search_spaces.loader import load_study
from sedcore.progress import silently
from sedcore.scoring.metrics import ALWAYS_RECORDED, Scores
from study.cli import application
from study.execution.queue import RunQueue
from study.execution.watcher import Watcher
from study.ledger.results import Results
from study.ledger.store import Ledger
from study.planning.data import StudyData
from study.planning.planner import Planner
from trainables.messages import Outcome, Report

ROOT = Path(__file__).parents[2]
TWO_SETTINGS = {"settings": {"good": {"quality": 0.6}, "poor": {"quality": 0.4}}, "seeds": 4}
SEARCH = {
    "search": {
        "space": {"quality": {"low": 0.1, "high": 0.9}},
        "trials": 4,
        "startup_trials": 4,
        "round_size": 2,
        "confirm": 1,
    },
    "settings": {"control": {"quality": 0.05}},
    "seeds": 3,
}


def simulate(
    path, data, out, *, order=0, stop_after=None, stale=None, precision="float32", **changes
):
    """Plays the workers: runs end in a random `order`. Returns the results and what trained."""
    study = load_study(
        path, "quick", {k.replace("__", "."): Given(v, k) for k, v in changes.items()}
    )
    ledger = Ledger(out)
    corpus = StudyData(data, study.contenders[0].config.features, silently)
    planner = Planner(study, corpus, ledger, precision, stale)
    queue = RunQueue(planner, planner.plan(), Watcher(), lambda run: None)
    rng, running, trained = random.Random(order), [], []
    while len(trained) != stop_after:
        while len(running) < 3 and queue.has_waiting:
            running.append(queue.take())
        if not running:
            break
        planned = running.pop(rng.randrange(len(running)))
        trained.append((planned.slot.setting, planned.slot.seed))
        config, seed = planned.setting.config, planned.slot.seed
        if seed == config.failing_seed:
            queue.crashed(planned, "RuntimeError: this seed is cursed")
        elif seed == config.diverging_seed:
            queue.report(planned, Report(1, outcome=Outcome(status="diverged", error="NaN")))
        else:
            scores = {
                split: Scores(dict.fromkeys(ALWAYS_RECORDED, cheap_score(config, seed, split)))
                for split in ("validation", "test")
                if split in corpus.corpus.splits
            }
            curve = [{"epoch": e, "loss": 1 / e, "val_event_f1": config.quality} for e in (1, 2)]
            outcome = Outcome(status="finished", scores=scores, curve=curve, model=b"weights")
            queue.report(planned, Report(1, outcome=outcome))
    return Results.load(ledger, study.name), trained


def invoke(*words):
    """In this process. Errors come back as exceptions."""
    return CliRunner().invoke(application(), list(map(str, words)), catch_exceptions=False)


def call(name, *words, status=0, cwd=None, prefix=(), **environment):
    done = subprocess.run(
        [*prefix, *command(name, *words)],
        cwd=cwd,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert done.returncode == status, done.stderr
    return done


def assert_each_run_once(out, study):
    faults = audit(out, study)
    assert faults == dict.fromkeys(faults, 0)
    return read_csv(out / study / "runs.csv")
