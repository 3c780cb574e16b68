"""Studies as the tutorials of Tune, Optuna, MLflow, librosa and sed_eval would have them.

Run by `benchmarks.whole_studies`: given an output folder, the runs do nothing; given also the
results of a study, they repeat its runs.
"""

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from sedcore.parallel import usable_cores
from study.execution.machines import Machines
from study.tracking.store import connect, tracking_uri


def _fit(trainable: Callable[..., None], space: dict[str, Any], out: Path, **options: Any) -> None:
    from ray import tune
    from ray.air.integrations.mlflow import MLflowLoggerCallback

    connect(out)  # turns MLflow's telemetry off
    logger = MLflowLoggerCallback(tracking_uri(out), experiment_name="baseline")
    results = tune.Tuner(
        trainable,
        param_space=space,
        tune_config=tune.TuneConfig(
            metric="score",
            mode="max",
            reuse_actors=True,
            max_concurrent_trials=usable_cores(),
            **options,
        ),
        run_config=tune.RunConfig(storage_path=str(out), callbacks=[logger], verbose=0),
    ).fit()
    assert not results.errors, results.errors[0]


def idle_runs(out: Path) -> None:
    from ray import tune
    from ray.tune.search import Repeater
    from ray.tune.search.optuna import OptunaSearch

    def trainable(config: dict[str, Any]) -> None:
        for epoch in range(1, 21):
            tune.report({"score": config["quality"], "loss": 1 / epoch, "tagging": 0.0})

    search = Repeater(OptunaSearch(metric="score", mode="max", seed=0), repeat=5)
    _fit(trainable, {"quality": tune.uniform(0, 1)}, out, search_alg=search, num_samples=40)


def _train(config: dict[str, Any], corpus: Any) -> None:
    import sed_eval
    import torch
    from ray import tune

    from benchmarks.plain import PlainGuided, PlainWeakOnly
    from search_spaces.configs import build_config, layer
    from sedcore.scoring.metrics import Scores
    from sedcore.scoring.outputs import Outputs

    def evaluate(split: str, metrics: Sequence[str]) -> Scores:
        windows, clips, classes = corpus.windows(split), corpus.splits[split], list(corpus.classes)
        outputs = trainer.detector.probabilities(trainer.data.reader(windows))
        seconds = corpus.features.frame_seconds
        by_clip = Outputs.of_windows(corpus.classes, windows, outputs, clips.durations, seconds)
        found = trainer.detector.decoder.findings(by_clip).events
        scorer = sed_eval.sound_event.EventBasedMetrics(
            classes,
            t_collar=0.2,
            percentage_of_length=0.2,
            empty_system_output_handling="zero_score",
        )
        columns = "onset", "offset", "event_label"
        for sides in zip(clips.events, found, strict=True):
            scorer.evaluate(*([dict(zip(columns, e, strict=True)) for e in side] for side in sides))
        f1 = scorer.results_class_wise_average_metrics()["f_measure"]["f_measure"]
        return Scores(dict.fromkeys(metrics, f1))

    torch.set_num_threads(1)
    name, values, seed = config["run"]
    method = PlainWeakOnly if name == "weak_only" else PlainGuided
    settings = build_config(
        method.config_type, layer(values | {"precision": "float32"}, lambda *_: "")
    )
    trainer = method(settings, corpus, seed, torch.device("cpu"))
    trainer.evaluate = evaluate  # type: ignore[method-assign]
    while not trainer.finished:
        trainer.advance()
        tune.report(trainer.curve[-1] | {"score": trainer.best.score if trainer.best else 0.0})
    trainer.detector = trainer.kept_detector()
    tune.report({"score": evaluate("test", ["event_f1"]).overall["event_f1"]})


def same_runs(out: Path, results: Path) -> None:
    import numpy as np
    from ray import tune

    from benchmarks.audio import librosa_frames
    from sedcore.data.features import FeatureSettings
    from sedcore.data.listing import list_corpus
    from sedcore.data.loading import load_corpus
    from sedcore.mixing.embedded import embedded_corpus
    from sedcore.training.config import QUICK_FEATURES
    from tests.support.auditing import records

    runs = [(record.method, record.config, record.seed) for record in records(results)]
    listing, features = list_corpus(embedded_corpus()), FeatureSettings(**QUICK_FEATURES)
    paths = [path for split in listing.splits.values() for path in split.audio.values()]
    frames = np.concatenate([librosa_frames(path, features)[:-1] for path in paths]).astype(
        np.float16
    )
    corpus = replace(load_corpus(listing, features), frames=frames)
    _fit(tune.with_parameters(_train, corpus=corpus), {"run": tune.grid_search(runs)}, out)


if __name__ == "__main__":
    folders = list(map(Path, sys.argv[1:]))
    with Machines({}) as machines:
        machines.connect()
        same_runs(*folders) if len(folders) > 1 else idle_runs(*folders)
