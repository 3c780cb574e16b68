"""An encoder's weights as plain arrays, which can travel to a worker, and the encoder at work."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError
from torch import nn

from sedcore.data.embeddings import Vectors
from sedcore.data.gathering import shared_tensor
from sedcore.encoders.family import Family, Json, family_of
from sedcore.encoders.pieces import Piece
from sedcore.encoders.pretrained import CONFIG, PREPROCESSOR, Pretrained, read_json
from sedcore.errors import InputError
from sedcore.hardware import Precision, autocast

PIECES_PER_BATCH = {"cpu": 4, "cuda": 16}


@dataclass(frozen=True)
class Weights:
    config: Json
    preprocessor: Json
    arrays: dict[str, NDArray[Any]]

    @classmethod
    def read(cls, pretrained: Pretrained) -> "Weights":
        folder = pretrained.folder
        config = read_json(folder / CONFIG)
        preprocessor = read_json(folder / PREPROCESSOR) if (folder / PREPROCESSOR).exists() else {}
        return cls(config, preprocessor, _read_arrays(family_of(config), folder))

    @property
    def parameters(self) -> int:
        return sum(array.size for array in self.arrays.values())

    def outline(self) -> Family:
        """The encoder without memory for its weights."""
        family = family_of(self.config)  # imported outside, or its constants would be hollow too
        with torch.device("meta"):
            return family(self.config, self.preprocessor)


class Frozen:
    def __init__(self, weights: Weights, device: torch.device, precision: Precision) -> None:
        self._device, self._precision = device, precision
        self.family = weights.outline()
        state = {name: shared_tensor(array, device) for name, array in weights.arrays.items()}
        self.family.model.load_state_dict(state, assign=True)
        self.family.eval().requires_grad_(False)
        for module in self.family.modules():
            if isinstance(module, nn.Linear):  # once, where autocast would do it for every batch
                module.to(getattr(torch, precision))

    @torch.inference_mode()
    def embed(self, pieces: Sequence[Piece]) -> list[Vectors]:
        """Only pieces of one length share a batch, so no padding reaches a piece's attention."""
        by_length = defaultdict(list)
        vectors: dict[int, Vectors] = {}
        for index, piece in enumerate(pieces):
            by_length[len(piece.samples)].append(index)
        size = PIECES_PER_BATCH[self._device.type]
        for indices in by_length.values():
            for batch in (indices[first : first + size] for first in range(0, len(indices), size)):
                samples = torch.from_numpy(np.stack([pieces[index].samples for index in batch]))
                with autocast(self._device, self._precision):
                    embedded = self.family(samples.to(self._device))
                vectors.update(zip(batch, embedded.half().cpu().numpy(), strict=True))
        return [vectors[index][piece.repeated_steps :] for index, piece in enumerate(pieces)]


def _read_arrays(family: type[Family], folder: Path) -> dict[str, NDArray[Any]]:
    try:
        with _quiet_transformers():
            model, report = family.pretrained_class.from_pretrained(
                folder, dtype=torch.float32, local_files_only=True, output_loading_info=True
            )
    except (OSError, RuntimeError, ValueError, SafetensorError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise InputError(
            f"The encoder's weights in {folder} are damaged or do not fit its {CONFIG} ({cause})."
        ) from None
    if missing := sorted(key for key in report["missing_keys"] if key.startswith(family.part)):
        raise InputError(f"The encoder in {folder} lacks weights, such as {missing[0]}.")
    state = model.get_submodule(family.part).state_dict()
    if broken := [name for name, tensor in state.items() if not tensor.isfinite().all()]:
        raise InputError(
            f"The encoder in {folder} has weights that are no numbers, in {broken[0]}."
        )
    return {name: tensor.numpy() for name, tensor in state.items()}


@contextmanager
def _quiet_transformers() -> Iterator[None]:
    """It would list the classifier's weights, which an encoder has no use for, as unexpected."""
    from transformers.utils import logging

    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
