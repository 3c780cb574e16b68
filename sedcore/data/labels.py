"""Labels in memory: events with times, and the tags of clips."""

import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, TypeVar

from sedcore.data.label_formats import PLAIN
from sedcore.data.names import match_names
from sedcore.errors import InputError

T = TypeVar("T")
Seconds = float

TIME_COLUMNS = {role: PLAIN.headings[role] for role in ("onset", "offset")}
FILE_COLUMN = ("filename",)
EVENT_COLUMNS = (*FILE_COLUMN, *TIME_COLUMNS, "event_label")
TAG_COLUMNS = (*FILE_COLUMN, "event_labels")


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
    splits: dict[str, set[str]] = field(default_factory=dict)
    """What the rows of each clip say in a column of splits."""
    notes: list[str] = field(default_factory=list)
    doubtful_rows: int = 0
    """Rows of events that were left out for their low confidence."""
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


def labels_of(events: Mapping[str, Sequence[Event]]) -> set[str]:
    return {event.label for of_clip in events.values() for event in of_clip}


def refuse_case_twins(labels_by_file: Iterable[tuple[Path, set[str]]]) -> None:
    seen: dict[str, tuple[str, Path]] = {}
    for path, labels in labels_by_file:
        for label in sorted(labels):
            twin, twin_path = seen.setdefault(_spelling(label), (label, path))
            if twin != label:
                raise InputError(
                    f"The class '{label}' in {path} differs from '{twin}' in {twin_path} "
                    "only in case or punctuation. Use one spelling."
                )


def _spelling(label: str) -> str:
    visible = "".join(filter(str.isprintable, unicodedata.normalize("NFKC", label)))
    return " ".join(visible.casefold().rstrip(".").split())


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
