"""The supervised baseline: one of Guided Learning's models, on labelled clips alone."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from torch import Tensor, nn

from sedcore.data.windows import Indices
from sedcore.models.cnn import PT, CnnShape
from sedcore.training.data import Batch
from sedcore.training.tagging import QUICK, QUICK_TEACHER, TaggingConfig, TaggingTrainer, tag_loss


@dataclass(frozen=True, kw_only=True)
class WeakOnlyConfig(TaggingConfig):
    teacher: CnnShape = PT
    model: Literal["student", "teacher"] = "student"
    """Which of the two shapes to train."""
    same_budget: bool = True
    """Takes Guided Learning's steps and labelled clips. False: full batches of labelled clips."""

    @property
    def shapes(self) -> tuple[CnnShape, ...]:
        return (getattr(self, self.model),)


class WeakOnly(TaggingTrainer[WeakOnlyConfig]):
    config_type = WeakOnlyConfig
    quick = QUICK | {"teacher": QUICK_TEACHER}

    def model_builders(self) -> Mapping[str, Callable[[], nn.Module]]:
        return {"detector": lambda: self.cnn(*self.config.shapes)}

    def draws(self) -> list[Indices]:
        if not self.config.same_budget:
            return self.draw(self.labelled, self.data.unlabeled[:0])
        labelled_parts = (draw[np.isin(draw, self.labelled)] for draw in super().draws())
        # Batch norm needs two values, so a clip that is alone in its batch is taken twice.
        return [np.resize(draw, max(2, len(draw))) for draw in labelled_parts if len(draw)]

    def loss(self, batch: Batch) -> Tensor:
        logits = self.models["detector"](batch.features, batch.valid).clip
        share_of_batch = len(logits) / self.config.batch_size
        return tag_loss(logits, batch.tags, batch.labelled) * share_of_batch
