"""Dealing whole recordings to the splits, and the table that keeps them there."""

import csv
import os
from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path, PurePosixPath

from sedcore.data.labels import Labels
from sedcore.data.names import clip_name
from sedcore.data.tables import as_text_cell, read_table
from sedcore.errors import InputError, counted, nearest
from sedcore.files import digest, replacing
from sedcore.seeds import stream

SHARES = {"strong": 0.6, "test": 0.2, "validation": 0.2}
SPELLINGS = {
    **dict.fromkeys(("strong", "train", "training"), "strong"),
    **dict.fromkeys(("validation", "val", "valid"), "validation"),
    **dict.fromkeys(("test", "testing", "eval", "evaluation"), "test"),
}
COLUMNS = {"filename": ("file", "recording"), "split": ("subset", "partition", "set")}

Group = tuple[str, ...]
"""Clips that go to one split, since they share a recording."""


def split_recordings(labels: Labels, table: Path) -> tuple[dict[str, str], list[str]]:
    """The split of each clip, and notes. Clips that are new to the `table` are added to it."""
    named = set().union(*labels.splits.values())
    if unknown := sorted(name for name in named if name.lower() not in SPELLINGS):
        raise InputError(
            f"The labels of {table.parent} name the split '{unknown[0]}'. Write train, validation "
            "or test, or have the recordings dealt anew with 'columns: {split: null}' in "
            "corpus.yaml."
        )
    kept = kept_at(table)
    readable = kept if kept.exists() else table
    written = _read(readable) if readable.exists() else {}
    own = {clip: name for clip in labels.tags if (name := _own_split(clip, labels))}
    held_out = {clip: name for clip, name in own.items() if name != "strong"}
    settled = held_out | written
    open_splits = [name for name in SHARES if name not in held_out.values()]
    splits = deal(labels.tags, _groups(labels), settled, open_splits)
    if not any(labels.tags[clip] for clip in splits if splits[clip] == "validation"):
        raise InputError(
            f"{table.parent} has {counted(len(splits), 'labelled recording')}, of which none can "
            "go to validation: a class must be in a training recording before it can be held out. "
            f"Add recordings, cut long ones into parts, or choose the splits in {table.name}."
        )
    if new := {clip: name for clip, name in splits.items() if clip not in written}:
        _add(readable, kept, new)
    notes = [f"Split by recording, as written in {kept if new else readable}."]
    if moved := [clip for clip, name in held_out.items() if splits[clip] != name]:
        notes.append(
            f"That table overrules the data's own split for {counted(len(moved), 'recording')}: "
            f"'{moved[0]}' is in {splits[moved[0]]}, not {held_out[moved[0]]}. Delete it to undo."
        )
    return splits, notes


def deal(
    classes: Mapping[str, set[str]],
    groups: Collection[Group],
    settled: Mapping[str, str],
    open_splits: Collection[str] = tuple(SHARES),
) -> dict[str, str]:
    """Rare classes choose first, so each split gets every class that has enough recordings."""
    of_group = {group: set().union(*(classes[clip] for clip in group)) for group in groups}
    waiting = Counter(label for labels in of_group.values() for label in labels)
    rarity = dict(waiting)
    with_class = {name: Counter[str]() for name in SHARES}
    sizes = Counter[str]()
    splits: dict[str, str] = {}

    def turn(group: Group) -> tuple[bool, float, float]:
        rarest = min((rarity[label] for label in of_group[group]), default=float("inf"))
        return settled.keys().isdisjoint(group), rarest, stream("split", *group).random()

    def neediest(labels: set[str]) -> str:
        if any(waiting[label] == 1 and not with_class["strong"][label] for label in labels):
            return "strong"  # its last chance to be learnt
        by_rarity = sorted(labels, key=lambda label: (rarity[label], label))
        return min(  # a study can do without a test split, so validation is served first
            [name for name in open_splits if name != "test" or with_class["validation"]],
            key=lambda name: (
                [with_class[name][label] > 0 for label in by_rarity],
                [(with_class[name][label] + 0.5) / SHARES[name] for label in by_rarity[:1]],
                (sizes[name] + 0.5) / SHARES[name],
            ),
        )

    for group in sorted(groups, key=turn):
        labels = of_group[group]
        name = next((settled[clip] for clip in group if clip in settled), None) or neediest(labels)
        splits |= {clip: settled.get(clip, name) for clip in group}
        with_class[name].update(labels)
        waiting.subtract(labels)
        sizes[name] += 1
    return splits


def _groups(labels: Labels) -> list[Group]:
    """Joins the clips that share a recording, directly or through others."""
    group_of = {clip: {clip} for clip in labels.tags}
    first_with: dict[str, str] = {}
    for clip in labels.tags:
        for recording in labels.recordings.get(clip, ()):
            other = first_with.setdefault(recording, clip)
            smaller, larger = sorted((group_of[clip], group_of[other]), key=len)
            if smaller is not larger:
                larger |= smaller
                group_of |= dict.fromkeys(smaller, larger)
    distinct = {id(group): group for group in group_of.values()}
    return [tuple(sorted(group)) for group in distinct.values()]


def _own_split(clip: str, labels: Labels) -> str | None:
    """A split that came with the data: in a column of the labels, or as a folder's name."""
    in_column = sorted(labels.splits.get(clip, ()))
    if len({SPELLINGS[name.lower()] for name in in_column}) > 1:
        raise InputError(
            f"The labels of '{clip}' name the splits {' and '.join(in_column)}, but a recording "
            "goes to one split, whole. Give its rows one split, or have the recordings dealt anew "
            "with 'columns: {split: null}' in corpus.yaml."
        )
    names = [*in_column, *PurePosixPath(clip).parent.parts]
    return next((SPELLINGS[name.lower()] for name in names if name.lower() in SPELLINGS), None)


def kept_at(table: Path) -> Path:
    """The table's own place or, for a folder that cannot be written to, one of the user's."""
    from platformdirs import user_data_path

    private = user_data_path("sed-study") / "splits" / f"{digest(str(table))}.tsv"
    is_read_only = table.parent.exists() and not os.access(table.parent, os.W_OK)
    return private if private.exists() or is_read_only else table


def _read(path: Path) -> dict[str, str]:
    splits: dict[str, str] = {}
    for row in read_table(path, COLUMNS):
        clip, name = clip_name(row.name("filename").replace("\\", "/")), row.name("split").lower()
        if name not in SPELLINGS:
            raise row.error(f"unknown split '{name}'. {nearest(name, SHARES)}")
        if splits.setdefault(clip, SPELLINGS[name]) != SPELLINGS[name]:
            raise row.error(f"'{clip}' is in the {splits[clip]} split already. Keep one row.")
    return splits


def _add(source: Path, destination: Path, new: Mapping[str, str]) -> None:
    """Keeps the rows and columns that are there, also those of recordings that are away."""
    header, rows, columns = list(COLUMNS), [], {"filename": 0, "split": 1}
    if source.exists():
        table = read_table(source, COLUMNS)
        header, rows, columns = table.header, [row.cells for row in table], table.columns
    for clip, name in sorted(new.items()):
        cells = {columns["filename"]: as_text_cell(clip), columns["split"]: name}
        rows.append([cells.get(position, "") for position in range(len(header))])
    with replacing(destination) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter="\t", lineterminator="\n").writerows([header, *rows])
