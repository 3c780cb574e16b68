"""Label tables in the DCASE formats: events with times, clip tags, and bare file lists."""

import csv
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TextIO

from sedcore.data.tables import Row, as_text_cell, read_table
from sedcore.errors import InputError

Seconds = float
AUDIO_SUFFIXES = (".wav", ".flac", ".ogg", ".mp3")
MAX_TIME: Seconds = 10_000_000

FILE_COLUMN = {"filename": ("file", "fname", "audio", "audiofile", "clip", "audioid")}
TIME_COLUMNS = {
    "onset": ("start", "starttime", "eventonset", "onsettime", "begin"),
    "offset": ("end", "endtime", "eventoffset", "offsettime", "stop"),
}
EVENT_COLUMNS = {**FILE_COLUMN, **TIME_COLUMNS, "event_label": ("label", "class", "event")}
TAG_COLUMNS = {**FILE_COLUMN, "event_labels": ("eventlabel", "labels", "label", "tags", "class")}


class Event(NamedTuple):
    onset: Seconds
    offset: Seconds
    label: str


def clip_name(filename: str) -> str:
    """What names a clip whichever audio format it was saved in."""
    filename = unicodedata.normalize("NFC", filename)  # macOS keeps accents apart
    stem, dot, suffix = filename.rpartition(".")
    return stem if dot and f".{suffix.lower()}" in AUDIO_SUFFIXES else filename


def read_events(path: Path) -> dict[str, list[Event]]:
    """The events of each clip, in time order. A file name alone is a clip without events."""
    events: dict[str, list[Event]] = {}
    for row in read_table(path, EVENT_COLUMNS):
        of_clip = events.setdefault(_clip_of(row), [])
        if not all(row.is_blank(column) for column in ("onset", "offset", "event_label")):
            of_clip.append(_event_of(row))
    return {clip: sorted(of_clip) for clip, of_clip in events.items()}


def read_tags(path: Path) -> dict[str, set[str]]:
    tags: dict[str, set[str]] = {}
    for row in read_table(path, TAG_COLUMNS):
        labels = [] if row.is_blank("event_labels") else re.split("[,;]", row.name("event_labels"))
        tags.setdefault(_clip_of(row), set()).update(filter(None, map(str.strip, labels)))
    return tags


def read_clips(path: Path) -> list[str]:
    return list(dict.fromkeys(_clip_of(row) for row in read_table(path, FILE_COLUMN)))


def read_durations(path: Path) -> dict[str, Seconds]:
    table = read_table(path, {**FILE_COLUMN, "duration": ("length", "seconds")})
    return {_clip_of(row): row.number("duration") for row in table}


def read_sources(path: Path) -> dict[str, set[str]]:
    sources: dict[str, set[str]] = {}
    for row in read_table(path, {**FILE_COLUMN, "source": ("recording",)}):
        sources.setdefault(_clip_of(row), set()).add(row.name("source"))
    return sources


def _clip_of(row: Row) -> str:
    return clip_name(row.name("filename").replace("\\", "/"))


def _event_of(row: Row) -> Event:
    onset, offset = row.number("onset"), row.number("offset")
    if onset < 0:
        raise row.error(f"the onset {onset:g} is negative.")
    if offset < onset:
        raise row.error(f"the offset {offset:g} is before its onset {onset:g}.")
    if offset > MAX_TIME:
        raise row.error(f"the offset {offset:g} is past {MAX_TIME:,}. Give times in seconds.")
    return Event(onset, offset, row.name("event_label"))


def labels_of(events: Mapping[str, Sequence[Event]]) -> set[str]:
    return {event.label for of_clip in events.values() for event in of_clip}


def refuse_case_twins(labels_by_file: Iterable[tuple[Path, set[str]]]) -> None:
    seen: dict[str, tuple[str, Path]] = {}
    for path, labels in labels_by_file:
        for label in sorted(labels):
            twin, twin_path = seen.setdefault(label.casefold(), (label, path))
            if twin != label:
                raise InputError(
                    f"The class '{label}' in {path} differs from '{twin}' in {twin_path} "
                    "only in case. Use one spelling."
                )


def merge_overlaps(events: Iterable[Event]) -> list[Event]:
    """Joins the events of one class that overlap or touch."""
    merged: list[Event] = []
    for event in sorted(events, key=lambda event: (event.label, event.onset)):
        if merged and merged[-1].label == event.label and event.onset <= merged[-1].offset:
            merged[-1] = merged[-1]._replace(offset=max(merged[-1].offset, event.offset))
        else:
            merged.append(event)
    return sorted(merged)


def write_rows(file: TextIO, rows: Iterable[Sequence[str]]) -> None:
    writer = csv.writer(file, delimiter="\t", lineterminator="\n")
    writer.writerows([as_text_cell(cell) for cell in row] for row in rows)


def event_rows(filename: str, events: Sequence[Event]) -> list[list[str]]:
    rows = [[filename, f"{onset:.3f}", f"{offset:.3f}", label] for onset, offset, label in events]
    return rows or [[filename, "", "", ""]]
