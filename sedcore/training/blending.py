"""New labelled clips from old ones. Features, embeddings and labels always move together."""

import torch
from torch import Generator, Tensor

from sedcore.training.augmentation import uniform
from sedcore.training.data import Batch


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
