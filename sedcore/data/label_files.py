"""Events from a table in any known format, or from a folder with a file for each recording."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path, PurePosixPath

from sedcore.data.clip_lists import clip_rows
from sedcore.data.label_columns import (
    LEAST_CONFIDENCE,
    Chosen,
    doubtful_note,
    is_absent,
    is_doubtful,
    read_event_table,
)
from sedcore.data.label_formats import EVENT, labelled_clip
from sedcore.data.labels import Event, Labels
from sedcore.data.names import files_under
from sedcore.data.tables import NoHeaderError, Row, Table, plain
from sedcore.data.time_units import MAX_TIME, refuse_implausible_times, refuse_unit_in_header
from sedcore.errors import InputError, counted

LABEL_SUFFIXES = (".txt", ".tsv", ".csv")
OUTPUT_FOLDERS = ("detections/", "results/")
"""What our commands write when they run within a corpus must not come back as its labels."""


def read_labels(
    path: Path,
    columns: Chosen | None = None,
    audio: Collection[str] | None = None,
    least_confidence: float = LEAST_CONFIDENCE,
) -> Labels:
    """A caller that has the `audio` names its clips, and checks the times against them."""
    columns = columns or {}
    if path.is_dir():
        tables, notes = _tables_in(path, columns, audio or ())
    else:
        table = read_event_table(path, columns)
        if not (table.has_header or table.records):
            raise InputError(f"{path} needs a header or an event. It is empty.")
        if "filename" in table.columns and not table.records:
            return Labels()
        tables, notes = {path.name: table}, []
    labels, doubtful = Labels(), 0
    read_from: dict[str, Path] = {}
    for name, table in tables.items():
        refuse_unit_in_header(table)
        of_table = Labels()
        doubtful += _add_events(of_table, table, labelled_clip(name), least_confidence)
        if audio is None:
            refuse_implausible_times(table, [e for of in of_table.events.values() for e in of])
        for clip in of_table.tags:
            if (other := read_from.setdefault(clip, table.path)) != table.path:
                raise InputError(
                    f"Both {other} and {table.path} label '{clip}'. Move one away, or join them."
                )
        for part in ("tags", "events", "recordings", "splits"):
            getattr(labels, part).update(getattr(of_table, part))
    notes += _column_notes(path, tables.values(), columns)
    notes += doubtful_note(path, doubtful, least_confidence)
    notes += _touching_note(path, labels.events.values())
    is_nameless = path.is_file() and "filename" not in tables[path.name].columns
    return replace(labels, notes=notes, doubtful_rows=doubtful, is_nameless=is_nameless)


def read_detections(path: Path, columns: Chosen, threshold: float | None, advice: str) -> Labels:
    """Low confidences may come from a system with a low threshold, or from one with none yet."""
    least = LEAST_CONFIDENCE if threshold is None else threshold
    labels = read_labels(path, columns, least_confidence=least)
    if threshold is None and labels.doubtful_rows:
        raise InputError(
            f"{path} has {counted(labels.doubtful_rows, 'row')} with a confidence under {least}, "
            f"which may or may not be meant as detections. {advice}"
        )
    return labels


def holds_labels(folder: Path, columns: Chosen | None = None) -> bool:
    """Tells a folder of label files from one of frame scores, which have no column of labels."""
    for path in files_under(folder, LABEL_SUFFIXES):
        try:
            read_event_table(path, columns or {})
        except NoHeaderError:
            continue
        return True
    return False


def _tables_in(
    folder: Path, columns: Chosen, audio: Collection[str]
) -> tuple[dict[str, Table], list[str]]:
    """A folder may hold other text too, but what is named for a recording must be its labels."""
    tables, others = {}, {}
    stems = {PurePosixPath(clip).name for clip in audio}
    for path in files_under(folder, LABEL_SUFFIXES):
        name = path.relative_to(folder).as_posix()
        if audio and name.startswith(OUTPUT_FOLDERS):
            continue
        try:
            tables[name] = read_event_table(path, columns)
        except NoHeaderError as error:
            if labelled_clip(path.name) in stems or not (audio or _is_about_folder(path)):
                raise
            if not _is_about_folder(path):
                others[name] = error
    if not tables:
        no_files = InputError(f"{folder} holds no label files ({', '.join(LABEL_SUFFIXES)}).")
        raise next(iter(others.values()), no_files)
    if not others:
        return tables, []
    passed_over = f"{counted(len(others), 'file')} not read as labels"
    return tables, [f"{passed_over}. {next(iter(others.values()))}"]


def _is_about_folder(path: Path) -> bool:
    about = "readme|licen[cs]e|attribution|notes|sources|split|BirdNET_analysis_params"
    return bool(re.fullmatch(about, path.stem, re.IGNORECASE))


def _add_events(labels: Labels, table: Table, own_clip: str, least_confidence: float) -> int:
    """Returns the number of rows that were left out for their low confidence."""
    if "filename" not in table.columns or not table.records:
        labels.tags[own_clip], labels.events[own_clip] = set(), []
    doubtful = 0
    for clip, row in clip_rows(labels, table, own_clip):
        events = labels.events.setdefault(clip, [])
        if all(row.is_blank(role) for role in EVENT) or is_absent(row):
            continue
        if is_doubtful(row, least_confidence):
            doubtful += 1
            continue
        events.append(_event_of(row))
        labels.tags[clip].add(events[-1].label)
    for events in labels.events.values():
        events.sort()
    return doubtful


def _event_of(row: Row) -> Event:
    onset, offset = row.number("onset"), row.number("offset")
    if onset < 0:
        raise row.error(f"the onset {onset:g} is negative.")
    if offset < onset:
        raise row.error(f"the offset {offset:g} is before its onset {onset:g}.")
    if offset > MAX_TIME:
        raise row.error(
            f"the offset {offset:g} is past {MAX_TIME:,}, so it seems to be in samples or "
            "milliseconds. Give times in seconds."
        )
    if not row.text("label"):
        raise row.error("the event_label is empty. Fill it in, or delete the row.")
    return Event(onset, offset, row.name("label"))


def _touching(events: Sequence[Event]) -> int:
    by_class = sorted(events, key=lambda event: event.label)
    return sum(a.label == b.label and abs(b.onset - a.offset) < 1e-6 for a, b in pairwise(by_class))


def _touching_note(path: Path, events: Collection[list[Event]]) -> list[str]:
    touching = sum(map(_touching, events))
    if 10 * touching <= sum(map(len, events)):
        return []
    return [
        f"{path}: in {counted(touching, 'place')}, an event begins where one of its class ends. "
        "They are kept as labelled. If they are pieces of one sound, event F1 will mislead: "
        "join them, or go by segment F1."
    ]


def _column_notes(path: Path, tables: Collection[Table], columns: Chosen) -> list[str]:
    """One choice of columns serves files of several kinds, so a file may lack a chosen one."""
    headings = {plain(heading) for table in tables for heading in table.header}
    return [
        f"{path} has no column '{name}', so its {role} goes by the usual names."
        for role, name in columns.items()
        if name and plain(name) not in headings
    ]
