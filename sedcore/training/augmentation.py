"""SpecAugment, and changes of pitch and timbre. Nothing moves in time, so the targets stay."""

import torch
import torch.nn.functional as F
from torch import Generator, Tensor

from sedcore.scoring.decoding import THRESHOLD

MASKS_PER_CLIP = 2
TILT_KNOTS = 5


def uniform(shape: tuple[int, ...], generator: Generator, beside: Tensor) -> Tensor:
    return torch.rand(shape, generator=generator, device=beside.device)


def random_lengths(longest: Tensor, generator: Generator) -> Tensor:
    """Standard SpecAugment: (clips, 2) lengths, uniform from 0 to each clip's `longest`."""
    shares = uniform((len(longest), MASKS_PER_CLIP), generator, longest)
    return (shares * (longest[:, None] + 1)).long()


def class_lengths(tags: Tensor, length_of_class: Tensor, generator: Generator) -> Tensor:
    """The poster's variant: the lengths of each clip's two highest present classes, else 0."""
    shuffle = uniform(tags.shape, generator, tags).argsort(dim=1)  # breaks ties at random
    scores, ranks = tags.gather(1, shuffle).sort(dim=1, descending=True, stable=True)
    classes = shuffle.gather(1, ranks[:, :MASKS_PER_CLIP])
    return length_of_class[classes] * (scores[:, :MASKS_PER_CLIP] >= THRESHOLD)


def place_masks(lengths: Tensor, extent: Tensor, size: int, generator: Generator) -> Tensor:
    """(clips, size), true under masks of these `lengths`, each within its clip's `extent`."""
    lengths = lengths.minimum(extent[:, None])
    starts = (uniform(lengths.shape, generator, lengths) * (extent[:, None] - lengths + 1)).long()
    offsets = torch.arange(size, device=lengths.device) - starts[..., None]
    return ((offsets >= 0) & (offsets < lengths[..., None])).any(dim=1)


def blank_out(features: Tensor, frames: Tensor, bands: Tensor) -> Tensor:
    """Sets the masked frames and bands to the clip's mean."""
    masked = frames[:, :, None] | bands[:, None, :]
    return torch.where(masked, features.mean(dim=(1, 2), keepdim=True), features)


def shifted_bands(features: Tensor, most: int, generator: Generator) -> Tensor:
    """Moves each clip up or down by up to `most` bands. The band at the edge fills the gap."""
    clips, _, bands = features.shape
    shifts = (uniform((clips, 1, 1), generator, features) * (2 * most + 1)).long() - most
    sources = (torch.arange(bands, device=features.device) + shifts).clamp(0, bands - 1)
    return features.gather(2, sources.expand_as(features))


def tilted_bands(features: Tensor, most: float, generator: Generator) -> Tensor:
    """A random filter for each clip: straight lines between gains of up to ± `most`."""
    clips, _, bands = features.shape
    knots = most * (2 * uniform((clips, 1, TILT_KNOTS), generator, features) - 1)
    return features + F.interpolate(knots, bands, mode="linear", align_corners=True)
