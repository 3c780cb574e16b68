"""Playing a study through the real planner and queue, with this process for its workers."""

import random
from functools import cache

import numpy as np
import torch

from search_spaces.configs import Given
from search_spaces.loader import load_study
from sedcore.detector import Detector
from sedcore.encoders import with_embeddings
from sedcore.files import digest
from sedcore.model_file import serialise
from sedcore.models.lstm import Lstm
from sedcore.progress import silently
from sedcore.scoring.counts import Counts
from sedcore.scoring.decoding import Decoder
from sedcore.scoring.metrics import Scores
from study.execution.announcing import work_in_words
from study.execution.dispatch import Dispatcher
from study.execution.queue import RunQueue
from study.execution.recording import record_scores
from study.execution.watcher import Watcher
from study.ledger.results import Results
from study.ledger.store import Ledger
from study.planning.data import study_data
from study.planning.planner import Planner
from trainables.jobs import Scoring
from trainables.messages import Outcome, Report


class Played(Watcher):
    """What one call of a study did."""

    def __init__(self):
        self.trained, self.scored, self.said, self.jobs = [], [], [], []

    def warn(self, message):
        self.said.append(message)

    def __iter__(self):
        return iter((self.results, self.trained))


def made_up_score(planned, split, metric):
    """About the setting's `quality`, where it has one. Earlier rungs score lower."""
    quality = getattr(planned.setting.config, "quality", None)
    if quality is None:
        quality = 0.3 + 0.2 * int(digest(planned.slot.values), 16) / 16**16
    rng = np.random.default_rng([planned.slot.seed, len(split), round(quality * 1e6)])
    lift = 0.02 if metric == "tuned_event_f1" else 0.0
    return float(rng.normal(quality, 0.01)) * (0.8 if planned.until else 1) + lift


def made_up_work(planned, job, score=made_up_score):
    """Reports as a worker would, with no training."""
    config, seed, corpus = planned.setting.config, planned.slot.seed, job.corpus
    scores = {split: _scores(planned, job, split, score) for split in job.splits}
    decoders = dict.fromkeys(("published", "tuned"), Decoder.fitted(corpus).as_json())
    if isinstance(job, Scoring):
        yield Report(outcome=Outcome(status="finished", scores=scores, decoders=decoders))
        return
    if seed == getattr(config, "failing_seed", None):
        raise RuntimeError("this seed is cursed")
    if seed == getattr(config, "diverging_seed", None):
        yield Report(outcome=Outcome(status="diverged", error="NaN"))
        return
    if planned.head_start and not job.head_start and not job.checkpoint:
        yield Report(head_start=b"a head start")
    level = score(planned, "validation", "event_f1")
    curve = [
        {"epoch": epoch, "loss": 1 / epoch, "val_event_f1": level * share}
        for epoch, share in ((1, 1.0), (job.until or config.epochs, 0.9))
    ]
    yield Report(progress=0.5, curve=curve[:1])
    # The last weight sets each run's model apart.
    model = _model(corpus)[:-4] + bytes.fromhex(digest(planned.slot.record)[:6]) + b"\0"
    outcome = Outcome(
        status="stopped" if job.until else "finished",
        scores=scores,
        decoders=decoders,
        curve=curve,
        best_epoch=1,
        model=model,
        seconds={"training": 1.0},
    )
    yield Report(outcome=outcome, checkpoint=b"a rung" if job.until else None)


def real_work(planned, job):
    return job.reports()


def _scores(planned, job, split, score):
    classes, clips = job.corpus.classes, len(job.corpus.splits[split])
    overall = {metric: score(planned, split, metric) for metric in job.metrics}
    f1s = [metric for metric in job.metrics if metric.endswith("f1")]
    rng, events = np.random.default_rng(planned.slot.seed), np.full((clips, len(classes)), 1000)
    # Every clip is alike, so the test set adds nothing to the seeds' error.
    hits = {m: np.full_like(events, round(1000 * np.clip(overall[m], 0, 1))) for m in f1s}
    level = overall.get("event_f1", 0.0)
    return Scores(
        overall,
        {m: {label: overall[m] + rng.normal(0, 0.01) for label in classes} for m in f1s},
        {m: Counts(classes, hits[m], events, events) for m in f1s},
        {t / 10: level * (1 - (t / 10 - 0.5) ** 2) for t in range(1, 10)},
    )


def _model(corpus):
    return _model_of(corpus.classes, corpus.features, corpus.window)


@cache
def _model_of(classes, features, window):
    torch.manual_seed(0)
    network = Lstm(bands=features.mel_bands, classes=len(classes), units=1, layers=1)
    decoder = Decoder.published(classes, [1] * len(classes))
    return serialise(Detector(network, features, window, decoder, "float32"))


def open_study(path, data, out, *, stale=None, precision="float32", preset="quick", **changes):
    """The queue of a call that has done nothing yet, and its watcher."""
    given = {key.replace("__", "."): Given(value, key) for key, value in changes.items()}
    study, ledger, played = load_study(path, preset, given), Ledger(out), Played()
    planner = Planner(
        study, study_data(study, data, silently), ledger, precision, stale, played.warn
    )
    plan = planner.plan()
    played.said += work_in_words(study, plan, planner.earlier, ledger)
    return RunQueue(planner, plan, [played]), played


def simulate(path, data, out, *, order=0, stop_after=None, work=made_up_work, **options):
    """Runs end in a random `order`. The result unpacks into the results and what trained."""
    queue, played = open_study(path, data, out, **options)
    planner, rng, running = queue.planner, random.Random(order), []
    embed = with_embeddings if work is real_work else lambda corpus, encoder: corpus
    dispatcher = Dispatcher(planner.ledger, planner.data, 60, embed)
    while len(played.trained) != stop_after:
        while len(running) < 3 and queue.waiting and (planned := queue.take()):
            running.append((planned, dispatcher.job(planned, queue.plan, 1)))
        if running:
            do(queue, played, *running.pop(rng.randrange(len(running))), work)
        elif queue.plan.ensemble_due:
            _make_up_the_ensemble(queue)
        else:
            queue.conclude()
            break
    queue.claims.release_all()
    played.results = Results.of(planner.ledger, queue.plan.manifest)
    return played


def do(queue, played, planned, job, work):
    done = played.trained if planned.work == "train" else played.scored
    done.append((planned.slot.setting, planned.slot.seed))
    played.jobs.append(job)
    try:
        reports = list(work(planned, job))
    except RuntimeError as error:
        queue.crashed(planned, f"RuntimeError: {error}")
        return
    for report in reports:
        queue.report(planned, report)


def _make_up_the_ensemble(queue):
    from sedcore.training.ensemble import EnsemblePredictions
    from study.execution.ensemble import _files_of

    ensemble, blank = queue.plan.ensemble, np.zeros(1, np.float32)
    queue.ledger.put(
        "ensembles", ensemble.predictions, _files_of(EnsemblePredictions(blank, blank))
    )
    scores = dict.fromkeys(ensemble.evaluations, Scores(dict.fromkeys(ensemble.metrics, 0.5)))
    record_scores(queue.ledger, ensemble.evaluations, ensemble.metrics, scores, {})
    queue.replan()
