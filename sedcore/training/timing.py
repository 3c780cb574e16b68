"""How long a run would take, from a few measured steps."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from sedcore.data.corpus import Corpus
from sedcore.data.layout import HELD_OUT_SPLITS
from sedcore.data.windows import Windows
from sedcore.training.config import TrainingConfig
from sedcore.training.data import training_windows
from sedcore.training.ensemble import EnsemblePredictions
from sedcore.training.head_start import HeadStartTrainer
from sedcore.training.method import expected_embeddings
from sedcore.training.trainer import Trainer

CPU_PROBE_ACTIVATIONS = 30_000_000  # larger batches take no less time a clip
PROBE_SECONDS = 0.3
PROBE_STEPS = 5
DECODING_SECONDS_PER_WINDOW = 0.00005
TUNING_SECONDS_PER_WINDOW = 0.0005


def estimate_seconds(
    method: type[Trainer[Any]], config: TrainingConfig, corpus: Corpus, device: torch.device
) -> float:
    """Of the epochs and their validations."""
    trainer = _probe(method, config, corpus, device)
    trainer.epoch = config.epochs
    draws = trainer.draws()
    clips = round(np.mean([len(draw) for draw in draws])) if draws else 0
    size = _probe_size(trainer, clips)

    def step() -> None:
        for batch in trainer.data.batches([np.resize(draws[0], size)]):
            trainer.train_step(batch).item()

    training = _seconds(step) / size * clips * len(draws) * config.epochs if draws else 0.0

    validated = math.ceil(config.epochs / config.validate_every)
    return training + validated * _scoring(trainer, "validation")


def scoring_seconds(
    method: type[Trainer[Any]], config: TrainingConfig, corpus: Corpus, device: torch.device
) -> float:
    """Of tuning the kept detector's decoder, and scoring it on the held-out splits."""
    trainer = _probe(method, config, corpus, device)
    splits = [split for split in HELD_OUT_SPLITS if split in corpus.splits]
    tuning = len(corpus.windows("validation").clip) * TUNING_SECONDS_PER_WINDOW
    return tuning + _scoring(trainer, *splits)


def head_start_seconds(
    method: type[Trainer[Any]], config: TrainingConfig, corpus: Corpus, device: torch.device
) -> float:
    if not method.head_start_inputs(config):
        return 0.0
    if not isinstance(trainer := _probe(method, config, corpus, device), HeadStartTrainer):
        return 0.0

    def steps() -> None:
        next(trainer.head_start_steps(PROBE_STEPS).parameters()).sum().item()

    return float(_seconds(steps) / PROBE_STEPS * trainer.config.head_start.steps)


def _probe(
    method: type[Trainer[Any]], config: TrainingConfig, corpus: Corpus, device: torch.device
) -> Trainer[Any]:
    """A trainer with stand-ins for the predictions and embeddings that do not exist yet."""
    ensemble = _undecided_ensemble(corpus) if method.needs_ensemble else None
    if method.encoder_of(config):
        corpus = replace(corpus, embeddings=expected_embeddings(corpus))
    return method(config, corpus, 0, device, ensemble)


def _scoring(trainer: Trainer[Any], *splits: str) -> float:
    corpus = trainer.corpus
    size = _probe_size(trainer, trainer.config.batch_size)
    probe = trainer.data.reader(Windows(*(part[:size] for part in corpus.windows("validation"))))
    per_window = _seconds(lambda: trainer.detector.probabilities(probe)) / len(probe)
    windows = sum(len(corpus.windows(split).clip) for split in splits)
    return windows * (per_window + DECODING_SECONDS_PER_WINDOW)


def _probe_size(trainer: Trainer[Any], clips: int) -> int:
    if trainer.device.type == "cpu":
        clips = min(
            clips, CPU_PROBE_ACTIVATIONS // trainer.activations(trainer.config, trainer.corpus)
        )
    return max(clips, 2)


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
