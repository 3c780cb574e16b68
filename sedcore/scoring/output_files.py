"""What a user's program leaves in a folder: frame scores for each clip, or a table of events."""

from collections.abc import Collection, Sequence
from pathlib import Path

from sedcore.data.label_files import read_detections
from sedcore.data.labels import Event, Seconds, labels_of
from sedcore.errors import InputError, counted, nearest
from sedcore.scoring.frame_scores import FrameScores, read_frame_scores, tables_in

EXPECTED = "a table of frame scores for each clip, named CLIP.tsv, or one table of detections"
PADDING: Seconds = 30.0
"""Programs pad clips to a length of their own, as long as this in the case of Whisper."""


def holds_frame_scores(folder: Path, clips: Sequence[str]) -> bool:
    if not (tables := tables_in(folder, clips)):
        state = "holds no .tsv or .csv file" if folder.is_dir() else "is missing"
        raise InputError(f"The folder {folder} {state}. It must hold {EXPECTED}.")
    return len(tables) > 1 or not tables.keys().isdisjoint(clips)


def read_split_scores(
    folder: Path, clips: Sequence[str], classes: Sequence[str], durations: Sequence[Seconds]
) -> list[FrameScores]:
    """In the order of `clips` and `classes`. Other files and columns are left alone."""
    tables = tables_in(folder, clips)
    if missing := [clip for clip in clips if clip not in tables]:
        raise InputError(
            f"{folder} lacks frame scores for {len(missing):,} of {counted(len(clips), 'clip')}, "
            f"such as {missing[0]}.tsv. It must hold {EXPECTED}."
        )
    longest = max(durations)
    return [
        _probabilities(tables[clip], classes, duration, longest)
        for clip, duration in zip(clips, durations, strict=True)
    ]


def _probabilities(
    path: Path, classes: Sequence[str], duration: Seconds, longest_clip: Seconds
) -> FrameScores:
    clip = read_frame_scores(path).of_classes(classes, str(path))
    if clip.scores.min() < 0 or clip.scores.max() > 1:
        raise InputError(
            f"{path} holds scores from {clip.scores.min():g} to {clip.scores.max():g}. "
            "Write probabilities from 0 to 1: apply a sigmoid to logits."
        )
    if clip.edges[-1] > 2 * longest_clip + PADDING:
        raise InputError(
            f"{path} ends at {clip.edges[-1]:g}, and the longest clip at {longest_clip:g} s. "
            "Give onsets and offsets in seconds, not in frames or milliseconds."
        )
    if duration > 2 * clip.edges[-1] + 1:
        raise InputError(
            f"{path} ends at {clip.edges[-1]:g} s, but its audio lasts {duration:g} s. Write "
            "scores for all of it, in seconds: does the program cut long clips short?"
        )
    return clip


def read_split_detections(
    folder: Path, clips: Sequence[str], skipped: Collection[str], classes: Sequence[str]
) -> list[list[Event]]:
    """A clip without a row has no events. Rows of `skipped` clips are left out."""
    [path] = tables_in(folder, clips).values()
    listed = {*clips, *skipped}
    advice = "Leave out those rows or that column, or leave frame scores."
    found = read_detections(path, {}, None, advice).matched_to(listed).events
    if strangers := sorted(clip for clip, events in found.items() if events and clip not in listed):
        raise InputError(
            f"{path} names {counted(len(strangers), 'clip')} that this split of the corpus lacks, "
            f"such as '{strangers[0]}'. Its clips have names like '{clips[0]}'."
        )
    if unknown := sorted(labels_of(found) - set(classes)):
        raise InputError(
            f"{path} has the class '{unknown[0]}', which the corpus lacks. "
            f"{nearest(unknown[0], classes)}"
        )
    return [found.get(clip, []) for clip in clips]
