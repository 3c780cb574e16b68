"""The one training loop. A method subclasses `Trainer` and supplies models, batches and a loss."""

import io
import math
import time
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from copy import deepcopy
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn

from sedcore.assessing import score_split
from sedcore.data.corpus import Corpus
from sedcore.data.windows import Indices
from sedcore.detector import Detector
from sedcore.errors import InputError
from sedcore.hardware import autocast, resolve_precision
from sedcore.models.network import Logits, without_autocast
from sedcore.scoring.decoding import Decoder
from sedcore.scoring.metrics import Scores
from sedcore.seeds import seed_libraries
from sedcore.training.checks import checked_draws, checked_loss, checked_network
from sedcore.training.data import Batch, TrainingData, logits_of
from sedcore.training.ensemble import EnsemblePredictions
from sedcore.training.method import ConfigT, Method
from sedcore.training.sampling import draw_batches, labelled_and_unlabelled, torch_stream

CurvePoint = dict[str, float]
"""An epoch's number and mean loss and, if it was validated, its scores."""


class DivergedError(ArithmeticError):
    """The loss stopped being a number."""


@dataclass(frozen=True)
class _Best:
    score: float
    epoch: int
    weights: dict[str, Tensor]


class Trainer(Method[ConfigT]):
    def __init__(
        self,
        config: ConfigT,
        corpus: Corpus,
        seed: int,
        device: torch.device,
        ensemble: EnsemblePredictions | None = None,
    ) -> None:
        self.config, self.corpus, self.seed, self.device = config, corpus, seed, device
        self.ensemble = ensemble
        self.precision = resolve_precision(config.precision, device)
        self.data = TrainingData(corpus, device, with_embeddings=bool(self.encoder_of(config)))
        self.models = nn.ModuleDict()
        for name, build in self.model_builders().items():
            seed_libraries(seed, "initialisation", name)
            self.models[name] = build().to(device)
        network = checked_network(self.models, self.data)
        self.detector = Detector.on(corpus, network, self.published_decoder(), self.precision)
        self.optimiser = self.build_optimiser()
        self.epoch = 0
        """The epoch in training or, between epochs, the last one. The first is 1."""
        self.progress = 0.0
        """The epochs trained before the present step, with their fraction."""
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
        """The window numbers of each of this epoch's batches; see `draw` and `draw_pools`."""

    @abstractmethod
    def loss(self, batch: Batch) -> Tensor: ...

    # What a method may change

    def build_optimiser(self) -> torch.optim.Optimizer:
        trained = [weight for weight in self.models.parameters() if weight.requires_grad]
        return torch.optim.Adam(trained, self.config.learning_rate, fused=self.can_fuse)

    def schedule(self) -> float:
        """The present step's factor on the learning rates with which the optimiser was built."""
        return self.config.decay ** ((self.epoch - 1) // self.config.decay_every)

    def after_step(self) -> None:
        """Called after each update of the weights."""

    def published_decoder(self) -> Decoder:
        return Decoder.fitted(self.corpus, self.config.median_share)

    def train_head_start(self) -> bytes:
        """Trains what `head_start_inputs` describes, starts from it, and returns it for others."""
        raise NotImplementedError(f"{type(self).__name__} has no head start")

    def load_head_start(self, content: bytes) -> None:
        raise NotImplementedError(f"{type(self).__name__} has no head start")

    # What a method can use

    @property
    def can_fuse(self) -> bool:
        return self.device.type in ("cpu", "cuda")

    def draw(
        self, labelled: Indices, unlabelled: Indices, clips: int | None = None
    ) -> list[Indices]:
        """This epoch's batches. By default, an epoch is a pass over the `clips` of both pools."""
        config = self.config
        if not len(labelled) and (config.labelled_share or not len(unlabelled)):
            raise InputError("draw() got no labelled clips. self.data.tagged is never empty.")
        labelled = self.data.thinned(labelled, self.seed, self.epoch)
        pools = labelled_and_unlabelled(
            labelled, unlabelled, config.batch_size, config.labelled_share
        )
        clips = clips or len(labelled) + len(unlabelled)
        return draw_batches(pools, self._steps(clips / config.batch_size), self.seed)

    def draw_pools(self, **pools: tuple[Indices, int]) -> list[Indices]:
        """This epoch's batches, from named pairs of a pool and its clips a batch, in that order.

        Empty pools are left out. By default, an epoch ends when the first pool runs out.
        """
        present = {
            name: (self.data.thinned(pool, self.seed, self.epoch), size)
            for name, (pool, size) in pools.items()
            if len(pool) and size
        }
        if not present:
            raise InputError(f"the corpus has no clips for the pools {', '.join(pools)}.")
        shortest = min(len(pool) / size for pool, size in present.values())
        return draw_batches(present, self._steps(shortest), self.seed)

    def logits(self, model: str, batch: Batch) -> Logits:
        """Calls one of `models` on what it reads of the batch."""
        return logits_of(self.models[model], batch)

    def generator(self, purpose: str) -> torch.Generator:
        """A random stream for this purpose and epoch alone."""
        return torch_stream(self.device, self.seed, purpose, self.epoch)

    def autocast(self) -> AbstractContextManager[object]:
        if self.precision == "float32":
            return without_autocast(self.device)
        return autocast(self.device, self.precision)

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
        self.progress = self.epoch - 1
        seed_libraries(self.seed, "draws", self.epoch)
        draws = checked_draws(self.draws(), self.data)
        seed_libraries(self.seed, "dropout", self.epoch)
        self.models.train()
        losses = []
        for number, batch in enumerate(self.data.batches(draws)):
            self.progress = self.epoch - 1 + number / len(draws)
            losses.append(self.train_step(batch))
        return torch.stack(losses).mean().item() if losses else 0.0

    def train_step(self, batch: Batch) -> Tensor:
        factor = self.schedule()
        for group in self.optimiser.param_groups:
            group["lr"] = group.setdefault("initial_lr", group["lr"]) * factor
        with self.autocast():
            loss = checked_loss(self.loss(batch))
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

    def kept_detector(self) -> Detector:
        """A copy with the best validated weights or, before any validation, the present ones."""
        network = deepcopy(self.detector.network).to(self.device)  # repacks cuDNN's weights
        if self.best is not None:
            network.load_state_dict(self.best.weights)
        return replace(self.detector, network=network)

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

    def _steps(self, of_one_pass: float) -> range:
        steps = self.config.steps_per_epoch or math.ceil(of_one_pass)
        return range((self.epoch - 1) * steps, self.epoch * steps)
