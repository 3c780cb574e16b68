"""Labels from users' files: events with times, clip tags, and bare file lists."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path, PurePosixPath
from typing import NamedTuple, TypeVar

from sedcore.data.label_columns import (
    LEAST_CONFIDENCE,
    Chosen,
    is_absent,
    is_doubtful,
    read_clip_table,
    read_event_table,
)
from sedcore.data.label_columns import parse_columns as parse_columns
from sedcore.data.label_formats import EVENT, PLAIN, labelled_clip
from sedcore.data.label_formats import write_rows as write_rows
from sedcore.data.names import clip_name as clip_name
from sedcore.data.names import files_under, match_names
from sedcore.data.tables import NoHeaderError, Row, Table, plain
from sedcore.data.time_units import MAX_TIME, refuse_implausible_times, refuse_unit_in_header
from sedcore.errors import InputError, counted

T = TypeVar("T")
Seconds = float
LABEL_SUFFIXES = (".txt", ".tsv", ".csv")

TIME_COLUMNS = {role: PLAIN.headings[role] for role in ("onset", "offset")}
FILE_COLUMN = ("filename",)
EVENT_COLUMNS = (*FILE_COLUMN, *TIME_COLUMNS, "event_label")
TAG_COLUMNS = (*FILE_COLUMN, "event_labels")
TAG_HEADINGS = ("eventlabel", "labels", "label", "tags", "class")


class Event(NamedTuple):
    onset: Seconds
    offset: Seconds
    label: str


@dataclass(frozen=True)
class Labels:
    """What a table, or a folder of them, says of each clip."""

    tags: dict[str, set[str]] = field(default_factory=dict)
    """Has every listed clip."""
    events: dict[str, list[Event]] = field(default_factory=dict)
    """In time order. Has every listed clip if the labels have times, and none otherwise."""
    recordings: dict[str, set[str]] = field(default_factory=dict)
    """What each clip was cut or mixed from, where that is known."""
    splits: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    is_nameless: bool = False
    """One file for one clip, which only the file's own name tells."""

    def renamed(self, names: Mapping[str, str]) -> "Labels":
        """The clips in `names` under their new names, sorted so that row order changes nothing."""

        def of(values: Mapping[str, T]) -> dict[str, T]:
            return {
                names[clip]: values[clip]
                for clip in sorted(names, key=names.__getitem__)
                if clip in values
            }

        return replace(
            self,
            tags=of(self.tags),
            events=of(self.events),
            recordings=of(self.recordings),
            splits=of(self.splits),
        )

    def matched_to(self, clips: Collection[str]) -> "Labels":
        """Under the names that the same clips have elsewhere, with more folders or fewer."""
        if self.is_nameless and len(clips) == 1:
            return self.renamed(dict(zip(self.tags, clips, strict=True)))
        return self.renamed(match_names(self.tags, clips))


def read_labels(
    path: Path, columns: Chosen | None = None, audio: Collection[str] | None = None
) -> Labels:
    """Events from a table in any known format, or from a folder of such tables.

    A caller that has the `audio` names its clips, and checks the times against their lengths.
    """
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
        doubtful += _add_events(of_table, table, own_clip=labelled_clip(name))
        if audio is None:
            refuse_implausible_times(table, [e for of in of_table.events.values() for e in of])
        for clip in of_table.tags:
            if (other := read_from.setdefault(clip, table.path)) != table.path:
                raise InputError(
                    f"Both {other} and {table.path} label '{clip}'. Move one away, or join them."
                )
        for part in ("tags", "events", "recordings", "splits"):
            getattr(labels, part).update(getattr(of_table, part))
    notes += _notes(path, tables.values(), columns, doubtful)
    touching = sum(map(_touching, labels.events.values()))
    if touching and 10 * touching >= sum(map(len, labels.events.values())):
        notes.append(
            f"{path}: in {counted(touching, 'place')}, an event begins where one of its class "
            "ends. They are kept as labelled. If they are pieces of one sound, event F1 will "
            "mislead: join them, or go by segment F1."
        )
    is_nameless = path.is_file() and "filename" not in tables[path.name].columns
    return replace(labels, notes=notes, is_nameless=is_nameless)


def read_events(path: Path, columns: Chosen | None = None) -> dict[str, list[Event]]:
    return read_labels(path, columns).events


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


def _add_events(labels: Labels, table: Table, own_clip: str) -> int:
    """Returns the number of rows that were left out for their low confidence."""
    if "filename" not in table.columns or not table.records:
        labels.tags[own_clip], labels.events[own_clip] = set(), []
    doubtful = 0
    for clip, row in _clip_rows(labels, table, own_clip):
        events = labels.events.setdefault(clip, [])
        if all(row.is_blank(role) for role in EVENT) or is_absent(row):
            continue
        if is_doubtful(row):
            doubtful += 1
            continue
        events.append(_event_of(row))
        labels.tags[clip].add(events[-1].label)
    for events in labels.events.values():
        events.sort()
    return doubtful


def _clip_rows(labels: Labels, table: Table, own_clip: str = "") -> Iterator[tuple[str, Row]]:
    """Each row with its clip, which is entered in `labels` with its recording and split."""
    files: dict[str, tuple[str, str]] = {}
    for row in table:
        clip = own_clip
        if "filename" in table.columns:
            filename = row.name("filename").replace("\\", "/").removeprefix("./")
            clip = clip_name(filename)
            if suffix := filename[len(clip) :].lower():
                other_suffix, other = files.setdefault(clip, (suffix, filename))
                if other_suffix != suffix:
                    raise row.error(
                        f"'{other}' and '{filename}' would be one clip, since a name matches its "
                        "audio in any format. Rename one, or write both alike."
                    )
            if clip == own_clip.rpartition("/")[2]:  # Raven's Begin File has no folders
                clip = own_clip
        labels.tags.setdefault(clip, set())
        if "recording" in table.columns and not row.is_blank("recording"):
            labels.recordings.setdefault(clip, set()).add(row.name("recording"))
        if "split" in table.columns and not row.is_blank("split"):
            labels.splits[clip] = row.name("split")
        yield clip, row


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


def _notes(path: Path, tables: Collection[Table], columns: Chosen, doubtful: int) -> list[str]:
    headings = {plain(heading) for table in tables for heading in table.header}
    notes = [
        f"{path} has no column '{name}', so its {role} goes by the usual names."
        for role, name in columns.items()
        if name and plain(name) not in headings and any(role in table.columns for table in tables)
    ]
    if doubtful:
        notes.append(
            f"{path}: {counted(doubtful, 'row')} with a confidence under {LEAST_CONFIDENCE} "
            "left out."
        )
    return notes


def read_tagged(path: Path, columns: Chosen | None = None, classes: Collection[str] = ()) -> Labels:
    """Tags from a table. The known `classes` may have commas in their names, or be called None."""
    table = read_clip_table(path, columns or {}, {"event_labels": TAG_HEADINGS})
    labels, doubtful = Labels(), 0
    with_commas = sorted((name for name in classes if re.search("[,;]", name)), key=len)
    whole = "".join(rf"{re.escape(name)}(?=\s*(?:[,;]|$))|" for name in reversed(with_commas))
    tag = re.compile(rf"{whole}[^,;\s][^,;]*")
    for clip, row in _clip_rows(labels, table):
        if row.is_blank("event_labels") and row.text("event_labels") not in classes:
            continue
        if is_absent(row):
            continue
        if is_doubtful(row):
            doubtful += 1
            continue
        labels.tags[clip].update(map(str.strip, tag.findall(row.name("event_labels"))))
    return replace(labels, notes=_notes(path, [table], {}, doubtful))


def read_tags(path: Path) -> dict[str, set[str]]:
    return read_tagged(path).tags


def read_listed(path: Path, columns: Chosen | None = None) -> Labels:
    """Clips without labels."""
    labels = Labels()
    for _ in _clip_rows(labels, read_clip_table(path, columns or {}, {})):
        pass
    return labels


def read_durations(path: Path) -> dict[str, Seconds]:
    table = read_clip_table(path, {}, {"duration": ("length", "seconds")})
    return {clip: row.number("duration") for clip, row in _clip_rows(Labels(), table)}


def read_sources(path: Path, split: str) -> dict[str, set[str]]:
    """The sources of each clip. Rows that name another split are about a namesake."""
    table = read_clip_table(path, {}, {"source": ("recording",)})
    by_split: dict[str, dict[str, set[str]]] = {}
    for clip, row in _clip_rows(Labels(), table):
        named = row.text("split") if "split" in table.columns else split
        by_split.setdefault(clip, {}).setdefault(named, set()).add(row.name("source"))
    return {clip: of.get(split) or set().union(*of.values()) for clip, of in by_split.items()}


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


def event_rows(filename: str, events: Sequence[Event]) -> list[list[str]]:
    rows = [[filename, f"{onset:.3f}", f"{offset:.3f}", label] for onset, offset, label in events]
    return rows or [[filename, "", "", ""]]
