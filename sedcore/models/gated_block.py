"""The CRNN's block: convolution, batch norm, a gate, dropout and average pooling."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def dropped_out(values: Tensor, share: float) -> Tensor:
    """Dropout of contiguous values. A CPU draws slowly, so there each draw serves eight values.

    The share is then rounded to a 256th.
    """
    if not values.is_cpu:
        return F.dropout(values, share)
    dropped = min(round(256 * share), 255)
    draws = torch.empty(-(-values.numel() // 8), dtype=torch.int64).random_(-(2**63), None)
    kept = draws.view(torch.uint8)[: values.numel()].view(values.shape).ge_(dropped)
    return values * kept.to(values.dtype).mul_(256 / (256 - dropped))


class GatedBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, pool: tuple[int, int], dropout: float) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, 3, padding=1)
        self.norm = nn.BatchNorm2d(outputs)
        self.gate = nn.Linear(outputs, outputs)
        self.pool, self.dropout = pool, dropout

    def forward(self, maps: Tensor) -> Tensor:
        cells = self.norm(self.conv(maps)).permute(0, 2, 3, 1)  # channels-last, so no copy
        cells = self.gate(cells) * cells.sigmoid()
        if self.training and self.dropout:
            cells = dropped_out(cells, self.dropout)
        return F.avg_pool2d(cells.permute(0, 3, 1, 2), self.pool, ceil_mode=True)
