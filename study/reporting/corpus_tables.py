"""What a corpus holds."""

from collections import Counter
from statistics import fmean

from sedcore.data.corpus import Corpus
from study.reporting.table import Table


def corpus_tables(corpus: Corpus, skipped_shown: int | None) -> list[Table]:
    usual = corpus.window * corpus.features.frame_seconds
    splits = Table(
        title="Splits",
        header=["split", "clips", "listed", "coverage", "hours"],
        body=[
            [
                name,
                f"{len(split):,}",
                f"{split.listed:,}",
                f"{1000 * len(split) // split.listed / 10:g} %",
                f"{sum(split.durations) / 3600:.2f}",
            ]
            for name, split in corpus.splits.items()
        ],
        caption="\n".join([f"A network sees {usual:.3g} s at a time.", *corpus.notes]),
    )
    labelled = {name: split for name, split in corpus.splits.items() if name != "unlabeled"}
    classes = Table(
        title="Clips with each class",
        header=["class", *labelled],
        body=[
            [label, *(f"{sum(label in tags for tags in s.tags):,}" for s in labelled.values())]
            for label in corpus.classes
        ],
    )
    timed = {
        name: Counter(event.label for of_clip in split.events for event in of_clip)
        for name, split in labelled.items()
        if name != "weak"
    }
    events = Table(
        title="Events of each class",
        header=["class", *timed, "mean event (s)"],
        body=[
            [
                label,
                *(f"{counts[label]:,}" for counts in timed.values()),
                f"{fmean(corpus.event_lengths(label)):.2f}",
            ]
            for label in corpus.classes
        ],
    )
    left_out = {name: split.skipped for name, split in corpus.splits.items()}
    flawed = {name: split.flawed for name, split in corpus.splits.items()}
    faults = [
        _faults("Clips left out", left_out, skipped_shown),
        _faults("Clips used in spite of a flaw", flawed, skipped_shown),
    ]
    return [splits, classes, events, *(table for table in faults if table.body)]


def _faults(title: str, causes: dict[str, dict[str, str]], most: int | None) -> Table:
    rows = [[name, *fault] for name, of_split in causes.items() for fault in of_split.items()]
    shown = rows[:most]
    more = len(rows) - len(shown)
    return Table(
        title=title,
        header=["split", "clip", "cause"],
        body=shown,
        text_columns=frozenset({0, 1, 2}),
        caption=f"And {more:,} more: --skipped lists them all." if more else "",
    )
