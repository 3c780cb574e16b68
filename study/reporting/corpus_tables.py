"""What a corpus holds."""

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
        caption="\n".join([f"The usual clip lasts {usual:.3g} s.", *corpus.notes]),
    )
    labelled = {name: split for name, split in corpus.splits.items() if name != "unlabeled"}
    classes = Table(
        title="Clips with each class",
        header=["class", *labelled, "mean event (s)"],
        body=[
            [
                label,
                *(f"{sum(label in tags for tags in s.tags):,}" for s in labelled.values()),
                f"{fmean(corpus.event_lengths(label)):.2f}",
            ]
            for label in corpus.classes
        ],
    )
    left_out = [
        [name, clip, cause]
        for name, split in corpus.splits.items()
        for clip, cause in split.skipped.items()
    ]
    shown = left_out[:skipped_shown]
    more = len(left_out) - len(shown)
    skipped = Table(
        title="Clips left out",
        header=["split", "clip", "cause"],
        body=shown,
        text_columns=frozenset({0, 1, 2}),
        caption=f"And {more:,} more: --skipped lists them all." if more else "",
    )
    return [splits, classes, skipped] if left_out else [splits, classes]
