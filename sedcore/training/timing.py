"""How long a run would take, from a few measured steps."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from sedcore.data.corpus import Corpus
from sedcore.data.layout import HELD_OUT_SPLITS
from sedcore.data.windows import Windows
from sedcore.training.config import TrainingConfig
from sedcore.training.data import training_windows
from sedcore.training.ensemble import EnsemblePredictions
from sedcore.training.trainer import Trainer

CPU_PROBE_ACTIVATIONS = 30_000_000  # larger batches take no less time a clip
PROBE_SECONDS = 0.3
DECODING_SECONDS_PER_CLIP = 0.0002


def estimate_seconds(
    method: type[Trainer[Any]], config: TrainingConfig, corpus: Corpus, device: torch.device
) -> float:
    ensemble = _undecided_ensemble(corpus) if method.needs_ensemble else None
    trainer = method(config, corpus, 0, device, ensemble)
    trainer.epoch = config.epochs
    draws = trainer.draws()
    clips = round(np.mean([len(draw) for draw in draws])) if draws else 0
    size = max(clips, 2)
    if device.type == "cpu":
        size = min(size, max(2, CPU_PROBE_ACTIVATIONS // method.activations(config, corpus)))

    def step() -> None:
        for batch in trainer.data.batches([np.resize(draws[0], size)]):
            trainer.train_step(batch).item()

    training = _seconds(step) / size * clips * len(draws) * config.epochs if draws else 0.0

    windows = {split: corpus.windows(split) for split in HELD_OUT_SPLITS if split in corpus.splits}
    probe = trainer.data.reader(Windows(*(column[:size] for column in windows["validation"])))
    per_window = _seconds(lambda: trainer.detector.probabilities(probe)) / len(probe)
    scored = math.ceil(config.epochs / config.validate_every) * len(windows["validation"].clip)
    scored += sum(len(of_split.clip) for of_split in windows.values())
    return training + scored * (per_window + DECODING_SECONDS_PER_CLIP)


def _seconds(work: Callable[[], object]) -> float:
    work()  # the first call builds kernels and maps memory
    start, calls = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < PROBE_SECONDS or not calls:
        work()
        calls += 1
    return elapsed / calls


def _undecided_ensemble(corpus: Corpus) -> EnsemblePredictions:
    windows, classes = len(training_windows(corpus)[0].clip), len(corpus.classes)
    return EnsemblePredictions(
        np.full((windows, classes), 0.5, np.float32),
        np.full((windows, corpus.window, classes), 0.5, np.float16),
    )
