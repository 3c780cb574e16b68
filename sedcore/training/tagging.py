"""What the methods that train a CNN on clip tags have in common."""

from dataclasses import asdict, dataclass
from typing import Any, TypeVar

import numpy as np
import torch.nn.functional as F
from torch import Tensor

from sedcore.data.corpus import Corpus
from sedcore.data.windows import Indices
from sedcore.models.cnn import PS, Cnn, CnnShape
from sedcore.models.stacks import convolved_values
from sedcore.training.config import QUICK_FEATURES, TrainingConfig
from sedcore.training.trainer import Trainer

QUICK_STUDENT = {
    "channels": (16, 24, 48),
    "kernels": (3, 3, 1),
    "band_pools": (4, 3, 1),
    "interleave_bands": True,
}
QUICK_TEACHER = {
    "channels": (16, 16, 32, 64),
    "kernels": (3, 3, 3, 3),
    "time_pools": (3, 1, 3, 3),
    "band_pools": (2, 2, 2, 3),
    "dropout": 0.0,
    "input_noise": 0.0,
}
QUICK: dict[str, Any] = {
    "features": QUICK_FEATURES,
    "student": QUICK_STUDENT,
    "steps_per_epoch": 8,
    "batch_size": 32,
    "labelled_share": 0.25,
    "learning_rate": 0.012,
    "decay": 0.9,
    "validate_every": 10,
}


@dataclass(frozen=True, kw_only=True)
class TaggingConfig(TrainingConfig):
    student: CnnShape = PS
    disentangle: bool = True
    """False lets every class see all features."""
    strong_as_weak: bool = False
    """Adds the strong clips, with their tags alone, to the weak ones."""

    @property
    def shapes(self) -> tuple[CnnShape, ...]:
        """Of the models that the method trains, the detector first."""
        return (self.student,)


TaggingConfigT = TypeVar("TaggingConfigT", bound=TaggingConfig)


def tag_loss(logits: Tensor, tags: Tensor, counts: Tensor) -> Tensor:
    """Binary cross-entropy, summed over the clips that count and divided by the whole batch."""
    per_clip = F.binary_cross_entropy_with_logits(logits, tags, reduction="none").mean(dim=1)
    return (per_clip * counts).mean()


class TaggingTrainer(Trainer[TaggingConfigT]):
    quick = QUICK

    @property
    def labelled(self) -> Indices:
        strong = self.data.strong if self.config.strong_as_weak else self.data.strong[:0]
        return np.union1d(self.data.tagged, strong)

    def cnn(self, shape: CnnShape) -> Cnn:
        alone = self.corpus.clips_alone()
        return Cnn(
            shape=asdict(shape),
            bands=self.corpus.features.mel_bands,
            clips_alone=alone if self.config.disentangle else [0] * len(alone),
        )

    def draws(self) -> list[Indices]:
        return self.draw(self.labelled, self.data.unlabeled)

    @classmethod
    def activations(cls, config: TaggingConfigT, corpus: Corpus) -> int:
        bands = corpus.features.mel_bands
        of_cnns = sum(convolved_values(shape, corpus.window, bands) for shape in config.shapes)
        return of_cnns + cls.embedding_values(config, corpus)
