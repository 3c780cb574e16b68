"""A trainer that learns nothing, quickly, and fails on request."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sedcore.models.lstm import Lstm
from sedcore.scoring.metrics import Scores
from sedcore.training.config import QUICK_FEATURES, TrainingConfig
from sedcore.training.trainer import Trainer


@dataclass(frozen=True, kw_only=True)
class CheapConfig(TrainingConfig):
    quality: float = 0.5
    kind: str = "a"
    width: int = 0
    noise: float = 0.01
    epoch_seconds: float = 0.0
    diary: str = ""
    """A file that gets a line for each epoch trained."""
    diverging_seed: int = -1
    failing_seed: int = -1


def cheap_score(config, seed, split):
    rng = np.random.default_rng([seed, len(split), round(config.quality * 1e6)])
    return config.quality + config.noise * rng.standard_normal()


class Cheap(Trainer[CheapConfig]):
    config_type = CheapConfig
    quick = {"features": QUICK_FEATURES, "epochs": 2}  # noqa: RUF012

    def model_builders(self):
        bands, classes = self.corpus.features.mel_bands, len(self.corpus.classes)
        return {"detector": lambda: Lstm(bands=bands, classes=classes, units=1, layers=1)}

    def draws(self):
        return []

    def loss(self, batch):
        raise NotImplementedError

    def train_epoch(self):
        if self.config.diary:
            with Path(self.config.diary).open("a") as diary:
                print(self.config.quality, self.seed, self.epoch, os.getpid(), file=diary)
        if self.seed == self.config.failing_seed:
            raise RuntimeError("this seed is cursed")
        time.sleep(self.config.epoch_seconds)
        return float("nan") if self.seed == self.config.diverging_seed else 1 / self.epoch

    def evaluate(self, split, metrics):
        return Scores(dict.fromkeys(metrics, cheap_score(self.config, self.seed, split)))
