"""The trainers as PyTorch's tutorials would have them: eager float32, layer after layer.

They keep the product's batching, heads and losses, which can only flatter them.
"""

import random
from dataclasses import asdict
from typing import Any

import torch
from torch import Tensor, nn

from sedcore.models.block import ConvBlock
from sedcore.models.cnn import Cnn, CnnShape
from sedcore.models.crnn import Crnn
from sedcore.models.gated_block import GatedBlock
from sedcore.training.crnn import CrnnTrainer
from sedcore.training.distillation import Distillation
from sedcore.training.guided import GuidedLearning
from sedcore.training.tagging import TaggingTrainer
from sedcore.training.trainer import Trainer
from sedcore.training.weak_only import WeakOnly


class PlainCnn(Cnn):
    def __init__(self, **arguments: Any) -> None:
        super().__init__(**arguments)
        for index, block in enumerate(self.blocks):
            if isinstance(block, ConvBlock):
                pool = (
                    nn.MaxPool2d(block.pool, ceil_mode=True)
                    if block.pool != (1, 1)
                    else nn.Identity()
                )
                self.blocks[index] = nn.Sequential(block.conv, block.norm, nn.ReLU(), pool)
        _channels_first(self)


def _channels_first(network: Cnn | Crnn) -> None:
    for weight in network.parameters():
        weight.data = weight.data.clone(memory_format=torch.contiguous_format)
    network.blocks.register_forward_pre_hook(
        lambda _, maps: maps[0].clone(memory_format=torch.contiguous_format)
    )


class PlainGatedBlock(nn.Module):
    def __init__(self, block: GatedBlock) -> None:
        super().__init__()
        self.conv, self.norm, self.gate = block.conv, block.norm, block.gate
        self.dropout, self.pool = (
            nn.Dropout(block.dropout),
            nn.AvgPool2d(block.pool, ceil_mode=True),
        )

    def forward(self, maps: Tensor) -> Tensor:
        maps = self.norm(self.conv(maps))
        linear = self.gate(maps.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
        pooled: Tensor = self.pool(self.dropout(linear * maps.sigmoid()))
        return pooled


class _Plain(Trainer[Any]):
    can_fuse = False


class _PlainTagging(_Plain, TaggingTrainer[Any]):
    def cnn(self, shape: CnnShape) -> Cnn:
        bands, alone = self.corpus.features.mel_bands, self.corpus.clips_alone()
        return PlainCnn(shape=asdict(shape), bands=bands, clips_alone=alone)


class PlainGuided(_PlainTagging, GuidedLearning):
    pass


class PlainWeakOnly(_PlainTagging, WeakOnly):
    pass


class PlainCrnnTrainer(_Plain, CrnnTrainer):
    def crnn(self) -> Crnn:
        network = super().crnn()
        network.blocks = nn.Sequential(*map(PlainGatedBlock, network.blocks))  # type: ignore[arg-type]
        network.gru.states = lambda steps: network.gru(steps)[0]  # type: ignore[method-assign]
        _channels_first(network)
        return network


class PlainDistillation(_Plain, Distillation):
    def augment(self, features: Tensor, valid: Tensor, tags: Tensor) -> Tensor:
        from torchaudio.functional import mask_along_axis

        clips, widest = [], round(features.shape[2] * self.config.band_mask_share)
        for clip, scores in zip(features.clone(), tags, strict=True):
            mean = clip.mean().item()
            for column in scores.topk(2).indices:
                if scores[column] >= 0.5:
                    length = int(self.custom_mask_frames[column])
                    start = random.randint(0, len(clip) - length)
                    clip[start : start + length] = mean
                clip = mask_along_axis(clip, widest, mean, axis=1)
            clips.append(clip)
        return torch.stack(clips)
