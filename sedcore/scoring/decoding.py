"""From probabilities to events, and to the frame scores that PSDS reads."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from sedcore.data.labels import Seconds
from sedcore.errors import InputError
from sedcore.scoring.frame_scores import FrameScores
from sedcore.scoring.metrics import Findings
from sedcore.scoring.outputs import Outputs
from sedcore.scoring.spans import Spans, median_filtered, spans_of

if TYPE_CHECKING:
    from sedcore.data.corpus import Corpus

THRESHOLD = 0.5
MEDIAN_SHARE = 1 / 3


def median_window(event_lengths: Sequence[Seconds], share: float, frame_seconds: Seconds) -> int:
    """The odd number of frames nearest to a `share` of the mean event length."""
    return 2 * int(share * float(np.mean(event_lengths)) / frame_seconds / 2) + 1


@dataclass(frozen=True)
class Decoder:
    """A frame is active where it and its window's tag reach their thresholds. A median filter
    then passes over the active frames twice. Each tuple has a value for each class."""

    classes: tuple[str, ...]
    median_windows: tuple[int, ...]
    """In frames."""
    thresholds: tuple[float, ...]
    tag_thresholds: tuple[float, ...]
    score_windows: tuple[int, ...]
    """The median filters of the frame scores, which depend on no threshold."""
    scores_times_tags: bool
    """Whether frame scores are multiplied by the tag's probability, as a masked loss needs."""

    @classmethod
    def published(cls, classes: Sequence[str], median_windows: Sequence[int]) -> "Decoder":
        halves, windows = (THRESHOLD,) * len(classes), tuple(median_windows)
        return cls(tuple(classes), windows, halves, halves, windows, scores_times_tags=True)

    @classmethod
    def fitted(cls, corpus: "Corpus", median_share: float = MEDIAN_SHARE) -> "Decoder":
        """The published decoder, with filters that suit the lengths of the corpus's events."""
        seconds = corpus.features.frame_seconds
        lengths = map(corpus.event_lengths, corpus.classes)
        windows = [median_window(of_class, median_share, seconds) for of_class in lengths]
        return cls.published(corpus.classes, windows)

    def as_json(self) -> dict[str, Any]:
        """`kind` lets a stored decoder of another kind be told from this one."""
        fields = asdict(self).items()
        return {"kind": "median"} | {k: list(v) if isinstance(v, tuple) else v for k, v in fields}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Decoder":
        fields: dict[str, Any] = {
            k: tuple(v) if isinstance(v, list) else v for k, v in data.items()
        }
        if (kind := fields.pop("kind")) != "median":
            raise InputError(f"The decoder '{kind}' is of a later sed-study. Upgrade to use it.")
        return cls(**fields)

    def at_threshold(self, threshold: float) -> "Decoder":
        """With one frame threshold for all classes. Tag thresholds and filters stay."""
        if not 0 < threshold < 1:
            raise InputError(f"The threshold must lie between 0 and 1, got {threshold:g}.")
        return replace(self, thresholds=(threshold,) * len(self.classes))

    def spans(self, outputs: Outputs) -> Spans:
        active = reaches(outputs.frames, self.thresholds)
        active &= reaches(outputs.frame_tags, self.tag_thresholds)
        for window in set(self.median_windows):
            columns = np.equal(self.median_windows, window)
            active[:, columns] = median_filtered(outputs, active[:, columns], window)
        return spans_of(outputs, active)[0]

    def findings(self, outputs: Outputs) -> Findings:
        events = self.spans(outputs).as_events(len(outputs.durations), self.classes)
        tags = [
            {label for label, is_on in zip(self.classes, row, strict=True) if is_on}
            for row in (outputs.clip_tags >= THRESHOLD).tolist()
        ]
        frame_scores = partial(self.frame_scores, outputs)
        return Findings(self.classes, events, tags, outputs.durations, frame_scores)

    def frame_scores(self, outputs: Outputs) -> list[FrameScores]:
        scores = outputs.frames * outputs.frame_tags if self.scores_times_tags else outputs.frames
        return [
            FrameScores(edges.round(6), _smoothed(of_clip, self.score_windows), self.classes)
            for edges, of_clip in zip(
                outputs.edges, np.split(scores, outputs.bounds[1:-1]), strict=True
            )
        ]


def reaches(values: NDArray[np.floating], thresholds: Sequence[float]) -> NDArray[np.bool_]:
    return values >= np.array(thresholds, values.dtype)


def _smoothed(frames: NDArray[np.floating], windows: Sequence[int]) -> NDArray[np.floating]:
    from scipy.ndimage import median_filter

    longest = len(frames) - 1 + len(frames) % 2
    tracks = zip(np.ascontiguousarray(frames.T), windows, strict=True)
    return np.column_stack([median_filter(track, min(size, longest)) for track, size in tracks])
