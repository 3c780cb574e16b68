"""What an F1 score is made of, for each clip and class. Counting is apart from scoring."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Counts:
    """Arrays of (clips, classes). A class without reference counts in the micro average alone."""

    classes: tuple[str, ...]
    hits: Integers
    references: Integers
    detections: Integers

    @property
    def per_class(self) -> dict[str, float]:
        totals = zip(self.classes, *(side.sum(axis=0).tolist() for side in self.sides), strict=True)
        return {
            label: _f1(hits, references, detections)
            for label, hits, references, detections in sorted(totals)
            if references
        }

    @property
    def macro(self) -> float:
        scores = self.per_class.values()
        return sum(scores) / len(scores) if scores else 0.0

    @property
    def micro(self) -> float:
        return _f1(*(int(side.sum()) for side in self.sides))

    @property
    def sides(self) -> tuple[Integers, Integers, Integers]:
        return self.hits, self.references, self.detections

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Counts)
            and self.classes == other.classes
            and all(map(np.array_equal, self.sides, other.sides))
        )


def f1_of(hits: Integers, events: Integers) -> NDArray[np.float64]:
    """For many tallies at once. `events` are the references plus the detections."""
    return 2 * hits / np.maximum(events, 1)


def _f1(hits: int, references: int, detections: int) -> float:
    """Rounded as in sed_eval, so that the two agree to the last digit."""
    if not hits:
        return 0.0
    precision, recall = hits / detections, hits / references
    return 2 * precision * recall / (precision + recall)
