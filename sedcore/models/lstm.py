"""The distillation student: an LSTM, with attention over its frame probabilities."""

from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor, nn

from sedcore.hardware import has_bfloat16
from sedcore.models.network import BandNorm, Logits, Network, attention_over_time, without_autocast


class Lstm(Network, architecture="lstm"):
    def __init__(self, *, bands: int, classes: int, units: int, layers: int) -> None:
        super().__init__(bands=bands, classes=classes, units=units, layers=layers)
        self.input_norm = BandNorm(bands)
        self.lstm = nn.LSTM(bands, units, layers, batch_first=True)
        self.frame = nn.Linear(units, classes)
        self.attention = nn.Linear(units, classes)

    def forward(self, features: Tensor, valid: Tensor) -> Logits:
        with _recurrence_context(features.device):
            states, _ = self.lstm(self.input_norm(features))
        with without_autocast(states.device):
            states = states.to(features.dtype)
            frame = self.frame(states)
            weights = attention_over_time(self.attention(states), valid)
            return Logits((weights * frame.sigmoid()).sum(dim=1).logit(eps=1e-6), frame)


def _recurrence_context(device: torch.device) -> AbstractContextManager[object]:
    if device.type == "cuda":  # autocast would give cuDNN float16, whose gradients underflow
        return torch.autocast("cuda", enabled=False)
    if torch.is_autocast_enabled("cpu") and not has_bfloat16(device):  # oneDNN would refuse
        return torch.backends.mkldnn.flags(False, allow_tf32=None)
    return nullcontext()
