"""Windows of frames as tensors on a device."""

import warnings

import numpy as np
import torch
from torch import Tensor

from sedcore.data.embeddings import Embeddings
from sedcore.data.features import Frames
from sedcore.data.windows import Windows


def shared_tensor(array: Frames, device: torch.device) -> Tensor:
    """On the CPU, the same memory: a mapped file, or an array that all of a node's runs read."""
    with warnings.catch_warnings(action="ignore"):  # torch warns that the array is read-only
        return torch.from_numpy(array).to(device)


class WindowReader:
    def __init__(
        self, frames: Tensor, windows: Windows, size: int, embeddings: Embeddings | None = None
    ) -> None:
        self.frames = frames
        self._windows = windows
        self._embeddings = embeddings
        self.start = torch.from_numpy(np.asarray(windows.start).copy()).to(frames.device)
        self.length = torch.from_numpy(np.asarray(windows.length).copy()).to(frames.device)
        self.steps = torch.arange(size, device=frames.device)

    def __len__(self) -> int:
        return len(self.start)

    def read(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        """Features (windows, frames, bands), and the mask of the real frames.

        A short clip is padded with itself, over again. Unlike silence, that leaves the statistics
        of batch norm and the clip's tags true.
        """
        length = self.length[windows, None]
        rows = self.start[windows, None] + self.steps % length
        features = self.frames.index_select(0, rows.flatten()).unflatten(0, rows.shape)
        return features.float(), self.steps < length

    def embeddings(self, windows: Tensor) -> Tensor:
        """(windows, steps, layers, dims). The steps divide a window's frames into equal parts.

        Only a batch goes to the device, since a corpus's embeddings can outgrow a GPU.
        """
        assert self._embeddings is not None, "this reader was given no embeddings"
        chosen = windows.cpu().numpy()
        start, length = self._windows.start[chosen], self._windows.length[chosen]
        rows = torch.from_numpy(self._embeddings.rows(start, length, len(self.steps)))
        vectors = shared_tensor(self._embeddings.vectors, torch.device("cpu"))
        gathered: Tensor = vectors.index_select(0, rows.flatten()).unflatten(0, rows.shape)
        return gathered.to(self.frames.device).float()
