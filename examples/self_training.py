"""A trainer of one's own: the detector learns from those of its own tags that it is sure of."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import torch.nn.functional as F
from torch import Tensor, nn

from sedcore.errors import require
from sedcore.training.data import Batch
from sedcore.training.tagging import TaggingConfig, TaggingTrainer, tag_loss


@dataclass(frozen=True, kw_only=True)
class SelfTrainingConfig(TaggingConfig):
    confidence: float = 0.9
    weight: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self, "confidence", 0.5 <= self.confidence < 1, "from 0.5 to below 1")


class SelfTraining(TaggingTrainer[SelfTrainingConfig]):
    config_type = SelfTrainingConfig
    needs_unlabeled = True

    def model_builders(self) -> Mapping[str, Callable[[], nn.Module]]:
        return {"detector": lambda: self.cnn(self.config.student)}

    def loss(self, batch: Batch) -> Tensor:
        logits: Tensor = self.models["detector"](batch.features, batch.valid).clip
        is_sure = logits.abs().sigmoid() >= self.config.confidence
        own = F.binary_cross_entropy_with_logits(logits, (logits > 0).float(), reduction="none")
        unsupervised = (own * is_sure * ~batch.labelled[:, None]).mean()
        return tag_loss(logits, batch.tags, batch.labelled) + self.config.weight * unsupervised
