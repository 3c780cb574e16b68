"""`distill_search` with rungs, without them, and by Tune's ASHA with OptunaSearch.

The students really train, on the embedded corpus, with short epochs. A run is the same whoever
asks for it, so each is trained once, and each searcher is charged for the epochs that it used.
"""

import sys
from collections.abc import Hashable
from functools import cache, partial
from pathlib import Path
from statistics import fmean
from typing import Any
from unittest.mock import Mock

import torch
import yaml

from benchmarks.measuring import Figures, workspace
from search_spaces import BUNDLED
from search_spaces.loader import load_study
from search_spaces.settings import Setting
from search_spaces.study import Study
from sedcore.assessing import assess
from sedcore.data.layout import HELD_OUT_SPLITS
from sedcore.hardware import keep_freed_memory
from sedcore.progress import silently
from sedcore.training.ensemble import TRAINING, mean_of, predict_member
from sedcore.training.methods import trainer_class
from sedcore.training.trainer import DivergedError, Trainer
from study.planning.data import StudyData
from study.planning.lookup import FIRST_SEED, PlannedRun
from tests.support.playing import made_up_work, simulate

METRIC = "tuned_event_f1"
SAMPLER_SEEDS, CONFIRMATION_SEEDS, STEPS_PER_EPOCH = 5, 3, 20


class Trainings:
    def __init__(self, study: Study) -> None:
        self._data = StudyData(None, study.members[0].config.features, silently)
        self._trainers: dict[Hashable, tuple[bytes, int]] = {}
        self._ensemble = None
        member = self._trainer(study.members[0], FIRST_SEED["teacher"])
        while not member.finished:
            member.advance()
        predictions = predict_member(member.kept_detector(), member.corpus, [TRAINING])
        self._ensemble = mean_of([predictions])[TRAINING]
        self.scores = cache(self._scores)

    def _trainer(self, setting: Setting, seed: int) -> Trainer[Any]:
        return self._build(setting.method.name, setting.config, seed)

    def _build(self, method: str, config: Any, seed: int) -> Trainer[Any]:
        corpus = self._data.view(config.features)
        return trainer_class(method)(config, corpus, seed, torch.device("cpu"), self._ensemble)

    def _scores(self, config: Any, seed: int, epoch: int) -> dict[str, float]:
        """By split, for the checkpoint that is kept after this epoch."""
        trainer = self._build("distillation", config, seed)
        checkpoint, reached = self._trainers.get((config, seed), (b"", epoch))
        if reached < epoch:
            trainer.restore(checkpoint)
        try:
            while trainer.epoch < epoch:
                trainer.advance()
        except DivergedError:
            return dict.fromkeys(HELD_OUT_SPLITS, 0.0)
        self._trainers[config, seed] = trainer.checkpoint(), epoch
        found = assess(trainer.kept_detector(), trainer.corpus, HELD_OUT_SPLITS, [METRIC])
        return {split: scores.overall[METRIC] for split, scores in found.scores.items()}

    def confirmed(self, config: Any) -> float:
        seeds = range(CONFIRMATION_SEEDS)
        return fmean(self.scores(config, seed, config.epochs)["test"] for seed in seeds)


def _ours(path: Path, out: Path, trainings: Trainings, **changes: Any) -> tuple[float, int]:
    """The confirmed score, and the search's epochs."""

    def score(planned: PlannedRun, split: str, metric: str) -> float:
        config = planned.setting.config
        if planned.slot.stage != "search":
            return 0.5
        return trainings.scores(config, planned.slot.seed, planned.until or config.epochs)[split]

    work = partial(made_up_work, score=score)
    played = simulate(path, None, out, work=work, precision=_precision(), **changes)
    searching = [job for job in played.jobs if job.seed == FIRST_SEED["search"]]
    reached = {job.config: job.until or job.config.epochs for job in searching}
    finalist = next(job.config for job in played.jobs if job.seed == FIRST_SEED["confirm"])
    return trainings.confirmed(finalist), sum(reached.values())


def _asha(study: Study, trainings: Trainings, sampler_seed: int, budget: int) -> tuple[float, int]:
    """One trial at a time, which gives ASHA and TPE the most to go on."""
    import optuna
    from ray.tune.schedulers import ASHAScheduler
    from ray.tune.search.optuna import OptunaSearch

    search, epochs = study.spec.search, study.corners[0].config.epochs
    assert search is not None
    optuna.logging.set_verbosity(optuna.logging.ERROR)

    def space(trial: optuna.Trial) -> None:
        for field, dimension in study.space.items():
            if dimension.choices:
                trial.suggest_categorical(field, dimension.choices)
            elif study.is_sampled(field, trial.params):
                trial.suggest_float(field, *dimension.extremes, log=dimension.log)

    goal = {"metric": "score", "mode": "max"}
    searcher: Any = OptunaSearch(space, seed=sampler_seed, **goal)  # type: ignore[arg-type]
    scheduler: Any = ASHAScheduler(
        "epoch",
        max_t=epochs,
        grace_period=search.rungs[0],
        reduction_factor=3,
        **goal,  # type: ignore[arg-type]
    )
    stops = sorted({*(int(rung) for rung, _ in scheduler._brackets[0]._rungs), epochs})
    spent, ended = 0, list[tuple[int, float, Any]]()
    while spent < budget:
        trial = Mock(trial_id=str(len(ended)))
        setting = study.trial("", searcher.suggest(trial.trial_id)).in_precision(_precision())
        scheduler.on_trial_add(None, trial)
        for epoch in stops:
            score = trainings.scores(setting.config, FIRST_SEED["search"], epoch)["validation"]
            result = {"epoch": epoch, "score": score}
            if scheduler.on_trial_result(None, trial, result) == scheduler.STOP:
                break
        searcher.on_trial_complete(trial.trial_id, result)
        spent += epoch
        ended.append((epoch, score, setting.config))
    return trainings.confirmed(max(ended, key=lambda trial: trial[:2])[2]), spent


def _precision() -> str:
    from sedcore.hardware import resolve_precision

    return resolve_precision("auto", torch.device("cpu"))


def search() -> Figures:
    """Means over sampler seeds of the best trial's test score on fresh seeds."""
    torch.set_num_threads(1)
    keep_freed_memory()
    bundled = yaml.safe_load(BUNDLED["distill_search"].read_text())
    content = {
        "method": "distillation",
        "config": {"steps_per_epoch": STEPS_PER_EPOCH},
        "search": bundled["search"] | bundled["presets"]["quick"]["search"] | {"confirm": 1},
        "ensemble": {"members": [{"gamma": 1.0, "strong_as_weak": True}]},
        "seeds": 1,
    }
    results: dict[str, list[tuple[float, int]]] = {"rungs": [], "no_rungs": [], "asha": []}
    with workspace() as folder:
        (path := folder / "search.yaml").write_text(yaml.safe_dump(content, sort_keys=False))
        trainings = Trainings(study := load_study(path, "quick"))
        for seed in range(SAMPLER_SEEDS):
            ours = partial(_ours, path, trainings=trainings, search__sampler_seed=seed)
            results["rungs"].append(ours(folder / f"rungs{seed}"))
            results["no_rungs"].append(ours(folder / f"whole{seed}", search__rungs=[]))
            results["asha"].append(_asha(study, trainings, seed, results["rungs"][-1][1]))
            print({name: found[-1] for name, found in results.items()}, file=sys.stderr)
    figures = {}
    whole = sum(epochs for _, epochs in results["no_rungs"])
    for name, found in results.items():
        figures[f"{name}_score"] = fmean(score for score, _ in found)
        figures[f"{name}_share_of_epochs"] = sum(epochs for _, epochs in found) / whole
    return figures
