"""Times that cannot be seconds. They would train without a complaint, and score 0."""

import re
from collections.abc import Sequence
from statistics import median

from sedcore.data.tables import Table
from sedcore.errors import InputError

Times = Sequence[tuple[float, float, str]]
MAX_TIME = 10_000_000
DAY = 86_400
SUSPICIOUS_LENGTH = 200
"""Usual for an event in milliseconds, and rare in seconds."""
FAR_PAST_THE_END = 20
"""Times the longest clip."""
OTHER_UNITS = {"milliseconds": r"ms|msec|millis|milliseconds?", "samples": r"samp|samples?"}


def refuse_unit_in_header(table: Table) -> None:
    for heading in _time_headings(table):
        for unit, pattern in OTHER_UNITS.items():
            if _says(heading, pattern):
                raise InputError(f"{table.path}: '{heading}' is in {unit}. Give times in seconds.")


def refuse_implausible_times(table: Table, events: Times) -> None:
    """For labels whose audio is not at hand."""
    lengths = [offset - onset for onset, offset, _ in events]
    if not lengths:
        return
    if max(lengths) > DAY:
        raise InputError(
            f"{table.path}: an event would last {max(lengths):,.0f} s, so the times seem to be in "
            "samples or milliseconds. Give them in seconds."
        )
    if table.has_header:
        in_seconds = any(_says(heading, "s|sec|seconds") for heading in _time_headings(table))
    else:
        in_seconds = not all(length.is_integer() for length in lengths)
    if median(lengths) >= SUSPICIOUS_LENGTH and not in_seconds:
        raise InputError(
            f"{table.path}: the usual event would last {median(lengths):,.0f} s, so the times seem "
            "to be in milliseconds or samples. Give them in seconds. If they are, head their "
            "columns 'onset (s)' and 'offset (s)'."
        )


def refuse_times_past_the_audio(
    source: object, clips: Sequence[str], events: Sequence[Times], durations: Sequence[float]
) -> None:
    """Lets a few events overrun their clips, as they do in real corpora."""
    late = [
        (offset, duration, clip)
        for clip, of_clip, duration in zip(clips, events, durations, strict=True)
        for _, offset, _ in of_clip
        if offset > 2 * duration
    ]
    if not late:
        return
    offset, duration, clip = max(late)
    if 2 * len(late) <= sum(map(len, events)) and offset <= FAR_PAST_THE_END * max(durations):
        return
    if offset <= FAR_PAST_THE_END * duration:
        cause = "to be in frames, or to count from the start of a longer recording"
    else:
        cause = f"to be in {'milliseconds' if offset <= 1100 * duration else 'samples'}"
    raise InputError(
        f"{source}: an event in '{clip}' ends at {offset:,.10g}, but the audio lasts "
        f"{duration:,.4g} s. The times seem {cause}. Give seconds from the start of each file."
    )


def _time_headings(table: Table) -> list[str]:
    return [table.header[table.columns[role]] for role in ("onset", "offset")]


def _says(heading: str, unit: str) -> bool:
    return bool(re.search(rf"(?i)(^|[\W_])({unit})($|[\W_])", heading))
