"""A trainer of one's own: a small CRNN that learns from strong and weak labels, with mixup."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from sedcore.data.corpus import Corpus
from sedcore.data.windows import Indices
from sedcore.errors import InputError, require
from sedcore.models.network import BandNorm, Logits, Network, at_frame_rate, attention_over_time
from sedcore.training.blending import mixup
from sedcore.training.config import QUICK_FEATURES, TrainingConfig
from sedcore.training.data import Batch
from sedcore.training.trainer import Trainer

STRIDE = 2  # the network pools this many frames into one


class SmallCrnn(Network):
    def __init__(self, *, bands: int, classes: int, units: int) -> None:
        super().__init__(bands=bands, classes=classes, units=units)  # for the model file
        self.norm = BandNorm(bands)
        self.cnn = nn.Sequential(
            nn.Conv2d(1, 16, 3, padding=1),
            nn.BatchNorm2d(16),
            nn.ReLU(),
            nn.MaxPool2d((STRIDE, 4), ceil_mode=True),
        )
        self.gru = nn.GRU(16 * math.ceil(bands / 4), units, batch_first=True, bidirectional=True)
        self.frame = nn.Linear(2 * units, classes)
        self.attention = nn.Linear(2 * units, classes)

    def forward(self, features: Tensor, valid: Tensor) -> Logits:
        maps = self.cnn(self.norm(features)[:, None])  # (clips, channels, pooled frames, bands)
        states, _ = self.gru(maps.transpose(1, 2).flatten(2))
        frame = self.frame(states)  # (clips, pooled frames, classes)
        weights = attention_over_time(self.attention(states), valid[:, ::STRIDE])
        return Logits((weights * frame).sum(dim=1), at_frame_rate(frame, STRIDE, valid.shape[1]))


@dataclass(frozen=True, kw_only=True)
class StrongConfig(TrainingConfig):
    units: int = 128
    mixup_chance: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self, "mixup_chance", 0 <= self.mixup_chance <= 1, "from 0 to 1")


QUICK = {
    "features": QUICK_FEATURES,
    "units": 32,
    "epochs": 20,
    "steps_per_epoch": 20,
    "batch_size": 16,
    "learning_rate": 0.01,
}


class StrongCrnn(Trainer[StrongConfig]):
    config_type = StrongConfig
    quick = QUICK

    @classmethod
    def check(cls, config: StrongConfig, corpus: Corpus) -> None:
        if "strong" not in corpus.splits:
            raise InputError("it learns from strong labels, and the corpus has none.")

    def model_builders(self) -> Mapping[str, Callable[[], nn.Module]]:
        bands, classes = self.corpus.features.mel_bands, len(self.corpus.classes)
        return {
            "detector": lambda: SmallCrnn(bands=bands, classes=classes, units=self.config.units)
        }

    def build_optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self.models.parameters(), self.config.learning_rate)

    def schedule(self) -> float:
        return (1 + math.cos(math.pi * self.progress / self.config.epochs)) / 2

    def draws(self) -> list[Indices]:
        half = self.config.batch_size // 2
        return self.draw_pools(strong=(self.data.strong, half), weak=(self.data.weak, half))

    def loss(self, batch: Batch) -> Tensor:
        if np.random.random() < self.config.mixup_chance:
            half = self.config.batch_size // 2
            partners = torch.arange(len(batch.tags), device=self.device).view(-1, half).roll(1, 1)
            weights = torch.full_like(batch.tags[:, 0], np.random.beta(0.2, 0.2))
            batch = mixup(batch, partners.flatten(), weights)  # within each pool
        logits = self.logits("detector", batch)
        counts = batch.valid & batch.strong[:, None]  # (clips, frames)
        errors = F.binary_cross_entropy_with_logits(logits.frame, batch.frames, reduction="none")
        of_frames = (errors.mean(dim=2) * counts).sum() / counts.sum()
        return of_frames + F.binary_cross_entropy_with_logits(logits.clip, batch.tags)
