"""The fields that every method shares."""

from dataclasses import dataclass, field
from typing import Any, Literal

from sedcore.data.features import FeatureSettings
from sedcore.errors import require, require_positive
from sedcore.scoring.decoding import MEDIAN_SHARE
from sedcore.scoring.metrics import METRICS

QUICK_FEATURES: dict[str, Any] = {
    "sample_rate": 16_000,
    "window_ms": 128.0,
    "hop_ms": 80.0,
    "mel_bands": 24,
}


@dataclass(frozen=True, kw_only=True)
class TrainingConfig:
    features: FeatureSettings = field(default_factory=FeatureSettings)
    epochs: int = 100
    steps_per_epoch: int | None = None
    """None: as many as one pass over the training clips takes."""
    batch_size: int = 64
    labelled_share: float | None = None
    """Of each batch. None: batches come from the shuffled union of the sets."""
    learning_rate: float = 0.0018
    decay: float = 0.8
    """Multiplies the learning rate after every `decay_every` epochs."""
    decay_every: int = 10
    max_gradient_norm: float | None = None
    validate_every: int = 1
    """In epochs. The last epoch is always validated."""
    select_by: str = "event_f1"
    """The validation metric that picks the checkpoint to keep."""
    extra_metrics: tuple[str, ...] = ()
    """Recorded for the kept checkpoint, beside event, segment and tagging F1."""
    median_share: float = MEDIAN_SHARE
    """A class's median filter spans this share of its mean event length."""
    precision: Literal["auto", "float32", "bfloat16"] = "auto"

    def __post_init__(self) -> None:
        require_positive(self, "epochs", "steps_per_epoch", "learning_rate", "decay_every")
        require_positive(self, "max_gradient_norm", "validate_every")
        require(self, "batch_size", self.batch_size >= 2, "at least 2")
        share = self.labelled_share
        require(self, "labelled_share", share is None or 0 < share < 1, "between 0 and 1")
        require(self, "decay", 0 < self.decay <= 1, "above 0 and at most 1")
        require(self, "median_share", 0 <= self.median_share <= 1, "from 0 to 1")
        known = f"among {', '.join(METRICS)}"
        require(self, "select_by", self.select_by in METRICS, known)
        require(self, "extra_metrics", set(self.extra_metrics) <= set(METRICS), known)


@dataclass(frozen=True, kw_only=True)
class EncoderConfig(TrainingConfig):
    """For a method that can read the embeddings of a frozen encoder."""

    encoder: str | None = None
    """A Hugging Face name, a folder, or `given` for the embeddings that the corpus brings."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self, "encoder", self.encoder != "", "a model's name, a folder or null")
