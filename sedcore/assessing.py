"""Scores a model, an ensemble or a program's files on the held-out splits of a corpus.

Decoders are fitted on the validation split alone. Given the decoders of an earlier assessment,
nothing is fitted, and only the splits that are asked for are read.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from sedcore.data.layout import HELD_OUT_SPLITS
from sedcore.errors import InputError
from sedcore.scoring.decoding import MEDIAN_SHARE, Decoder, median_window
from sedcore.scoring.f1 import Clips, span_counts, tags_of
from sedcore.scoring.gating import tags_improve_scores
from sedcore.scoring.metrics import METRICS, Findings, Scores, score
from sedcore.scoring.output_files import (
    holds_frame_scores,
    read_split_detections,
    read_split_scores,
)
from sedcore.scoring.outputs import Outputs, Probabilities
from sedcore.scoring.spans import Spans
from sedcore.scoring.tuning import tune

if TYPE_CHECKING:
    from sedcore.data.corpus import Corpus
    from sedcore.detector import Detector

SWEEP_THRESHOLDS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)

StoredDecoders = Mapping[str, Any]
WindowProbabilities = tuple[Probabilities, Probabilities]
"""Tags (windows, classes) and frames (windows, frames, classes)."""


@dataclass(frozen=True)
class Assessment:
    scores: dict[str, Scores]
    """By split."""
    decoders: dict[str, Any]
    """`published` and `tuned`, as JSON data. Empty where a program left detections."""


def assess(
    detector: "Detector",
    corpus: "Corpus",
    splits: Iterable[str],
    metrics: Sequence[str],
    decoders: StoredDecoders | None = None,
) -> Assessment:
    @cache
    def outputs(split: str) -> Outputs:
        return _outputs(corpus, split, detector.probabilities_in(corpus, corpus.windows(split)))

    decoders = decoders or _fit(detector.decoder, outputs("validation"), corpus)
    return _assess(outputs, corpus, splits, metrics, decoders)


def assess_probabilities(
    by_split: Mapping[str, WindowProbabilities],
    corpus: "Corpus",
    metrics: Sequence[str],
    decoders: StoredDecoders | None = None,
) -> Assessment:
    """Scores the held-out splits among `by_split`."""
    outputs = {s: _outputs(corpus, s, by_split[s]) for s in HELD_OUT_SPLITS if s in by_split}
    decoders = decoders or _fit(Decoder.fitted(corpus), outputs["validation"], corpus)
    return _assess(outputs.__getitem__, corpus, outputs, metrics, decoders)


def assess_files(
    folders: Mapping[str, Path],
    corpus: "Corpus",
    metrics: Sequence[str],
    decoders: StoredDecoders | None = None,
) -> Assessment:
    """Frame scores give every metric. Detections give no tuned metric, and refuse PSDS."""
    kinds = {holds_frame_scores(path, corpus.splits[s].clips): path for s, path in folders.items()}
    if len(kinds) > 1:
        raise InputError(
            f"{kinds[True]} holds frame scores, and {kinds[False]} detections. "
            "Leave the same kind for both splits."
        )
    if False in kinds:
        scores = {s: _score_detections(path, corpus, s, metrics) for s, path in folders.items()}
        return Assessment(scores, {})

    @cache
    def outputs(split: str) -> Outputs:
        clips = corpus.splits[split]
        scores = read_split_scores(folders[split], clips.clips, corpus.classes, clips.durations)
        return Outputs.of_frame_scores(scores, clips.durations)

    decoders = decoders or _fit_to_files(outputs("validation"), corpus)
    return _assess(outputs, corpus, folders, metrics, decoders)


def score_split(
    decoder: Decoder,
    corpus: "Corpus",
    split: str,
    probabilities: WindowProbabilities,
    metrics: Sequence[str],
) -> Scores:
    """Only what the metrics need, for use between epochs. A tuned metric needs validation."""
    outputs = _outputs(corpus, split, probabilities)
    found = {"published": decoder.findings(outputs)}
    if split == "validation" and any(METRICS[name].decoding == "tuned" for name in metrics):
        found["tuned"] = tune(decoder, outputs, _validation_truth(corpus)).findings(outputs)
    return score(metrics, corpus.splits[split].events, found)


def _outputs(corpus: "Corpus", split: str, probabilities: WindowProbabilities) -> Outputs:
    durations, seconds = corpus.splits[split].durations, corpus.features.frame_seconds
    windows = corpus.windows(split)
    return Outputs.of_windows(corpus.classes, windows, probabilities, durations, seconds)


def _validation_truth(corpus: "Corpus") -> Spans:
    return Spans.of_events(corpus.splits["validation"].events, corpus.classes)


def _fit(published: Decoder, validation: Outputs, corpus: "Corpus") -> StoredDecoders:
    truth = _validation_truth(corpus)
    published = replace(published, scores_times_tags=tags_improve_scores(validation, truth))
    return {"published": published.as_json(), "tuned": tune(published, validation, truth).as_json()}


def _fit_to_files(validation: Outputs, corpus: "Corpus") -> StoredDecoders:
    """A program's scores may be filtered already, so only the tuned decoder may filter them."""
    unfiltered = Decoder.published(corpus.classes, [1] * len(corpus.classes))
    published = replace(unfiltered, scores_times_tags=False)
    seconds = float(np.median(np.concatenate([np.diff(edges) for edges in validation.edges])))
    usual = [median_window(corpus.event_lengths(c), MEDIAN_SHARE, seconds) for c in corpus.classes]
    start = replace(published, median_windows=tuple(usual))
    tuned = tune(start, validation, _validation_truth(corpus))
    return {"published": published.as_json(), "tuned": tuned.as_json()}


def _assess(
    outputs: Callable[[str], Outputs],
    corpus: "Corpus",
    splits: Iterable[str],
    metrics: Sequence[str],
    stored: StoredDecoders,
) -> Assessment:
    decoders = {name: Decoder.from_json(data) for name, data in stored.items()}
    scores = {}
    for split in splits:
        references = corpus.splits[split].events
        found = {name: decoder.findings(outputs(split)) for name, decoder in decoders.items()}
        sweep = _sweep(decoders["published"], outputs(split), references)
        scores[split] = replace(score(metrics, references, found), sweep=sweep)
    return Assessment(scores, dict(stored))


def _sweep(decoder: Decoder, outputs: Outputs, references: Clips) -> dict[float, float]:
    truth = Spans.of_events(references, decoder.classes)
    found = {value: decoder.at_threshold(value).spans(outputs) for value in SWEEP_THRESHOLDS}
    return {
        value: span_counts(truth, spans, len(references), decoder.classes).macro
        for value, spans in found.items()
    }


def _score_detections(folder: Path, corpus: "Corpus", split: str, metrics: Sequence[str]) -> Scores:
    def no_frame_scores() -> NoReturn:
        raise InputError(f"PSDS needs frame scores for each clip, and {folder} holds detections.")

    clips = corpus.splits[split]
    events = read_split_detections(folder, clips.clips, clips.skipped, corpus.classes)
    found = Findings(corpus.classes, events, tags_of(events), clips.durations, no_frame_scores)
    possible = [name for name in metrics if METRICS[name].decoding != "tuned"]
    return score(possible, clips.events, {"published": found})
