"""The metrics that a run can record and a study can compare. A new one is an entry in METRICS."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from sedcore.data.labels import Event, Seconds
from sedcore.scoring.f1 import F1, event_f1, segment_f1, tagging_f1
from sedcore.scoring.frame_scores import FrameScores
from sedcore.scoring.psds import psds


class Detection(NamedTuple):
    """All that a system says about one clip."""

    events: list[Event]
    tags: set[str]
    frame_scores: FrameScores
    duration: Seconds


References = list[list[Event]]


class Metric(NamedTuple):
    title: str
    compute: Callable[[References, list[Detection]], F1 | float]


def _events(references: References, found: list[Detection]) -> F1:
    return event_f1(references, (clip.events for clip in found))


def _segments(references: References, found: list[Detection]) -> F1:
    return segment_f1(references, (clip.events for clip in found))


def _tags(references: References, found: list[Detection]) -> F1:
    true_tags = ({event.label for event in events} for events in references)
    return tagging_f1(true_tags, (clip.tags for clip in found))


def _psds(scenario: str, references: References, found: list[Detection]) -> float:
    clips = [str(index) for index in range(len(found))]
    return psds(
        scenario,
        dict(zip(clips, (clip.frame_scores for clip in found), strict=True)),
        dict(zip(clips, references, strict=True)),
        dict(zip(clips, (clip.duration for clip in found), strict=True)),
    )


METRICS = {
    "event_f1": Metric("event F1", _events),
    "tagging_f1": Metric("tagging F1", _tags),
    "segment_f1": Metric("segment F1", _segments),
    "psds1": Metric("PSDS 1", partial(_psds, "psds1")),
    "psds2": Metric("PSDS 2", partial(_psds, "psds2")),
}
ALWAYS_RECORDED = ("event_f1", "tagging_f1", "segment_f1")


@dataclass(frozen=True)
class Scores:
    overall: dict[str, float]
    """By metric; an F1 is the macro average."""
    per_class: dict[str, dict[str, float]] = field(default_factory=dict)


def score(metrics: Iterable[str], references: References, found: list[Detection]) -> Scores:
    results = {name: METRICS[name].compute(references, found) for name in metrics}
    return Scores(
        {name: value.macro if isinstance(value, F1) else value for name, value in results.items()},
        {name: value.per_class for name, value in results.items() if isinstance(value, F1)},
    )
