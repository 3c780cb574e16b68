"""A clip's frame scores, and their file: onset, offset and a column for each class."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sedcore.data.label_formats import write_rows
from sedcore.data.labels import TIME_COLUMNS, Seconds
from sedcore.data.names import clip_name, files_under, match_names
from sedcore.data.tables import from_text_cell, read_table
from sedcore.errors import InputError
from sedcore.files import replacing


class FrameScores(NamedTuple):
    edges: NDArray[np.float64]
    """(frames + 1,), in seconds"""
    scores: NDArray[np.floating]
    """(frames, classes)"""
    classes: Sequence[str]

    def of_classes(self, classes: Sequence[str], source: str) -> "FrameScores":
        """With these columns alone, in this order."""
        columns = {label: number for number, label in enumerate(self.classes)}
        if absent := [label for label in classes if label not in columns]:
            raise InputError(
                f"The frame scores of {source} have no column '{absent[0]}'. "
                f"Their classes are {', '.join(self.classes)}."
            )
        return FrameScores(self.edges, self.scores[:, [columns[c] for c in classes]], classes)

    def until(self, end: Seconds) -> "FrameScores":
        """Without what lies past the `end` of the clip, where a program has padded it."""
        kept = max(1, int(np.searchsorted(self.edges[:-1], round(end, 6))))
        edges = np.minimum(self.edges[: kept + 1], end)
        return FrameScores(edges, self.scores[:kept], self.classes)


def tables_in(folder: Path, clips: Collection[str]) -> dict[str, Path]:
    """By the name of the clip that each is named for, as `clips` spell it."""
    tables = {
        clip_name(path.relative_to(folder).with_suffix("").as_posix()): path
        for path in files_under(folder, (".tsv", ".csv"))
    }
    return {clip: tables[name] for name, clip in match_names(tables, clips).items()}


def write_frame_scores(path: Path, clip: FrameScores) -> None:
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        write_rows(file, [[*TIME_COLUMNS, *clip.classes]])
        rows = np.column_stack([clip.edges[:-1], clip.edges[1:], clip.scores])
        np.savetxt(file, rows, fmt=["%.6f"] * 2 + ["%.9g"] * len(clip.classes), delimiter="\t")


def read_frame_scores(path: Path) -> FrameScores:
    table = read_table(path, TIME_COLUMNS)
    classes = {
        from_text_cell(name): position
        for position, name in sorted(enumerate(table.header), key=lambda column: column[1])
        if name and position not in table.columns.values()
    }
    if not table.records or not classes:
        raise InputError(f"{path} needs a row for each frame and a column for each class.")
    positions = [table.columns["onset"], table.columns["offset"], *classes.values()]
    values = np.array(sorted([row.number_at(at) for at in positions] for row in table))
    if not np.allclose(values[1:, 0], values[:-1, 1], atol=1e-4):
        raise InputError(f"{path}: each frame must begin where the one before it ends.")
    return FrameScores(np.append(values[:, 0], values[-1, 1]), values[:, 2:], list(classes))
