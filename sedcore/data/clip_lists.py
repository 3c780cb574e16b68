"""Tables that list clips: bare, or with their tags, durations or sources."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from sedcore.data.label_columns import (
    Chosen,
    doubtful_note,
    is_absent,
    is_doubtful,
    read_clip_table,
)
from sedcore.data.labels import Labels, Seconds
from sedcore.data.names import clip_name
from sedcore.data.tables import Row, Table

TAG_HEADINGS = ("eventlabel", "labels", "label", "tags", "class")

Sources = dict[str, dict[str, set[str]]]
"""What each clip was cut or mixed from, by the split that its rows name."""


def read_tagged(path: Path, columns: Chosen | None = None, classes: Collection[str] = ()) -> Labels:
    """Tags from a table. The known `classes` may have commas in their names, or be called None."""
    table = read_clip_table(path, columns or {}, {"event_labels": TAG_HEADINGS})
    labels, doubtful = Labels(), 0
    with_commas = sorted((name for name in classes if re.search("[,;]", name)), key=len)
    whole = "".join(rf"{re.escape(name)}(?=\s*(?:[,;]|$))|" for name in reversed(with_commas))
    tag = re.compile(rf"{whole}[^,;\s][^,;]*")
    for clip, row in clip_rows(labels, table):
        if row.is_blank("event_labels") and row.text("event_labels") not in classes:
            continue
        if is_absent(row):
            continue
        if is_doubtful(row):
            doubtful += 1
            continue
        labels.tags[clip].update(map(str.strip, tag.findall(row.name("event_labels"))))
    return replace(labels, notes=doubtful_note(path, doubtful))


def read_listed(path: Path, columns: Chosen | None = None) -> Labels:
    """Clips without labels."""
    labels = Labels()
    for _ in clip_rows(labels, read_clip_table(path, columns or {}, {})):
        pass
    return labels


def read_durations(path: Path) -> dict[str, Seconds]:
    table = read_clip_table(path, {}, {"duration": ("length", "seconds")})
    return {clip: row.number("duration") for clip, row in clip_rows(Labels(), table)}


def read_sources(path: Path) -> Sources:
    table = read_clip_table(path, {}, {"source": ("recording",)})
    by_split: Sources = {}
    for clip, row in clip_rows(Labels(), table):
        named = row.text("split") if "split" in table.columns else ""
        by_split.setdefault(clip, {}).setdefault(named, set()).add(row.name("source"))
    return by_split


def sources_in(split: str, sources: Sources) -> dict[str, set[str]]:
    """The sources of each clip. Rows that name another split are about a namesake."""
    return {clip: of.get(split) or set().union(*of.values()) for clip, of in sources.items()}


def clip_rows(labels: Labels, table: Table, own_clip: str = "") -> Iterator[tuple[str, Row]]:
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
            labels.splits.setdefault(clip, set()).add(row.name("split"))
        yield clip, row
