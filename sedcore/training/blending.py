"""New labelled clips from old ones. Features, embeddings and labels always move together."""

from dataclasses import dataclass

import torch
from torch import Generator, Tensor

from sedcore.errors import require
from sedcore.training.augmentation import shifted_bands, tilted_bands, uniform
from sedcore.training.config import TrainingConfig
from sedcore.training.data import Batch

MIXING_FIELDS = ("mixing_chance", "mixing_gain", "mixing_shift", "mixing_tilt")


@dataclass(frozen=True, kw_only=True)
class MixingConfig(TrainingConfig):
    mixing: bool = False
    """Of labelled clips. It makes the most of a few source recordings."""
    mixing_chance: float = 0.7
    """That a second clip is laid over the first."""
    mixing_gain: float = 0.7
    """The most that is added to or taken from a clip's log magnitudes."""
    mixing_shift: int = 0
    """The most mel bands by which a clip moves up or down."""
    mixing_tilt: float = 0.0
    """Like the gain, but changing smoothly from band to band."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self, "mixing_chance", 0 <= self.mixing_chance <= 1, "from 0 to 1")
        for name in ("mixing_gain", "mixing_shift", "mixing_tilt"):
            require(self, name, 0 <= getattr(self, name) <= 10, "from 0 to 10")

    def mixed(self, labelled: Batch, generator: Generator) -> Batch:
        if not (self.mixing and len(labelled.tags)):
            return labelled
        features = labelled.features
        if self.mixing_shift:
            features = shifted_bands(features, self.mixing_shift, generator)
        if self.mixing_tilt:
            features = tilted_bands(features, self.mixing_tilt, generator)
        varied = labelled._replace(features=features)
        return mix(varied, self.mixing_chance, self.mixing_gain, generator)


def rolled(values: Tensor, shifts: Tensor) -> Tensor:
    """Delays each clip of (clips, time, ...) by its shift. What leaves the end comes in front."""
    clips, time = values.shape[:2]
    rows = (torch.arange(time, device=shifts.device) - shifts[:, None]) % time
    rows += time * torch.arange(clips, device=shifts.device)[:, None]
    return values.flatten(0, 1).index_select(0, rows.flatten()).view_as(values)


def mix(batch: Batch, chance: float, gain: float, generator: Generator) -> Batch:
    """Rolls each clip and changes its level; with this `chance`, lays another such clip over it.

    Sounds add in power, and the result has the labels of both. Embeddings cannot be added like
    that, so they are averaged. Padding repeats its clip, and from here on counts as real.
    """
    clips, frames = batch.valid.shape
    places, levels, coins = uniform((3, clips), generator, batch.features)
    shifts = (places * frames).long()
    own = torch.arange(clips, device=coins.device)
    partners = (own - (overlaid := coins < chance).long()) % clips

    features = rolled(batch.features, shifts) + (gain * (2 * levels - 1))[:, None, None]
    summed = torch.logaddexp(2 * features, 2 * features[partners]) / 2
    labels = rolled(batch.frames, shifts)
    if (embeddings := batch.embeddings) is not None:
        embeddings = rolled(embeddings, (shifts * embeddings.shape[1] / frames).round().long())
        embeddings = embeddings.lerp(embeddings.index_select(0, partners), 0.5)
    return batch._replace(
        features=torch.where(overlaid[:, None, None], summed, features),
        valid=torch.ones_like(batch.valid),
        tags=batch.tags.maximum(batch.tags[partners]),
        frames=labels.maximum(labels[partners]),
        strong=batch.strong & batch.strong[partners],
        embeddings=embeddings,
    )


def mixup(batch: Batch, partners: Tensor, weights: Tensor) -> Batch:
    """Each clip takes its weight of its partner: in magnitudes, embeddings and labels alike."""

    def blend(values: Tensor) -> Tensor:
        shares = weights.view(-1, *[1] * (values.ndim - 1))
        return values.lerp(values.index_select(0, partners), shares)

    return batch._replace(
        features=blend(batch.features.exp()).log(),
        valid=batch.valid | batch.valid[partners],
        tags=blend(batch.tags),
        frames=blend(batch.frames),
        embeddings=None if batch.embeddings is None else blend(batch.embeddings),
    )
