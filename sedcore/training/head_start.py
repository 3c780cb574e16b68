"""A head start: before the first epoch, one model, the tagger, learns from labelled clips alone.

Guided Learning needs a PT that tags better than PS. In a short run it never gets there by itself.
"""

import io
import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any, ClassVar, TypeVar

import torch
from torch import Tensor, nn

from sedcore.data.windows import Indices
from sedcore.errors import require, require_positive
from sedcore.models.block import ConvBlock
from sedcore.models.cnn import PT, CnnShape
from sedcore.models.embedding_tagger import EmbeddingTagger
from sedcore.seeds import seed_libraries
from sedcore.training.blending import MIXING_FIELDS, MixingConfig
from sedcore.training.config import EncoderConfig
from sedcore.training.data import Batch, logits_of
from sedcore.training.method import fields_under
from sedcore.training.sampling import draw_batches, torch_stream
from sedcore.training.schedules import one_cycle
from sedcore.training.tagging import QUICK, QUICK_TEACHER, TaggingConfig, TaggingTrainer, tag_loss
from sedcore.training.trainer import DivergedError

QUICK_WITH_PT = QUICK | {
    "teacher": QUICK_TEACHER,
    "head_start": {"steps": 1200},
    "mixing_shift": 1,
    "mixing_tilt": 0.7,
}
STEPS_PER_DRAW = 50
BEHAVIOUR = 1
"""Goes up when the head start's arithmetic changes, beside that of each method that has one."""


@dataclass(frozen=True, kw_only=True)
class HeadStart:
    steps: int = 0
    """0: no head start, as published."""
    batch_size: int = 16
    learning_rate: float = 0.012
    """The peak of AdamW's one-cycle schedule."""
    weight_decay: float = 0.05
    rate_after: float = 0.1
    """The tagger's share of the run's learning rate from then on. 0 freezes it."""

    def __post_init__(self) -> None:
        require_positive(self, "learning_rate")
        require(self, "batch_size", self.batch_size >= 2, "at least 2")
        for name in ("steps", "weight_decay", "rate_after"):
            require(self, name, 0 <= getattr(self, name) < math.inf, "at least 0")


@dataclass(frozen=True, kw_only=True)
class HeadStartConfig(TaggingConfig, MixingConfig, EncoderConfig):
    """Mixing applies to the tagger alone, in the head start and after it."""

    teacher: CnnShape = PT
    head_start: HeadStart = field(default_factory=HeadStart)

    @property
    def tagger_shape(self) -> CnnShape | None:
        """None for a head on the encoder."""
        raise NotImplementedError

    @property
    def has_head_start(self) -> bool:
        return self.head_start.steps > 0

    @property
    def tagger_is_frozen(self) -> bool:
        return self.has_head_start and self.head_start.rate_after == 0

    @property
    def tagger_is_noisy(self) -> bool:
        shape = self.tagger_shape
        return shape is None or shape.dropout > 0 or shape.input_noise > 0

    @property
    def unread_by_tagger(self) -> set[str]:
        unread = set() if self.tagger_shape is self.teacher else fields_under("teacher", self)
        if not self.mixing:
            unread |= set(MIXING_FIELDS)
        if not self.head_start.steps:
            unread |= fields_under("head_start", self) - {"head_start.steps"}
        return unread


HeadStartConfigT = TypeVar("HeadStartConfigT", bound=HeadStartConfig)


class HeadStartTrainer(TaggingTrainer[HeadStartConfigT]):
    tagger: ClassVar[str]
    """The name of the model that gets the head start and the mixing."""
    _has_started = False

    @classmethod
    def encoder_of(cls, config: HeadStartConfigT) -> str | None:
        return None if config.tagger_shape else config.encoder

    @classmethod
    def head_start_inputs(cls, config: HeadStartConfigT) -> dict[str, Any] | None:
        if not config.has_head_start:
            return None
        values = asdict(config)
        if not cls.__module__.startswith("sedcore."):  # a user's tagger may depend on any field
            return values
        del values["head_start"]["rate_after"]
        shared = ("features", "precision", "disentangle", "strong_as_weak", "head_start")
        return {name: values[name] for name in shared} | {
            "behaviour": BEHAVIOUR,
            "tagger": asdict(config.tagger_shape) if config.tagger_shape else config.encoder,
            "mixing": [values[name] for name in MIXING_FIELDS] if config.mixing else None,
        }

    def build_tagger(self) -> nn.Module:
        if shape := self.config.tagger_shape:
            return self.cnn(shape)
        layers, dims = self.data.embedding_shape
        return EmbeddingTagger(layers=layers, dims=dims, classes=len(self.corpus.classes))

    def build_optimiser(self) -> torch.optim.Optimizer:
        if not self.config.has_head_start:
            return super().build_optimiser()
        shares = {self.tagger: self.config.head_start.rate_after}
        groups = [
            {"params": model.parameters(), "lr": self.config.learning_rate * shares.get(name, 1)}
            for name, model in self.models.items()
        ]
        return torch.optim.Adam(groups, fused=self.can_fuse)

    def draw(
        self, labelled: Indices, unlabelled: Indices, clips: int | None = None
    ) -> list[Indices]:
        self._mixing_stream = self.generator("mixing")
        return super().draw(labelled, unlabelled, clips)

    def mixed(self, labelled: Batch) -> Batch:
        return self.config.mixed(labelled, self._mixing_stream)

    def tagger_logits(self, batch: Batch) -> Tensor:
        """Clip logits in training. After a head start, batch norm keeps its statistics."""
        tagger = self.models[self.tagger]
        if self.config.has_head_start:
            for module in tagger.modules():
                module.training = not isinstance(module, ConvBlock | nn.BatchNorm1d)
        return logits_of(tagger, batch).clip

    def advance(self) -> None:
        if self.config.has_head_start and not (self.epoch or self._has_started):
            self.train_head_start()
        super().advance()

    def train_head_start(self) -> bytes:
        with self._timed("training"):
            weights = self.head_start_steps(self.config.head_start.steps).state_dict()
        if not all(tensor.isfinite().all() for tensor in weights.values()):
            raise DivergedError("the weights were not numbers after the head start")
        torch.save({name: tensor.cpu() for name, tensor in weights.items()}, buffer := io.BytesIO())
        self.load_head_start(buffer.getvalue())
        return buffer.getvalue()

    def load_head_start(self, content: bytes) -> None:
        weights = torch.load(io.BytesIO(content), self.device, weights_only=True)
        self.models[self.tagger].load_state_dict(weights)
        self._has_started = True

    def head_start_steps(self, steps: int) -> nn.Module:
        """Trains a new tagger, from streams that neither the method nor the run's state touches."""
        recipe = self.config.head_start
        seed_libraries(self.seed, "initialisation", "teacher")
        tagger = self.build_tagger().to(self.device)
        for block in tagger.modules():
            if isinstance(block, ConvBlock):  # batch norm leaves this bias only rounding errors
                block.conv.bias.requires_grad_(False)
        optimiser = torch.optim.AdamW(
            tagger.parameters(), weight_decay=recipe.weight_decay, fused=self.can_fuse
        )
        seed_libraries(self.seed, "head start")
        self._mixing_stream = torch_stream(self.device, self.seed, "head start", "mixing")
        for step, batch in enumerate(map(self.mixed, self._head_start_batches(steps))):
            optimiser.param_groups[0]["lr"] = recipe.learning_rate * one_cycle(step / steps)
            with self.autocast():
                loss = tag_loss(logits_of(tagger, batch).clip, batch.tags, batch.labelled)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        return tagger

    def _head_start_batches(self, steps: int) -> Iterator[Batch]:
        for first in range(0, steps, STEPS_PER_DRAW):
            pool = self.data.thinned(self.labelled, self.seed, "head start", first)
            pools = {"head start": (pool, self.config.head_start.batch_size)}
            some = range(first, min(first + STEPS_PER_DRAW, steps))
            yield from self.data.batches(draw_batches(pools, some, self.seed))
