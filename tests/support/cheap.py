"""A trainer that learns nothing, quickly, and fails on request."""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from torch import Tensor, nn

from sedcore.data.windows import Indices
from sedcore.models.lstm import Lstm
from sedcore.scoring.metrics import Scores
from sedcore.training.config import QUICK_FEATURES, TrainingConfig
from sedcore.training.data import Batch
from sedcore.training.trainer import Trainer

QUICK = {"features": QUICK_FEATURES, "epochs": 2}


@dataclass(frozen=True, kw_only=True)
class CheapConfig(TrainingConfig):
    quality: float = 0.5
    kind: str = "a"
    width: int = 0
    epoch_seconds: float = 0.0
    diary: str = ""
    """A file that gets a line for each epoch trained: quality, seed, epoch and process."""
    diverging_seed: int = -1
    failing_seed: int = -1


class Cheap(Trainer[CheapConfig]):
    config_type = CheapConfig
    quick = QUICK

    def model_builders(self) -> Mapping[str, Callable[[], nn.Module]]:
        bands, classes = self.corpus.features.mel_bands, len(self.corpus.classes)
        return {"detector": lambda: Lstm(bands=bands, classes=classes, units=1, layers=1)}

    def draws(self) -> list[Indices]:
        return []

    def loss(self, batch: Batch) -> Tensor:
        raise AssertionError("there are no batches")

    def train_epoch(self) -> float:
        if self.config.diary:
            with Path(self.config.diary).open("a") as diary:
                diary.write(f"{self.config.quality} {self.seed} {self.epoch} {os.getpid()}\n")
        if self.seed == self.config.failing_seed:
            raise RuntimeError("this seed is cursed")
        time.sleep(self.config.epoch_seconds)
        return float("nan") if self.seed == self.config.diverging_seed else 1 / self.epoch

    def evaluate(self, split: str, metrics: Sequence[str]) -> Scores:
        return Scores(dict.fromkeys(metrics, self.config.quality))
