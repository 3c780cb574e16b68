"""The moving average of Mean Teacher (Tarvainen and Valpola), for any network."""

import math
from copy import deepcopy
from dataclasses import dataclass

import torch
from torch import nn

from sedcore.errors import require, require_positive
from sedcore.training.config import TrainingConfig


@dataclass(frozen=True, kw_only=True)
class AveragingConfig(TrainingConfig):
    average_decay: float = 0.999
    consistency_weight: float = 2.0
    ramp_epochs: int = 50
    """Until the consistency loss has its full weight."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(self, "ramp_epochs")
        require(self, "average_decay", 0 <= self.average_decay < 1, "at least 0 and below 1")
        require(self, "consistency_weight", 0 <= self.consistency_weight < math.inf, "at least 0")


def ramp(epochs: float, ramp_epochs: int) -> float:
    return math.exp(-5 * (1 - min(epochs / ramp_epochs, 1)) ** 2)


def warmed_up_decay(step: int, decay: float) -> float:
    """The plain mean of the weights so far, until that moves more slowly than `decay`."""
    return min(1 - 1 / step, decay)


def average_of(network: nn.Module) -> nn.Module:
    return deepcopy(network).requires_grad_(False)


@torch.no_grad()
def update_average(models: nn.ModuleDict, step: int, decay: float) -> None:
    """Moves the model named `average` toward the one named `detector`."""
    share = 1 - warmed_up_decay(step, decay)
    weights = (models[name].parameters() for name in ("average", "detector"))
    for average, current in zip(*weights, strict=True):
        average.lerp_(current, share)
