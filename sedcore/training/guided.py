"""Guided Learning (Lin, Wang, Liu and Qian): a tagger and a detector teach each other."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from torch import Tensor, nn

from sedcore.errors import require
from sedcore.models.cnn import PT, CnnShape
from sedcore.training.data import Batch
from sedcore.training.tagging import QUICK, QUICK_TEACHER, TaggingConfig, TaggingTrainer, tag_loss


@dataclass(frozen=True, kw_only=True)
class GuidedConfig(TaggingConfig):
    teacher: CnnShape = PT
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
    def shapes(self) -> tuple[CnnShape, ...]:
        return self.student, getattr(self, self.teacher_architecture)


def trust_in_student(epoch: int, gamma: float, start_epoch: int) -> float:
    """The paper's a = 1 − γ^(e − s) after epoch s, and 0 until then."""
    return 1 - gamma ** max(epoch - start_epoch, 0)


def pseudo_tags(logits: Tensor) -> Tensor:
    """The paper's φ: probabilities thresholded at 0.5. No gradient passes a comparison."""
    return (logits >= 0).to(logits.dtype)


def guided_loss(
    student: Tensor, teacher: Tensor, tags: Tensor, labelled: Tensor, trust: float
) -> Tensor:
    """Algorithm 1, on both models' clip logits."""
    return (
        tag_loss(student, tags, labelled)
        + tag_loss(teacher, tags, labelled)
        + tag_loss(student, pseudo_tags(teacher), ~labelled)
        + trust * tag_loss(teacher, pseudo_tags(student), ~labelled)
    )


class GuidedLearning(TaggingTrainer[GuidedConfig]):
    config_type = GuidedConfig
    quick = QUICK | {"teacher": QUICK_TEACHER}
    needs_unlabeled = True

    def model_builders(self) -> Mapping[str, Callable[[], nn.Module]]:
        student, teacher = self.config.shapes
        return {"detector": lambda: self.cnn(student), "teacher": lambda: self.cnn(teacher)}

    def loss(self, batch: Batch) -> Tensor:
        student = self.models["detector"](batch.features, batch.valid).clip
        teacher = self.models["teacher"](batch.features, batch.valid).clip
        trust = trust_in_student(self.epoch, self.config.gamma, self.config.start_epoch)
        return guided_loss(student, teacher, batch.tags, batch.labelled, trust)
