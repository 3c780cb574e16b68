"""Networks' use of a frozen encoder's embeddings, and a tagger that reads nothing else."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from sedcore.models.network import BandNorm, Logits, Network, attention_over_time, without_autocast


class LayerMix(nn.Module):
    """A learned mean of an encoder's layers, behind a batch norm: (clips, steps, dims)."""

    def __init__(self, layers: int, dims: int) -> None:
        super().__init__()
        self.weights = nn.Parameter(torch.zeros(layers))
        self.norm = BandNorm(dims)

    def forward(self, embeddings: Tensor) -> Tensor:
        with without_autocast(embeddings.device):
            shares = self.weights.softmax(dim=0).expand(*embeddings.shape[:2], 1, -1)
            mixed: Tensor = self.norm((shares @ embeddings).squeeze(2))
        return mixed


def pooled_to(embeddings: Tensor, frames: int, stride: int) -> Tensor:
    """From steps that divide the `frames` evenly to the mean over each pool of `stride` frames."""
    steps, device = embeddings.shape[1], embeddings.device
    if (steps, stride) == (frames, 1):
        return embeddings
    pools = (torch.arange(-(-frames // stride) + 1, device=device) * stride).clamp(max=frames)
    edges = torch.arange(steps + 1, device=device) * (frames / steps)
    overlap = pools[1:, None].minimum(edges[1:]) - pools[:-1, None].maximum(edges[:-1])
    return F.normalize(overlap.clamp(min=0), p=1, dim=1).to(embeddings.dtype) @ embeddings


class EmbeddingTagger(Network, architecture="embedding_tagger"):
    """One hidden layer on each step, and attention over time."""

    reads_embeddings = True

    def __init__(
        self, *, layers: int, dims: int, classes: int, units: int = 128, dropout: float = 0.3
    ) -> None:
        super().__init__(layers=layers, dims=dims, classes=classes, units=units, dropout=dropout)
        self.mix = LayerMix(layers, dims)
        self.hidden = nn.Sequential(nn.Linear(dims, units), nn.ReLU(), nn.Dropout(dropout))
        self.evidence = nn.Linear(units, classes)
        self.attention = nn.Linear(units, classes)

    def forward(self, features: Tensor, valid: Tensor, embeddings: Tensor) -> Logits:
        hidden = self.hidden(self.mix(embeddings))
        with without_autocast(hidden.device):
            hidden = hidden.float()
            both = torch.cat([self.evidence(hidden), self.attention(hidden)], dim=2)
            frame, attention = pooled_to(both, valid.shape[1], stride=1).chunk(2, dim=2)
            return Logits((attention_over_time(attention, valid) * frame).sum(dim=1), frame)
