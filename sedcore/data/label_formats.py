"""What is particular to each tool's label files. A new format is one more entry in `FORMATS`."""

import csv
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import TextIO

from sedcore.data.names import clip_name
from sedcore.data.tables import Columns, Row, Table, as_text_cell, plain
from sedcore.errors import InputError
from sedcore.files import replacing

Events = Sequence[tuple[float, float, str]]
Rows = list[list[str]]
RAVEN_VIEW = re.compile("(?i)waveform|spectrogram")


@dataclass(frozen=True, kw_only=True)
class Format:
    headings: Columns = field(default_factory=dict)
    """For each role, the names of its column, as `tables.plain` spells them."""
    shapes: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For files without a header: a pattern of `t` for text and `n` for a number, and the roles."""
    ending: str = ""
    """A pattern for what the tool adds to a recording's name, before the suffix."""
    tidy: Callable[[Table], Table] = lambda table: table
    """Leaves a row for each event, timed within its file. It is applied to every table."""


def _one_view(table: Table) -> Table:
    """Raven lists a selection once for each view and channel that it shows in."""
    number, view, channel = map(table.find, ("selection", "view", "channel"))
    has_views = view is not None and any(RAVEN_VIEW.match(row.cells[view]) for row in table)
    if number is None and not has_views:
        return table

    def at(row: Row, *positions: int | None) -> tuple[str, ...]:
        return tuple(row.cells[position] for position in positions if position is not None)

    roles, file = table.columns.values(), table.columns.get("filename")
    for before, row in pairwise(table if number is not None else ()):
        is_same_selection = at(row, number, file) == at(before, number, file)
        is_other_view = at(row, view, channel) != at(before, view, channel)
        if is_same_selection and is_other_view and at(row, *roles) != at(before, *roles):
            raise row.error(
                f"this selection has other times or another label on line {before.line}. "
                "Make its views agree."
            )
    selections = {at(row, number, *roles): (row.line, row.cells) for row in table}
    return replace(table, records=list(selections.values()))


def _times_within_files(table: Table) -> Table:
    """Raven's Begin Time runs on through a sequence of files, and File Offset starts anew."""
    columns = table.columns
    if "file_offset" not in columns:
        if _heading(table, "filename") in ("beginfile", "beginpath") and (
            len({row.text("filename") for row in table}) > 1
        ):
            raise InputError(
                f"{table.path} covers several files, through which Raven's times run on. Add the "
                "measurement File Offset in Raven. If the times do start anew in each file, name "
                f"'{table.header[columns['onset']]}' as the column for file_offset."
            )
        return table
    return replace(table, records=[(row.line, _shifted(row)) for row in table])


def _shifted(row: Row) -> list[str]:
    if row.is_blank("onset"):
        return row.cells
    onset, within_file = row.number("onset"), row.number("file_offset")
    if abs(onset - within_file) < 0.001:  # File Offset is rounded more coarsely
        return row.cells
    if "filename" not in row.table.columns:
        raise row.error("this selection lies in a later file. Add the measurement Begin File.")
    cells = list(row.cells)
    cells[row.table.columns["onset"]] = repr(within_file)
    cells[row.table.columns["offset"]] = repr(round(within_file + row.number("offset") - onset, 9))
    return cells


def _without_frequency_lines(table: Table) -> Table:
    return replace(table, records=[record for record in table.records if record[1][0] != "\\"])


def _without_nocall(table: Table) -> Table:
    """BirdNET lists a file in which it heard nothing with the species 'nocall'."""
    if _heading(table, "label") not in ("commonname", "speciescode"):
        return table
    emptied = {table.columns[role] for role in ("onset", "offset", "label")}
    records = [
        (row.line, ["" if at in emptied else cell for at, cell in enumerate(row.cells)])
        if row.text("label") == "nocall"
        else (row.line, row.cells)
        for row in table
    ]
    return replace(table, records=records)


def _heading(table: Table, role: str) -> str | None:
    return plain(table.header[table.columns[role]]) if role in table.columns else None


EVENT = ("onset", "offset", "label")
DCASE = Format(headings={"filename": ("filename",), "label": ("eventlabel",)})
PLAIN = Format(
    headings={
        "filename": ("file", "fname", "audio", "audiofile", "clip", "audioid"),
        "onset": ("start", "starttime", "eventonset", "onsettime", "begin"),
        "offset": ("end", "endtime", "eventoffset", "offsettime", "stop"),
        "label": ("label", "class", "event"),
        "confidence": ("confidence", "conf", "probability", "prob", "score", "certainty"),
        "presence": ("presence", "present", "ispresent"),
        "recording": ("recording", "recordingid"),
        "split": ("split", "subset", "partition"),
    }
)
BIRDNET = Format(
    headings={"filename": ("beginpath", "filepath", "infile"), "label": ("commonname",)},
    shapes={"nntn": (*EVENT, "confidence")},
    ending=r"\.BirdNET\.(results|selection\.table)",
    tidy=_without_nocall,
)
RAVEN = Format(
    headings={
        "filename": ("beginfile",),
        "onset": ("begintime",),
        "offset": ("endtime",),
        "label": ("annotation", "species"),
        "file_offset": ("fileoffset",),
    },
    ending=r"(\.Table\.\d+)?\.selections",
    tidy=lambda table: _times_within_files(_one_view(table)),
)
AUDIOSET = Format(
    headings={
        "filename": ("segmentid",),
        "onset": ("starttimeseconds", "startseconds", "starts", "startsec", "onsets"),
        "offset": ("endtimeseconds", "endseconds", "ends", "endsec", "offsets"),
    }
)
AUDACITY_AND_SCAPER = Format(
    shapes={"nn.?": EVENT}, ending=r"\.labels", tidy=_without_frequency_lines
)
SED_EVAL = Format(
    shapes={
        "tnn.": ("filename", *EVENT),
        "ttnn.": ("filename", "scene", *EVENT),
        "ttnn.t.": ("filename", "scene", *EVENT, "source", "recording"),
    }
)
RARER = Format(
    headings={
        "filename": ("path", "audiopath", "audiofilename", "soundfile", "soundfiles"),
        "label": ("scientificname", "speciescode", "calltype", "category", "classname", "tag"),
    }
)
WHOLE_RECORDINGS = Format(headings={"filename": ("recording",)})
FORMATS = (
    DCASE,
    PLAIN,
    BIRDNET,
    RAVEN,
    AUDIOSET,
    AUDACITY_AND_SCAPER,
    SED_EVAL,
    RARER,
    WHOLE_RECORDINGS,
)
"""A role goes to the column that the earliest of these names."""


def labelled_clip(label_file: str) -> str:
    """The clip that a label file is named for: `a` for `a.wav.Table.1.selections.txt`."""
    endings = "|".join(known.ending for known in FORMATS if known.ending)
    return clip_name(re.sub(rf"(?i)({endings})?\.\w+$", "", label_file))


def write_rows(file: TextIO, rows: Iterable[Sequence[str]]) -> None:
    writer = csv.writer(file, delimiter="\t", lineterminator="\n")
    writer.writerows([as_text_cell(cell) for cell in row] for row in rows)


def _audacity_rows(events: Events, top_hertz: float) -> Rows:
    return [[f"{onset:.6f}", f"{offset:.6f}", label] for onset, offset, label in events]


def _raven_rows(events: Events, top_hertz: float) -> Rows:
    """Raven needs a band to draw a selection in, so each takes all that the network heard."""
    times, band = ["Begin Time (s)", "End Time (s)"], ["Low Freq (Hz)", "High Freq (Hz)"]
    return [["Selection", "View", "Channel", *times, *band, "Annotation"]] + [
        [str(number), "Spectrogram 1", "1", onset, offset, "0.0", f"{top_hertz:.1f}", label]
        for number, (onset, offset, label) in enumerate(_audacity_rows(events, top_hertz), start=1)
    ]


WRITERS = {"raven": (".Table.1.selections.txt", _raven_rows), "audacity": (".txt", _audacity_rows)}


def label_file(folder: Path, clip: str, tool: str) -> Path:
    """Where a clip's events go. A file that is there already may hold someone's own labels."""
    path = folder / f"{clip}{WRITERS[tool][0]}"
    if path.exists():
        raise InputError(f"{path} exists, and is left as it is. Name another folder, or delete it.")
    return path


def write_label_file(path: Path, tool: str, events: Events, top_hertz: float) -> None:
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        write_rows(file, WRITERS[tool][1](events, top_hertz))
