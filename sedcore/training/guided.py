"""Guided Learning (Lin, Wang, Liu and Qian): a tagger and a detector teach each other."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from sedcore.data.windows import Indices
from sedcore.errors import require
from sedcore.models.cnn import CnnShape
from sedcore.training.data import Batch, joined, logits_of
from sedcore.training.head_start import QUICK_WITH_PT, HeadStartConfig, HeadStartTrainer
from sedcore.training.tagging import tag_loss


@dataclass(frozen=True, kw_only=True)
class GuidedConfig(HeadStartConfig):
    teacher_architecture: Literal["teacher", "student"] = "teacher"
    """`student` gives the teacher the student's shape, as in the paper's GL-0.999*."""
    gamma: float = 0.999
    """The smaller, the sooner the teacher trusts the student's tags. At 1 it never does."""
    start_epoch: int = 5
    """The last epoch in which the teacher learns from labelled clips alone."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self, "gamma", 0 < self.gamma <= 1, "above 0 and at most 1")
        require(self, "start_epoch", self.start_epoch >= 0, "at least 0")

    @property
    def tagger_shape(self) -> CnnShape | None:
        return None if self.encoder else getattr(self, self.teacher_architecture)

    @property
    def shapes(self) -> tuple[CnnShape, ...]:
        return (self.student, self.tagger_shape) if self.tagger_shape else (self.student,)


def trust_in_student(epoch: int, gamma: float, start_epoch: int) -> float:
    """The paper's a = 1 − γ^(e − s) after epoch s, and 0 until then."""
    return 1 - gamma ** max(epoch - start_epoch, 0)


def pseudo_tags(logits: Tensor) -> Tensor:
    """The paper's φ: probabilities thresholded at 0.5. No gradient passes a comparison."""
    return (logits >= 0).to(logits.dtype)


def guided_loss(
    student: Tensor,
    teacher: Tensor,
    tags: Tensor,
    labelled: Tensor,
    trust: float,
    *,
    teacher_tags: Tensor,
    guide: Tensor,
) -> Tensor:
    """Algorithm 1, on both models' clip logits.

    As published, `teacher_tags` are `tags` and `guide` is `teacher`. Mixing changes the first, and
    a head start takes the second from a pass in eval mode.
    """
    return (
        tag_loss(student, tags, labelled)
        + tag_loss(teacher, teacher_tags, labelled)
        + tag_loss(student, pseudo_tags(guide), ~labelled)
        + trust * tag_loss(teacher, pseudo_tags(student), ~labelled)
    )


def student_loss(student: Tensor, guide: Tensor, tags: Tensor, labelled: Tensor) -> Tensor:
    """What remains of Algorithm 1 when the teacher is frozen."""
    return tag_loss(student, tags, labelled) + tag_loss(student, pseudo_tags(guide), ~labelled)


class GuidedLearning(HeadStartTrainer[GuidedConfig]):
    config_type = GuidedConfig
    quick = QUICK_WITH_PT | {"mixing": True}
    needs_unlabeled = True
    behaviour = 1
    tagger = "teacher"

    @classmethod
    def unread_fields(cls, config: GuidedConfig) -> set[str]:
        unread = super().unread_fields(config) | config.unread_by_tagger
        if config.encoder:
            unread |= {"teacher_architecture"}
        if config.tagger_is_frozen:
            return unread | {"gamma", "start_epoch"}
        return unread | {"start_epoch"} if config.gamma == 1 else unread

    def model_builders(self) -> Mapping[str, Callable[[], nn.Module]]:
        return {"detector": lambda: self.cnn(self.config.student), "teacher": self.build_tagger}

    def draws(self) -> list[Indices]:
        draws = super().draws()
        if self.config.mixing:  # labelled clips first, so that they can be cut off
            return [draw[np.argsort(~self.data.is_labelled[draw], kind="stable")] for draw in draws]
        return draws

    def loss(self, batch: Batch) -> Tensor:
        config = self.config
        student = self.logits("detector", batch).clip
        if config.tagger_is_frozen:
            return student_loss(student, self._guide(batch), batch.tags, batch.labelled)
        heard = batch
        if config.mixing:
            labelled, unlabelled = batch.cut()
            heard = joined(self.mixed(labelled), unlabelled)
        teacher = self.tagger_logits(heard)
        guide = self._guide(batch) if config.has_head_start and config.tagger_is_noisy else teacher
        trust = trust_in_student(self.epoch, config.gamma, config.start_epoch)
        return guided_loss(
            student,
            teacher,
            batch.tags,
            batch.labelled,
            trust,
            teacher_tags=heard.tags,
            guide=guide,
        )

    @torch.no_grad()
    def _guide(self, batch: Batch) -> Tensor:
        """PT's clip logits without dropout or noise."""
        return logits_of(self.models["teacher"].eval(), batch).clip
