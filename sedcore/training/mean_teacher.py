"""Mean Teacher (Tarvainen and Valpola) on the student's architecture."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import torch.nn.functional as F
from torch import Tensor, nn

from sedcore.errors import require
from sedcore.models.cnn import CnnShape
from sedcore.training.averaging import AveragingConfig, average_of, ramp, update_average
from sedcore.training.data import Batch
from sedcore.training.tagging import QUICK, TaggingConfig, TaggingTrainer, tag_loss


@dataclass(frozen=True, kw_only=True)
class MeanTeacherConfig(AveragingConfig, TaggingConfig):
    input_noise: float = 0.15
    """Drawn apart for the two models, so that they see different inputs."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self, "input_noise", 0 <= self.input_noise < math.inf, "at least 0")

    @property
    def shapes(self) -> tuple[CnnShape, ...]:
        return (replace(self.student, input_noise=self.input_noise),) * 2


def consistency_loss(student: Tensor, average: Tensor) -> Tensor:
    """On clip logits. Frame logits are attention weights too, and would agree by staying flat."""
    return F.mse_loss(student.sigmoid(), average.sigmoid())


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
        return {
            "detector": lambda: self.cnn(shape),
            "average": lambda: average_of(self.models["detector"]),
        }

    def loss(self, batch: Batch) -> Tensor:
        student = self.models["detector"](batch.features, batch.valid).clip
        average = self.models["average"](batch.features, batch.valid).clip
        weight = self.config.consistency_weight * ramp(self.epoch, self.config.ramp_epochs)
        supervised = tag_loss(student, batch.tags, batch.labelled)
        return supervised + weight * consistency_loss(student, average)

    def after_step(self) -> None:
        update_average(self.models, self.step, self.config.average_decay)
