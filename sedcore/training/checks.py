"""Mistakes in a trainer of one's own, each turned into a message that says what to change."""

import inspect
import json
from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn

from sedcore.data.windows import Indices
from sedcore.errors import InputError
from sedcore.models.network import Logits, Network
from sedcore.training.data import TrainingData, logits_of


def checked_network(models: nn.ModuleDict, data: TrainingData) -> Network:
    """The model named `detector`, if it can be scored and saved."""
    if "detector" not in models:
        names = ", ".join(f"'{name}'" for name in models) or "none"
        raise InputError(f"model_builders() must name a model 'detector'. It names {names}.")
    network = models["detector"]
    name = type(network).__name__
    if not isinstance(network, Network):
        raise InputError(
            f"the model 'detector', {name}, must subclass sedcore.models.network.Network."
        )
    _check_arguments(network)
    if network.reads_embeddings and data.embeddings is None:
        raise InputError(f"{name} reads embeddings, so an EncoderConfig must name an encoder.")
    _check_outputs(network, data)
    return network


def _check_arguments(network: Network) -> None:
    try:
        json.dumps(network.arguments)
        inspect.signature(type(network)).bind(**network.arguments)
    except TypeError as error:
        raise InputError(
            f"{type(network).__name__} could not be loaded again: {error}. Hand all of its "
            "constructor's arguments to super().__init__, by name and as JSON values."
        ) from None


@torch.no_grad()
def _check_outputs(network: Network, data: TrainingData) -> None:
    [batch] = data.batches([data.tagged[[0, 0]]])
    logits: object = logits_of(network.eval(), batch)
    network.train()
    forward = f"{type(network).__name__}.forward"
    if not isinstance(logits, Logits):
        raise InputError(f"{forward} must return Logits(clip, frame), got {type(logits).__name__}.")
    if logits.clip.shape != batch.tags.shape:
        raise InputError(
            f"{forward} must give clip logits of (clips, classes) = {tuple(batch.tags.shape)}, "
            f"got {tuple(logits.clip.shape)}."
        )
    if logits.frame.shape != batch.frames.shape:
        raise InputError(
            f"{forward} must give frame logits of (clips, frames, classes) = "
            f"{tuple(batch.frames.shape)}, got {tuple(logits.frame.shape)}. After pooling in "
            "time, sedcore.models.network.at_frame_rate restores the input's rate."
        )


def checked_draws(draws: Iterable[Indices], data: TrainingData) -> list[Indices]:
    arrays = [np.asarray(draw) for draw in draws]
    if not all(draw.ndim == 1 and len(draw) and draw.dtype.kind == "i" for draw in arrays):
        raise InputError("draws() must return an array of window numbers for each batch.")
    windows = len(data.tags)
    if not all(draw.min() >= 0 and draw.max() < windows for draw in arrays):
        raise InputError(f"draws() must return window numbers from 0 to {windows - 1}.")
    return arrays


def checked_loss(loss: object) -> Tensor:
    if not isinstance(loss, Tensor) or loss.numel() != 1:
        got = f"the shape {tuple(loss.shape)}" if isinstance(loss, Tensor) else type(loss).__name__
        raise InputError(f"loss() must return a tensor of one number, got {got}.")
    if not loss.requires_grad:
        raise InputError("loss() returned a value that depends on no trainable weight.")
    return loss
