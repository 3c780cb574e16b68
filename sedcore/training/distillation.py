"""Curriculum-masked distillation (Cheung, Tang, Kao, Sun and Wang) of an ensemble into an LSTM."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from sedcore.data.corpus import Corpus
from sedcore.data.features import FeatureSettings
from sedcore.data.windows import Indices, Windows
from sedcore.errors import InputError, require, require_positive
from sedcore.models.lstm import Lstm
from sedcore.scoring.decoding import THRESHOLD
from sedcore.training.augmentation import blank_out, class_lengths, place_masks, random_lengths
from sedcore.training.config import QUICK_FEATURES, TrainingConfig
from sedcore.training.curriculum import Order, difficulty, select, share_in_use
from sedcore.training.data import Batch
from sedcore.training.masking import Mask, loss_mask, masked_frame_loss
from sedcore.training.trainer import Trainer

QUICK: dict[str, Any] = {
    "features": QUICK_FEATURES | {"mel_bands": 20},
    "units": 64,
    "steps_per_epoch": 90,
    "batch_size": 16,
    "learning_rate": 0.01,
    "decay": 0.5,
    "validate_every": 3,
}


@dataclass(frozen=True, kw_only=True)
class DistillationConfig(TrainingConfig):
    features: FeatureSettings = field(default_factory=lambda: FeatureSettings(mel_bands=20))
    epochs: int = 30
    learning_rate: float = 0.001
    decay: float = 1.0
    max_gradient_norm: float | None = 1.0
    units: int = 128
    layers: int = 3
    strong_weight: float = 1.0
    """Of the frame loss, against 1 for the clip loss."""
    order: Order = "easy"
    stages: tuple[float, ...] = (0.2, 0.4, 1.0)
    """The share of the unlabelled clips in use, in equal parts of the run."""
    generation_epochs: int = 5
    """How long a ranking of the unlabelled clips stands."""
    mask: Mask = "event"
    segment_buffer_ms: float = 12.0
    """Kept on both sides of the sounding frames, rounded up to whole frames."""
    augmentation: Literal["custom", "standard", "none"] = "custom"
    custom_mask_share: float = 0.25
    """A custom time mask's length, as a share of its class's median event length."""
    time_mask_share: float = 0.1
    """A standard time mask's greatest length, as a share of the clip."""
    band_mask_share: float = 0.1
    """A frequency mask's greatest width, as a share of the bands."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(self, "units", "layers", "strong_weight", "generation_epochs")
        shares = bool(self.stages) and all(0 < share <= 1 for share in self.stages)
        rising = list(self.stages) == sorted(self.stages)
        require(self, "stages", shares and rising, "rising shares, above 0 and at most 1")
        require(self, "segment_buffer_ms", 0 <= self.segment_buffer_ms <= 60_000, "from 0 to 60000")
        for name in ("custom_mask_share", "time_mask_share", "band_mask_share"):
            require(self, name, 0 <= getattr(self, name) <= 1, "from 0 to 1")


class Distillation(Trainer[DistillationConfig]):
    config_type = DistillationConfig
    quick = QUICK
    needs_unlabeled = True
    needs_ensemble = True
    behaviour = 1

    def model_builders(self) -> Mapping[str, Callable[[], nn.Module]]:
        return {
            "detector": lambda: Lstm(
                bands=self.corpus.features.mel_bands,
                classes=len(self.corpus.classes),
                units=self.config.units,
                layers=self.config.layers,
            )
        }

    @classmethod
    def unread_fields(cls, config: DistillationConfig) -> set[str]:
        unread_if = {
            "stages": config.order == "all",
            "generation_epochs": config.order == "all",
            "segment_buffer_ms": config.mask != "segment",
            "custom_mask_share": config.augmentation != "custom",
            "time_mask_share": config.augmentation != "standard",
            "band_mask_share": config.augmentation == "none",
        }
        return super().unread_fields(config) | {name for name, holds in unread_if.items() if holds}

    @classmethod
    def activations(cls, config: DistillationConfig, corpus: Corpus) -> int:
        return 6 * config.units * config.layers * corpus.window

    @cached_property
    def targets(self) -> tuple[Tensor, Tensor]:
        """Tags and frames of each window: true labels where they exist, else the ensemble's."""
        if self.ensemble is None:
            raise InputError("distillation needs the predictions of an ensemble.")
        soft_tags = torch.tensor(self.ensemble.tags, device=self.device)
        tags = torch.where(self.data.labelled[:, None], self.data.tags, soft_tags)
        frames = torch.tensor(self.ensemble.frames, device=self.device)
        frames *= (tags >= THRESHOLD)[:, None]
        frames[self.data.strong] = torch.from_numpy(self.data.strong_frames).to(frames)
        return tags, frames

    @cached_property
    def custom_mask_frames(self) -> Tensor:
        medians = np.array([np.median(self.corpus.event_lengths(c)) for c in self.corpus.classes])
        frames = self.config.custom_mask_share * medians / self.corpus.features.frame_seconds
        return torch.tensor(frames.round(), dtype=torch.long, device=self.device)

    def draws(self) -> list[Indices]:
        self.band_stream, self.time_stream = self.generator("bands"), self.generator("times")
        labelled = np.concatenate([self.data.weak, self.data.strong])
        # Every order takes the steps of a pass over all clips, so none gets a larger budget.
        return self.draw(labelled, self.curriculum(), clips=len(self.data.tags))

    def curriculum(self) -> Indices:
        config, unlabeled = self.config, self.data.unlabeled
        share = share_in_use(self.epoch, config.epochs, config.stages)
        if config.order == "all" or share == 1:
            return unlabeled
        if (self.epoch - 1) % config.generation_epochs == 0 or not self.memory:
            windows = Windows(*(column[unlabeled] for column in self.data.windows))
            student_tags, _ = self.detector.probabilities(self.data.reader(windows))
            ensemble_tags = self.targets[0][unlabeled].cpu()
            self.memory["difficulty"] = difficulty(ensemble_tags, torch.from_numpy(student_tags))
        return unlabeled[select(self.memory["difficulty"], config.order, share).tolist()]

    def augment(self, features: Tensor, valid: Tensor, tags: Tensor) -> Tensor:
        config = self.config
        if config.augmentation == "none":
            return features
        _, frame_count, band_count = features.shape
        frames = valid.sum(dim=1)
        bands = torch.full_like(frames, band_count)
        if config.augmentation == "custom":
            lengths = class_lengths(tags, self.custom_mask_frames, self.time_stream)
        else:
            lengths = random_lengths((frames * config.time_mask_share).round(), self.time_stream)
        widths = random_lengths((bands * config.band_mask_share).round(), self.band_stream)
        return blank_out(
            features,
            place_masks(lengths, frames, frame_count, self.time_stream),
            place_masks(widths, bands, band_count, self.band_stream),
        )

    def loss(self, batch: Batch) -> Tensor:
        tags, frames = (target[batch.windows].float() for target in self.targets)
        real = batch.valid[..., None]
        logits = self.models["detector"](
            self.augment(batch.features, batch.valid, tags), batch.valid
        )
        buffer = self.config.segment_buffer_ms / 1000 / self.corpus.features.frame_seconds
        keep = loss_mask(self.config.mask, tags, frames * real, math.ceil(round(buffer, 6))) & real
        weak = F.binary_cross_entropy_with_logits(logits.clip, tags)
        return weak + self.config.strong_weight * masked_frame_loss(logits.frame, frames, keep)
