"""Settings ranked by their scores, for a study's results and for anyone's."""

from collections.abc import Mapping, Sequence

from study.reporting.table import Table
from study.reporting.view import View, finished
from study.reporting.wording import metric_title
from study.statistics.samples import Sample

Samples = Mapping[str, Sample]


def sample_table(
    samples: Samples, metric: str, view: View, beside: Mapping[str, Samples] | None = None
) -> Table:
    """`beside` has further columns, by title. They are of our own metrics, where more is better."""
    names, beside = view.in_order(samples), beside or {}
    repeats = "folds" if any(sample.are_folds for sample in samples.values()) else "seeds"
    bold = {(row, 2) for row in best_of([samples[name].mean for name in names], view)}
    for column, others in enumerate(beside.values(), start=4):
        bold |= {(row, column) for row in best_of([others[name].mean for name in names], View())}
    return Table(
        name="scores",
        title=view.titled(f"Scores: {metric_title(metric)}"),
        header=["setting", repeats, "mean ± sd", "95 % interval", *beside],
        body=[
            [
                view.marked(name),
                finished(samples[name]),
                view.mean_and_sd(samples[name]),
                view.interval(samples[name].interval),
                *(view.mean_and_sd(others[name]) for others in beside.values()),
            ]
            for name in names
        ],
        bold=frozenset(bold),
        caption=f"The mean and standard deviation over {repeats}, and the interval of that mean.",
        legend="The best mean is bold, which is no verdict." * bool(bold),
        paper_caption=f"Mean ± standard deviation over {repeats}{', best in bold' * bool(bold)}.",
    )


def best_of(scores: Sequence[float | None], view: View) -> list[int]:
    """The positions of the best. A lone score is the best of nothing."""
    known = [score for score in scores if score is not None]
    best = max(known, key=view.merit) if len(known) > 1 else None
    return [at for at, score in enumerate(scores) if score is not None and score == best]
