"""Mean Teacher (Tarvainen and Valpola) on the student's architecture."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from sedcore.errors import require, require_positive
from sedcore.models.cnn import CnnShape
from sedcore.training.data import Batch
from sedcore.training.tagging import QUICK, TaggingConfig, TaggingTrainer, tag_loss


@dataclass(frozen=True, kw_only=True)
class MeanTeacherConfig(TaggingConfig):
    average_decay: float = 0.999
    consistency_weight: float = 2.0
    ramp_epochs: int = 50
    """Until the consistency loss has its full weight."""
    input_noise: float = 0.15
    """Drawn apart for the two models, so that they see different inputs."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(self, "ramp_epochs")
        require(self, "average_decay", 0 <= self.average_decay < 1, "at least 0 and below 1")
        for field in ("consistency_weight", "input_noise"):
            require(self, field, 0 <= getattr(self, field) < math.inf, "at least 0")

    @property
    def shapes(self) -> tuple[CnnShape, ...]:
        return (replace(self.student, input_noise=self.input_noise),) * 2


def ramp(epoch: int, ramp_epochs: int) -> float:
    return math.exp(-5 * (1 - min(epoch / ramp_epochs, 1)) ** 2)


def warmed_up_decay(step: int, decay: float) -> float:
    """The plain mean of the weights so far, until that moves more slowly than `decay`."""
    return min(1 - 1 / step, decay)


def consistency_loss(student: Tensor, teacher: Tensor) -> Tensor:
    """On clip logits. Frame logits are attention weights too, and would agree by staying flat."""
    return F.mse_loss(student.sigmoid(), teacher.sigmoid())


class MeanTeacher(TaggingTrainer[MeanTeacherConfig]):
    config_type = MeanTeacherConfig
    quick = QUICK | {"average_decay": 0.97}  # it averages over the same share of a shorter run
    needs_unlabeled = True
    behaviour = 1

    @classmethod
    def unread_fields(cls, config: MeanTeacherConfig) -> set[str]:
        return super().unread_fields(config) | {"student.input_noise"}

    def model_builders(self) -> Mapping[str, Callable[[], nn.Module]]:
        shape, _ = self.config.shapes

        def average() -> nn.Module:
            model = self.cnn(shape).requires_grad_(False)
            model.load_state_dict(self.models["detector"].state_dict())
            return model

        return {"detector": lambda: self.cnn(shape), "average": average}

    def loss(self, batch: Batch) -> Tensor:
        student = self.models["detector"](batch.features, batch.valid).clip
        teacher = self.models["average"](batch.features, batch.valid).clip
        weight = self.config.consistency_weight * ramp(self.epoch, self.config.ramp_epochs)
        supervised = tag_loss(student, batch.tags, batch.labelled)
        return supervised + weight * consistency_loss(student, teacher)

    @torch.no_grad()
    def after_step(self) -> None:
        decay = warmed_up_decay(self.step, self.config.average_decay)
        weights = (self.models[name].parameters() for name in ("average", "detector"))
        for average, current in zip(*weights, strict=True):
            average.lerp_(current, 1 - decay)
