"""The one training loop. A method subclasses `Trainer` and supplies models, batches and a loss."""

import io
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

import torch
from torch import Tensor, nn

from sedcore.assessing import score_split
from sedcore.data.corpus import Corpus
from sedcore.data.layout import HELD_OUT_SPLITS
from sedcore.data.windows import Indices
from sedcore.detector import Decoder, Detector
from sedcore.errors import InputError
from sedcore.hardware import autocast, resolve_precision
from sedcore.models.network import Network
from sedcore.scoring.metrics import ALWAYS_RECORDED, Scores
from sedcore.seeds import stream_seed
from sedcore.training.config import TrainingConfig
from sedcore.training.data import Batch, TrainingData
from sedcore.training.sampling import draw_batches
from sedcore.training.teacher import TeacherPredictions

ConfigT = TypeVar("ConfigT", bound=TrainingConfig)
CurvePoint = dict[str, float]
"""An epoch's number and mean loss and, if it was validated, its scores."""


class DivergedError(ArithmeticError):
    """The loss stopped being a number."""


@dataclass(frozen=True)
class _Best:
    score: float
    epoch: int
    weights: dict[str, Tensor]


class Trainer(ABC, Generic[ConfigT]):
    config_type: ClassVar[type[TrainingConfig]] = TrainingConfig
    quick: ClassVar[Mapping[str, Any]] = {}
    """What the `quick` preset changes. The config's defaults are the `paper` preset."""
    needs_unlabeled: ClassVar[bool] = False
    needs_teacher: ClassVar[bool] = False

    def __init__(
        self,
        config: ConfigT,
        corpus: Corpus,
        seed: int,
        device: torch.device,
        teacher: TeacherPredictions | None = None,
    ) -> None:
        self.config, self.corpus, self.seed, self.device = config, corpus, seed, device
        self.teacher = teacher
        self.precision = resolve_precision(config.precision, device)
        self.data = TrainingData(corpus, device)
        self.models = nn.ModuleDict()
        for name, build in self.model_builders().items():
            self._seed_torch("initialisation", name)
            self.models[name] = build().to(device)
        trained = [weight for weight in self.models.parameters() if weight.requires_grad]
        self.optimiser = torch.optim.Adam(trained, config.learning_rate, fused=True)

        network = self.models["detector"]
        assert isinstance(network, Network), "the model named 'detector' must be a Network"
        decoder = Decoder.fitted(corpus, config.median_share)
        self.detector = Detector(network, corpus.features, corpus.window, decoder, self.precision)
        self.epoch = 0
        """The epoch in training or, between epochs, the last one. The first is 1."""
        self.step = 0
        self.curve: list[CurvePoint] = []
        self.memory: dict[str, Tensor] = {}
        """Whatever else a method carries from epoch to epoch. Checkpoints include it."""
        self.best: _Best | None = None
        self.seconds = {"training": 0.0, "scoring": 0.0}

    # What a method supplies

    @abstractmethod
    def model_builders(self) -> Mapping[str, Callable[[], nn.Module]]:
        """Each is called under a seed of its own. The one named `detector` is scored and kept."""

    @abstractmethod
    def draws(self) -> Sequence[Indices]:
        """The window numbers of each of this epoch's batches; see `draw`."""

    @abstractmethod
    def loss(self, batch: Batch) -> Tensor: ...

    def after_step(self) -> None:
        """Called after each update of the weights."""

    @classmethod
    def check(cls, config: ConfigT, corpus: Corpus) -> None:
        """Refuses a corpus that this method cannot train on, before anything starts."""
        if cls.needs_unlabeled and "unlabeled" not in corpus.splits:
            raise InputError("it learns from unlabelled clips, and the corpus has none.")

    @classmethod
    def activations(cls, config: ConfigT, corpus: Corpus) -> int:
        """Roughly how many values a step holds for each clip, for fitting runs into memory."""
        return 64 * corpus.window * corpus.features.mel_bands

    # What a method can use

    def draw(
        self, labelled: Indices, unlabelled: Indices, clips: int | None = None
    ) -> list[Indices]:
        """This epoch's batches. By default, an epoch is a pass over the `clips` of both pools."""
        clips = clips or len(labelled) + len(unlabelled)
        steps = self.config.steps_per_epoch or math.ceil(clips / self.config.batch_size)
        return draw_batches(
            labelled,
            unlabelled,
            steps=range((self.epoch - 1) * steps, self.epoch * steps),
            batch_size=self.config.batch_size,
            labelled_share=self.config.labelled_share,
            seed=self.seed,
        )

    def generator(self, purpose: str) -> torch.Generator:
        """A random stream for this purpose and epoch alone."""
        return torch.Generator(self.device).manual_seed(stream_seed(self.seed, purpose, self.epoch))

    # The loop

    @property
    def finished(self) -> bool:
        return self.epoch >= self.config.epochs

    def advance(self) -> None:
        """Trains the next epoch, validates it if that is due, and keeps the best weights."""
        self.epoch += 1
        with self._timed("training"):
            loss = self.train_epoch()
        if not math.isfinite(loss):
            raise DivergedError(f"the loss was {loss} in epoch {self.epoch}")
        point = {"epoch": float(self.epoch), "loss": loss}
        if self.finished or self.epoch % self.config.validate_every == 0:
            metrics = list(dict.fromkeys(["event_f1", "tagging_f1", self.config.select_by]))
            with self._timed("scoring"):
                scores = self.evaluate("validation", metrics).overall
            point |= {f"val_{metric}": value for metric, value in scores.items()}
            if self.best is None or scores[self.config.select_by] > self.best.score:
                weights = self.detector.network.state_dict()
                copies = {name: tensor.clone() for name, tensor in weights.items()}
                self.best = _Best(scores[self.config.select_by], self.epoch, copies)
        self.curve.append(point)

    def train_epoch(self) -> float:
        """Returns the mean loss, which is the only value that the host waits for."""
        config = self.config
        for group in self.optimiser.param_groups:
            decays = (self.epoch - 1) // config.decay_every
            group["lr"] = config.learning_rate * config.decay**decays
        draws = self.draws()
        self._seed_torch("dropout", self.epoch)
        self.models.train()
        losses = [self.train_step(batch) for batch in self.data.batches(draws)] if draws else []
        return torch.stack(losses).mean().item() if losses else 0.0

    def train_step(self, batch: Batch) -> Tensor:
        with autocast(self.device, self.precision):
            loss = self.loss(batch)
        self.optimiser.zero_grad()
        loss.backward()
        if self.config.max_gradient_norm:
            nn.utils.clip_grad_norm_(self.models.parameters(), self.config.max_gradient_norm)
        self.optimiser.step()
        self.step += 1
        self.after_step()
        return loss.detach()

    def evaluate(self, split: str, metrics: Sequence[str]) -> Scores:
        tags, frames = self.detector.probabilities(self.data.reader(self.corpus.windows(split)))
        if not math.isfinite(tags.sum()):
            raise DivergedError(f"the outputs were not numbers after epoch {self.epoch}")
        return score_split(self.detector.decoder, self.corpus, split, (tags, frames), metrics)

    def conclude(self) -> dict[str, Scores]:
        """Goes back to the best weights and scores them. Nothing else reads the test split."""
        assert self.best is not None, "conclude() comes after the last epoch"
        self.detector.network.load_state_dict(self.best.weights)
        metrics = [*ALWAYS_RECORDED, *self.config.extra_metrics]
        splits = [split for split in HELD_OUT_SPLITS if split in self.corpus.splits]
        with self._timed("scoring"):
            return {split: self.evaluate(split, metrics) for split in splits}

    def checkpoint(self) -> bytes:
        """The whole state between two epochs. Random streams restart with each epoch."""
        state = {
            "models": self.models.state_dict(),
            "optimiser": self.optimiser.state_dict(),
            "progress": (self.epoch, self.step, self.curve, self.memory, self.seconds),
            "best": self.best and vars(self.best),
        }
        torch.save(state, buffer := io.BytesIO())
        return buffer.getvalue()

    def restore(self, checkpoint: bytes) -> None:
        state = torch.load(io.BytesIO(checkpoint), self.device, weights_only=True)
        self.models.load_state_dict(state["models"])
        self.optimiser.load_state_dict(state["optimiser"])
        self.epoch, self.step, self.curve, self.memory, self.seconds = state["progress"]
        self.best = state["best"] and _Best(**state["best"])

    @contextmanager
    def _timed(self, activity: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[activity] += time.perf_counter() - start

    def _seed_torch(self, *purpose: str | int) -> None:
        seed = stream_seed(self.seed, *purpose)
        torch.default_generator.manual_seed(seed)
        if self.device.type == "cuda":
            torch.cuda.manual_seed(seed)
