"""One setting's scores, seed by seed or summarised."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field

import numpy as np

from study.statistics import student

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Sample:
    n: int
    mean: float | None
    sd: float | None
    planned: int
    """More than `n` if seeds failed, diverged or have yet to run."""
    scores: Mapping[Hashable, float] = field(default_factory=dict)
    """By seed. Empty if only the summary is known."""
    are_folds: bool = False
    """The scores are those of a cross-validation's folds, and not of seeds."""

    @classmethod
    def of(cls, scores: Mapping[Hashable, float | None], are_folds: bool = False) -> "Sample":
        """None and NaN stand for a planned seed without a score."""
        finished = {seed: x for seed, x in scores.items() if x is not None and math.isfinite(x)}
        values = np.fromiter(finished.values(), float)
        mean = float(values.mean()) if len(values) else None
        sd = float(values.std(ddof=1)) if len(values) > 1 else None
        return cls(len(values), mean, sd, len(scores), finished, are_folds)

    @property
    def weight(self) -> float:
        """The variance of the mean, over that of one score.

        Folds share training data, so their mean varies more (Nadeau and Bengio).
        """
        return 1 / self.n + (1 / (self.n - 1) if self.are_folds else 0)

    @property
    def interval(self) -> tuple[float, float] | None:
        if self.mean is None or self.sd is None:
            return None
        return t_interval(self.mean, self.sd * math.sqrt(self.weight), self.n - 1)


def t_interval(centre: float, standard_error: float, df: float) -> tuple[float, float]:
    half_width = student.quantile((1 + CONFIDENCE) / 2, df) * standard_error
    return centre - half_width, centre + half_width
