"""The supervised baseline: one of Guided Learning's models, on labelled clips alone."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from torch import Tensor, nn

from sedcore.data.windows import Indices
from sedcore.errors import FieldError
from sedcore.models.cnn import CnnShape
from sedcore.training.data import Batch
from sedcore.training.head_start import QUICK_WITH_PT, HeadStartConfig, HeadStartTrainer
from sedcore.training.method import fields_under
from sedcore.training.tagging import tag_loss


@dataclass(frozen=True, kw_only=True)
class WeakOnlyConfig(HeadStartConfig):
    model: Literal["student", "teacher"] = "student"
    """Which of the two shapes to train."""
    same_budget: bool = True
    """Takes Guided Learning's steps and labelled clips. False: full batches of labelled clips."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.tagger_is_frozen:
            raise FieldError("head_start.rate_after", "must be above 0 where only one model trains")

    @property
    def has_head_start(self) -> bool:
        """Only PT has one, so that a study's shared value leaves its control as it is."""
        return self.model == "teacher" and super().has_head_start

    @property
    def tagger_shape(self) -> CnnShape | None:
        return None if self.encoder and self.model == "teacher" else getattr(self, self.model)

    @property
    def shapes(self) -> tuple[CnnShape, ...]:
        return (self.tagger_shape,) if self.tagger_shape else ()


class WeakOnly(HeadStartTrainer[WeakOnlyConfig]):
    config_type = WeakOnlyConfig
    quick = QUICK_WITH_PT
    behaviour = 1
    tagger = "detector"

    @classmethod
    def unread_fields(cls, config: WeakOnlyConfig) -> set[str]:
        unread = super().unread_fields(config) | config.unread_by_tagger
        if config.model == "teacher":
            unread |= fields_under("student", config)
        else:
            unread |= fields_under("head_start", config) | {"encoder"}
        return unread if config.same_budget else unread | {"labelled_share"}

    def model_builders(self) -> Mapping[str, Callable[[], nn.Module]]:
        return {"detector": self.build_tagger}

    def draws(self) -> list[Indices]:
        if not self.config.same_budget:
            return self.draw(self.labelled, self.data.unlabeled[:0])
        labelled_parts = (draw[np.isin(draw, self.labelled)] for draw in super().draws())
        # Batch norm needs two values, so a clip that is alone in its batch is taken twice.
        return [np.resize(draw, max(2, len(draw))) for draw in labelled_parts if len(draw)]

    def loss(self, batch: Batch) -> Tensor:
        batch = self.mixed(batch)
        logits = self.tagger_logits(batch)
        share_of_batch = len(logits) / self.config.batch_size
        return tag_loss(logits, batch.tags, batch.labelled) * share_of_batch
