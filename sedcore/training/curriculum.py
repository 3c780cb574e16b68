"""Which pseudo-labelled clips the student sees, and when."""

import math
from collections.abc import Sequence
from typing import Literal

from torch import Tensor

Order = Literal["easy", "hard", "all"]


def difficulty(ensemble_tags: Tensor, student_tags: Tensor) -> Tensor:
    """The poster's μ: for each clip, the largest disagreement over the classes."""
    return (ensemble_tags - student_tags).abs().amax(dim=1)


def share_in_use(epoch: int, epochs: int, stages: Sequence[float]) -> float:
    """The stages divide the run into equal parts."""
    return stages[(epoch - 1) * len(stages) // epochs]


def select(difficulties: Tensor, order: Order, share: float) -> Tensor:
    """The positions of the easiest or hardest `share` of the clips, rounded up."""
    count = math.ceil(round(share * len(difficulties), 6))
    return difficulties.argsort(descending=order == "hard", stable=True)[:count].sort().values
