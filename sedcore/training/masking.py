"""Which cells of the strong labels count in the loss."""

from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from sedcore.scoring.decoding import THRESHOLD

Mask = Literal["event", "segment", "none"]


def loss_mask(kind: Mask, tags: Tensor, frames: Tensor, buffer_frames: int) -> Tensor:
    """Booleans in the shape of the frame targets, (clips, frames, classes)."""
    match kind:
        case "none":
            return torch.ones_like(frames, dtype=torch.bool)
        case "event":
            return (tags >= THRESHOLD)[:, None].expand_as(frames)
        case "segment":
            loudest = frames.amax(dim=2)[:, None]
            widened = F.max_pool1d(loudest, 2 * buffer_frames + 1, 1, buffer_frames)
            return (widened >= THRESHOLD).transpose(1, 2).expand_as(frames)


def masked_frame_loss(logits: Tensor, targets: Tensor, keep: Tensor) -> Tensor:
    """The mean binary cross-entropy of the kept cells, and 0 if there are none."""
    cells = F.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    return (cells * keep).sum() / keep.sum().clamp(min=1)
