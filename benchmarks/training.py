"""Paper-size steps and epochs on random features: one CPU thread, or the GPU if there is one."""

import numpy as np
import torch

from benchmarks.measuring import Figures, apart, own_peak_gb, seconds, side_by_side
from benchmarks.plain import PlainCrnnTrainer, PlainDistillation, PlainGuided
from sedcore.data.corpus import Corpus, Split
from sedcore.data.features import FeatureSettings
from sedcore.data.labels import Event
from sedcore.hardware import best_device, keep_freed_memory
from sedcore.training.crnn import CrnnConfig, CrnnTrainer
from sedcore.training.distillation import Distillation, DistillationConfig
from sedcore.training.ensemble import EnsemblePredictions
from sedcore.training.guided import GuidedConfig, GuidedLearning

CLASSES = tuple("abcdefghij")
SECONDS = 10
SIXTEENTH_OF_DCASE = {"weak": 100, "unlabeled": 924, "strong": 128}


def _corpus(features: FeatureSettings) -> Corpus:
    splits, first, window = {}, 0, round(SECONDS / features.frame_seconds)
    for name, count in SIXTEENTH_OF_DCASE.items():
        labels = [CLASSES[number % len(CLASSES)] for number in range(count)]
        splits[name] = Split(
            clips=[f"{name}{number}" for number in range(count)],
            durations=[SECONDS] * count,
            starts=np.arange(first, first + count) * window,
            lengths=np.full(count, window),
            tags=[{label} for label in labels],
            events=[[Event(2.0, 5.0, label)] for label in labels],
            skipped={},
        )
        first += count
    frames = np.random.default_rng(0).standard_normal((first * window, features.mel_bands), "f")
    return Corpus(CLASSES, features, frames.astype(np.float16), splits, window, "random")


def _ready(plain: bool) -> torch.device:
    torch.set_num_threads(1)
    if not plain:
        keep_freed_memory()
    return best_device()


def _guided_step(plain: bool, batch_size: int, repeats: int) -> tuple[float, float]:
    precision = "float32" if plain else "auto"
    config = GuidedConfig(batch_size=batch_size, steps_per_epoch=1, precision=precision)  # type: ignore[arg-type]
    method = PlainGuided if plain else GuidedLearning
    trainer = method(config, _corpus(config.features), 0, _ready(plain))
    trainer.epoch = config.epochs
    trainer.train_epoch()
    return 1000 * seconds(trainer.train_epoch, repeats) / batch_size, own_peak_gb()


def gl_step(batch_size: int = 16, repeats: int = 3) -> Figures:
    ours, plain = (apart(_guided_step, side, batch_size, repeats) for side in (False, True))
    memory = {"peak_gb": ours[1], "baseline_peak_gb": plain[1]}
    return side_by_side("ms_per_clip", ours[0], plain[0]) | memory


def gl_step_64() -> Figures:
    return gl_step(batch_size=64, repeats=1)


def _crnn_step(plain: bool, precision: str, repeats: int) -> tuple[float, float]:
    config = CrnnConfig(steps_per_epoch=1, precision=precision)  # type: ignore[arg-type]
    method = PlainCrnnTrainer if plain else CrnnTrainer
    trainer = method(config, _corpus(config.features), 0, _ready(plain))
    trainer.epoch = config.epochs
    trainer.train_epoch()
    return 1000 * seconds(trainer.train_epoch, repeats) / config.batch_size, own_peak_gb()


def crnn_step(precision: str = "auto", repeats: int = 3) -> Figures:
    ours = apart(_crnn_step, False, precision, repeats)
    plain = apart(_crnn_step, True, "float32", repeats)
    memory = {"peak_gb": ours[1], "baseline_peak_gb": plain[1]}
    return side_by_side("ms_per_clip", ours[0], plain[0]) | memory


def crnn_step_float32() -> Figures:
    return crnn_step("float32")


def _distillation_epoch(plain: bool) -> float:
    config = DistillationConfig(precision="float32" if plain else "auto")
    corpus, clips = _corpus(config.features), sum(SIXTEENTH_OF_DCASE.values())
    frames = np.random.default_rng(0).random((clips, corpus.window, len(CLASSES)), np.float32)
    ensemble = EnsemblePredictions(frames[:, 0] ** 4, frames.astype(np.float16))
    method = PlainDistillation if plain else Distillation
    trainer = method(config, corpus, 0, _ready(plain), ensemble)
    trainer.epoch = 1  # the first of a generation, which ranks the unlabelled clips
    trainer.train_step(next(trainer.data.batches(trainer.draws()[:1])))
    return 1000 * seconds(trainer.train_epoch) / clips


def distill_epoch() -> Figures:
    return side_by_side(
        "ms_per_clip", *(apart(_distillation_epoch, side) for side in (False, True))
    )
