"""The metrics that a run can record and a study can compare. A new one is an entry in METRICS."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, NamedTuple

from sedcore.data.labels import Event, Seconds
from sedcore.scoring.counts import Counts
from sedcore.scoring.f1 import Clips, event_f1, segment_f1, tagging_f1, tags_of
from sedcore.scoring.frame_scores import FrameScores
from sedcore.scoring.psds import psds

SCORING_BEHAVIOUR = 2
"""Raise it when the same probabilities would score otherwise: saved models are scored again."""

Decoding = Literal["published", "tuned"]


class Detection(NamedTuple):
    """All that a system says about one clip."""

    events: list[Event]
    tags: set[str]
    frame_scores: FrameScores
    duration: Seconds


class Findings(NamedTuple):
    """All that a system says about each clip of a split."""

    classes: Sequence[str]
    events: list[list[Event]]
    tags: list[set[str]]
    durations: Sequence[Seconds]
    frame_scores: Callable[[], list[FrameScores]]
    """Worked out on request, since only PSDS reads them."""


class Metric(NamedTuple):
    title: str
    compute: Callable[[Clips, Findings], Counts | float]
    decoding: Decoding | None = None
    """Whose events it scores. None where it reads tags or frame scores."""


def _events(references: Clips, found: Findings) -> Counts:
    return event_f1(references, found.events, found.classes)


def _segments(references: Clips, found: Findings) -> Counts:
    return segment_f1(references, found.events, found.classes)


def _tags(references: Clips, found: Findings) -> Counts:
    return tagging_f1(tags_of(references), found.tags, found.classes)


def _psds(scenario: str, references: Clips, found: Findings) -> float:
    clips = [str(index) for index in range(len(references))]
    return psds(
        scenario,
        dict(zip(clips, found.frame_scores(), strict=True)),
        dict(zip(clips, references, strict=True)),
        dict(zip(clips, found.durations, strict=True)),
    )


METRICS = {
    "event_f1": Metric("event F1", _events, "published"),
    "tuned_event_f1": Metric("tuned event F1", _events, "tuned"),
    "tagging_f1": Metric("tagging F1", _tags),
    "segment_f1": Metric("segment F1", _segments, "published"),
    "psds1": Metric("PSDS 1", partial(_psds, "psds1")),
    "psds2": Metric("PSDS 2", partial(_psds, "psds2")),
}
STANDARD_METRICS = ("event_f1", "tuned_event_f1", "tagging_f1", "segment_f1")
"""Recorded for every run."""


@dataclass(frozen=True)
class Scores:
    """Of one split, by metric."""

    overall: dict[str, float]
    """An F1 is the macro average."""
    per_class: dict[str, dict[str, float]] = field(default_factory=dict)
    counts: dict[str, Counts] = field(default_factory=dict)
    """Of each F1, with the clips in the split's order."""
    sweep: dict[float, float] = field(default_factory=dict)
    """Event F1 of the published decoding, at other frame thresholds."""


def score(metrics: Iterable[str], references: Clips, found: Mapping[str, Findings]) -> Scores:
    """`found` has the findings of each decoding that the metrics need."""
    results = {
        name: METRICS[name].compute(references, found[METRICS[name].decoding or "published"])
        for name in dict.fromkeys(metrics)
    }
    counts = {name: value for name, value in results.items() if isinstance(value, Counts)}
    return Scores(
        {name: x.macro if isinstance(x, Counts) else x for name, x in results.items()},
        {name: of_metric.per_class for name, of_metric in counts.items()},
        counts,
    )
