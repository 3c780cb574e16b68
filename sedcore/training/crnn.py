"""The DCASE 2023 task 4 baseline: a CRNN, trained by Mean Teacher with mixup."""

import math
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from sedcore.data.corpus import Corpus
from sedcore.data.features import FeatureSettings
from sedcore.data.windows import Indices
from sedcore.errors import require, require_positive
from sedcore.models.crnn import Crnn, CrnnShape
from sedcore.models.network import Logits
from sedcore.models.stacks import convolved_values
from sedcore.scoring.decoding import Decoder, median_window
from sedcore.seeds import stream
from sedcore.training.averaging import AveragingConfig, average_of, ramp, update_average
from sedcore.training.blending import MIXING_FIELDS, MixingConfig, mixup
from sedcore.training.config import QUICK_FEATURES, EncoderConfig
from sedcore.training.data import Batch, joined
from sedcore.training.masking import masked_frame_loss
from sedcore.training.sampling import part_of
from sedcore.training.schedules import one_cycle
from sedcore.training.trainer import Trainer

DCASE_FEATURES = FeatureSettings(
    sample_rate=16_000,
    window_ms=128.0,
    hop_ms=16.0,
    mel_bands=128,
    window_shape="hamming",
    mel_scale="htk",
)
QUICK: dict[str, Any] = {
    "features": QUICK_FEATURES | {"mel_bands": 64},
    "network": {
        "channels": (16, 32, 48),
        "time_pools": (1, 1, 1),
        "band_pools": (4, 4, 4),
        "units": 48,
        "layers": 1,
        "dropout": 0.2,
        "band_norm": True,
        "embedding_dropout": 0.5,
        "embedding_scale": 0.15,
    },
    "epochs": 30,
    "steps_per_epoch": 50,
    "batch_size": 20,
    "labelled_share": 0.8,
    "learning_rate": 0.01,
    "one_cycle": True,
    "ramp_epochs": 3,
    "average_decay": 0.97,
    "validate_every": 3,
    "median_ms": None,
    "mixing": True,
    "mixing_chance": 0.5,
    "mixing_shift": 3,
    "mixing_tilt": 0.7,
}


@dataclass(frozen=True, kw_only=True)
class CrnnConfig(AveragingConfig, MixingConfig, EncoderConfig):
    features: FeatureSettings = DCASE_FEATURES
    network: CrnnShape = field(default_factory=CrnnShape)
    epochs: int = 200
    batch_size: int = 48
    labelled_share: float = 0.5
    strong_share: float = 0.5
    """Of a batch's labelled clips."""
    learning_rate: float = 0.001
    decay: float = 1.0
    one_cycle: bool = False
    """The learning rate rises and falls once, in place of its ramp and `decay`."""
    mixup_chance: float = 0.5
    """For each batch."""
    mixup_alpha: float = 0.2
    """Both parameters of the Beta distribution of mixup's weight."""
    median_ms: float | None = 448.0
    """Every class's median filter: seven pooled frames. None: by `median_share`."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(self, "mixup_alpha", "median_ms")
        require(self, "batch_size", self.pool_sizes[0] > 0, "large enough for two labelled clips")
        require(self, "strong_share", 0 < self.strong_share < 1, "between 0 and 1")
        require(self, "mixup_chance", 0 <= self.mixup_chance <= 1, "from 0 to 1")

    @property
    def pool_sizes(self) -> tuple[int, int, int]:
        """A batch's strong, weak and unlabelled clips."""
        labelled = part_of(self.batch_size, self.labelled_share)
        strong = part_of(labelled, self.strong_share)
        return strong, labelled - strong, self.batch_size - labelled


def supervised_loss(logits: Logits, batch: Batch, strong: slice, weak: slice) -> Tensor:
    """Cross-entropy on the strong clips' frames, plus that on the weak clips' tags."""
    frames, tags = batch.frames[strong], batch.tags[weak]
    real = batch.valid[strong, :, None].expand_as(frames)
    of_frames = masked_frame_loss(logits.frame[strong], frames, real)
    return of_frames + masked_frame_loss(logits.clip[weak], tags, torch.ones_like(tags))


def consistency_loss(student: Logits, average: Logits, valid: Tensor) -> Tensor:
    """The mean squared difference of the frame probabilities, plus that of the clips'."""
    frames = (student.frame.sigmoid() - average.frame.sigmoid()).square().mean(dim=2)
    clips = F.mse_loss(student.clip.sigmoid(), average.clip.sigmoid())
    return (frames * valid).sum() / valid.sum() + clips


class CrnnTrainer(Trainer[CrnnConfig]):
    config_type = CrnnConfig
    quick = QUICK
    behaviour = 1

    @classmethod
    def unread_fields(cls, config: CrnnConfig) -> set[str]:
        unread_if = {
            "mixup_alpha": config.mixup_chance == 0,
            "network.embedding_dropout": not config.encoder,
            "network.embedding_scale": not config.encoder,
            "median_share": config.median_ms is not None,
            "average_decay": config.consistency_weight == 0,
            **dict.fromkeys(("decay", "decay_every"), config.one_cycle),
            **dict.fromkeys(MIXING_FIELDS, not config.mixing),
        }
        return super().unread_fields(config) | {name for name, holds in unread_if.items() if holds}

    @classmethod
    def activations(cls, config: CrnnConfig, corpus: Corpus) -> int:
        shape = config.network
        of_blocks = convolved_values(shape, corpus.window, corpus.features.mel_bands)
        of_gru = 12 * shape.units * shape.layers * corpus.window // math.prod(shape.time_pools)
        # The gate and the dropout each keep several copies of what a convolution puts out.
        return 4 * of_blocks + of_gru + cls.embedding_values(config, corpus)

    def model_builders(self) -> Mapping[str, Callable[[], nn.Module]]:
        return {"detector": self.crnn, "average": lambda: average_of(self.models["detector"])}

    def crnn(self) -> Crnn:
        return Crnn(
            shape=asdict(self.config.network),
            bands=self.corpus.features.mel_bands,
            classes=len(self.corpus.classes),
            embedding_shape=self.data.embedding_shape if self.config.encoder else None,
        )

    def published_decoder(self) -> Decoder:
        if self.config.median_ms is None:
            return super().published_decoder()
        window = median_window(
            [self.config.median_ms / 1000], 1, self.corpus.features.frame_seconds
        )
        return Decoder.published(self.corpus.classes, [window] * len(self.corpus.classes))

    def schedule(self) -> float:
        if self.config.one_cycle:
            return one_cycle(self.progress / self.config.epochs)
        return super().schedule() * ramp(self.progress, self.config.ramp_epochs)

    def draws(self) -> list[Indices]:
        self._mixup_stream = stream(self.seed, "mixup", self.epoch)
        self._mixing_stream = self.generator("mixing")
        strong, weak, unlabelled = self.config.pool_sizes
        return self.draw_pools(
            strong=(self.data.strong, strong),
            weak=(self.data.tagged, weak),
            unlabelled=(self.data.unlabeled, unlabelled),
        )

    @property
    def groups(self) -> tuple[slice, slice]:
        """The rows of a batch that count as strong, and as weak."""
        strong, weak, _ = self.config.pool_sizes
        strong = strong if len(self.data.strong) else 0
        return slice(0, strong), slice(strong, strong + weak)

    def mixed(self, batch: Batch) -> Batch:
        """Each labelled group among itself, since a weak clip has no frame labels to give."""
        if not self.config.mixing:
            return batch
        labelled, unlabelled = batch.cut()
        groups = (labelled.part(rows) for rows in self.groups)
        return joined(*(self.config.mixed(g, self._mixing_stream) for g in groups), unlabelled)

    def mixed_up(self, batch: Batch) -> Batch:
        """Now and then, blends the clips of each labelled group among themselves."""
        config, rng = self.config, self._mixup_stream
        if rng.random() >= config.mixup_chance:
            return batch
        partners, weights = np.arange(len(batch.tags)), np.zeros(len(batch.tags), np.float32)
        for group in self.groups:
            rng.shuffle(partners[group])
            weights[group] = rng.beta(config.mixup_alpha, config.mixup_alpha)
        return mixup(batch, *(torch.from_numpy(a).to(self.device) for a in (partners, weights)))

    def loss(self, batch: Batch) -> Tensor:
        batch = self.mixed_up(self.mixed(batch))
        student = self.logits("detector", batch)
        loss = supervised_loss(student, batch, *self.groups)
        if not self.config.consistency_weight:
            return loss
        weight = self.config.consistency_weight * ramp(self.progress, self.config.ramp_epochs)
        return loss + weight * consistency_loss(student, self.logits("average", batch), batch.valid)

    def after_step(self) -> None:
        update_average(self.models, self.step, self.config.average_decay)
