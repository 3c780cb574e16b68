"""The distillation student: an LSTM, with attention over its frame probabilities."""

from contextlib import nullcontext

import torch
from torch import Tensor, nn

from sedcore.hardware import has_bfloat16
from sedcore.models.network import BandNorm, Logits, Network, attention_over_time


class Lstm(Network, architecture="lstm"):
    def __init__(self, *, bands: int, classes: int, units: int, layers: int) -> None:
        super().__init__(bands=bands, classes=classes, units=units, layers=layers)
        self.input_norm = BandNorm(bands)
        self.lstm = nn.LSTM(bands, units, layers, batch_first=True)
        self.frame = nn.Linear(units, classes)
        self.attention = nn.Linear(units, classes)

    def forward(self, features: Tensor, valid: Tensor) -> Logits:
        # oneDNN's LSTM refuses bfloat16 on a processor without it, where torch's own emulates it.
        emulated = torch.is_autocast_enabled("cpu") and not has_bfloat16(features.device)
        with torch.backends.mkldnn.flags(False, allow_tf32=None) if emulated else nullcontext():
            states, _ = self.lstm(self.input_norm(features))
        with torch.autocast(states.device.type, enabled=False):
            states = states.to(features.dtype)
            frame = self.frame(states)
            weights = attention_over_time(self.attention(states), valid)
            return Logits((weights * frame.sigmoid()).sum(dim=1).logit(eps=1e-6), frame)
