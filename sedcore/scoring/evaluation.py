"""Scores any system's detections, or its frame scores, against reference labels."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from sedcore.data.clip_lists import read_durations
from sedcore.data.label_columns import Chosen
from sedcore.data.label_files import read_detections, read_labels
from sedcore.data.labels import Event, labels_of, refuse_case_twins
from sedcore.data.names import match_names
from sedcore.errors import InputError, counted
from sedcore.scoring.counts import Counts
from sedcore.scoring.f1 import event_f1, segment_f1, tagging_f1, tags_of
from sedcore.scoring.frame_scores import read_frame_scores, tables_in
from sedcore.scoring.psds import SCENARIOS, psds, require_psds


@dataclass(frozen=True)
class Evaluation:
    f1: dict[str, Counts]
    """By kind: event, segment and tagging. Empty without detections."""
    psds: dict[str, float]
    """By scenario. Empty without frame scores."""
    clips: int
    clips_with_scores: int
    notes: list[str]

    def as_dict(self) -> dict[str, object]:
        averages = {
            f"{kind}_{average}_f1": getattr(counts, average)
            for kind, counts in self.f1.items()
            for average in ("macro", "micro")
        }
        per_class = {f"{kind}_f1": counts.per_class for kind, counts in self.f1.items()}
        with_scores = {"clips_with_scores": self.clips_with_scores} if self.psds else {}
        return {**averages, **self.psds, "clips": self.clips, **with_scores, "per_class": per_class}


def evaluate_files(
    reference: Path,
    detections: Path | None,
    scores: Path | None,
    durations: Path | None,
    columns: Chosen,
    threshold: float | None = None,
) -> Evaluation:
    """`scores` is a folder with a table of frame scores for each clip. `threshold` is the
    least confidence of a detection, and leaves the reference alone."""
    labels = read_labels(reference, columns)
    truth = labels.events
    if not labels_of(truth):
        raise InputError(f"{reference} labels no event, so there is nothing to score.")
    f1, notes = {}, list(labels.notes)
    if detections:
        advice = "Add --threshold 0 to score every row, or give the least confidence that counts."
        system = read_detections(detections, columns, threshold, advice).matched_to(truth)
        found = system.events
        notes += system.notes
        _refuse_strangers((clip for clip in found if found[clip]), truth, detections, reference)
        refuse_case_twins([(reference, labels_of(truth)), (detections, labels_of(found))])
        references, detected = list(truth.values()), [found.get(clip, []) for clip in truth]
        classes = sorted(labels_of(truth) | labels_of(found))
        f1 = {
            "event": event_f1(references, detected, classes),
            "segment": segment_f1(references, detected, classes),
            "tagging": tagging_f1(tags_of(references), tags_of(detected), classes),
        }
        if unlisted := len(truth.keys() - found.keys()):
            notes.append(f"No row for {counted(unlisted, 'clip')}: taken as nothing detected.")
        if extra := sorted(labels_of(found) - labels_of(truth)):
            notes.append(f"No reference for {', '.join(extra)}: counted in the micro average only.")
    by_scenario, covered = _psds(truth, reference, scores, durations) if scores else ({}, 0)
    if scores:
        notes.append(f"PSDS covers the {covered:,} of {len(truth):,} clips that have frame scores.")
    return Evaluation(f1, by_scenario, len(truth), covered, notes)


def _psds(
    truth: dict[str, list[Event]], reference: Path, folder: Path, durations: Path | None
) -> tuple[dict[str, float], int]:
    require_psds()
    scores = {clip: read_frame_scores(path) for clip, path in tables_in(folder, truth).items()}
    if not scores:
        raise InputError(f"{folder} must be a folder with a .tsv of frame scores for each clip.")
    _refuse_strangers(scores, truth, folder, reference)
    seconds = {clip: float(of_clip.edges[-1]) for clip, of_clip in scores.items()}
    if durations:
        listed = read_durations(durations)
        seconds = {clip: listed[name] for name, clip in match_names(listed, scores).items()}
        _refuse_strangers(scores, seconds, folder, durations)
    return {name: psds(name, scores, truth, seconds) for name in SCENARIOS}, len(scores)


def _refuse_strangers(
    clips: Iterable[str], known: Iterable[str], source: Path, other: Path
) -> None:
    if strangers := sorted(set(clips) - set(known)):
        raise InputError(
            f"{source} names {counted(len(strangers), 'clip')} that {other} lacks, such as "
            f"'{strangers[0]}'. Use the same names in both; a reference lists a clip without "
            "events by its name alone."
        )
