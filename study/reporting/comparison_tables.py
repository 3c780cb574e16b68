"""The significance tables, for a study's results and for anyone's."""

from collections.abc import Sequence
from dataclasses import replace

from sedcore.errors import counted
from study.reporting.table import Table
from study.reporting.wording import NOTHING, interval, metric_title, number, p_value
from study.statistics.decision import Comparison, Protocol
from study.statistics.power import MOST_SEEDS

POSTER_LEVELS = (0.2, 0.05, 0.01)
TEST_NAMES = {"paired": "paired t-test", "welch": "Welch's t-test", "student": "Student's t-test"}
COVERAGE = {
    "seeds": "variation between seeds only, on this data",
    "seeds and clips": "variation between seeds and between test clips",
    "seeds and recordings": "variation between seeds and between test recordings",
    "folds": "variation between folds, widened because folds share training data (Nadeau–Bengio)",
}


def comparison_tables(
    family: Sequence[Comparison], protocol: Protocol, context: str
) -> list[Table]:
    """The verdicts, what the open ones would take, and the tests in detail.

    `context` says what data the scores come from.
    """
    if not family:
        return []
    verdicts = Table(
        title=f"Verdicts on {metric_title(protocol.metric)}",
        header=["a", "b", _repeats(family), "a − b", "95 % interval", "Holm p", "a is"],
        body=[
            [
                c.a,
                c.b,
                _finished(c),
                number(c.difference, "+.3f"),
                interval(*c.interval, form="+.3f") if c.interval else NOTHING,
                p_value(c.p_adjusted),
                c.verdict,
            ]
            for c in family
        ],
        text_columns=frozenset({0, 1, 6}),
        caption=" ".join([context, *_method(family, protocol), *_notes(family)]),
        csv_name="comparisons",
        records=[comparison.as_row() for comparison in family],
    )
    return [verdicts, *_power(family), _tests(family)]


def validation_table(family: Sequence[Comparison]) -> list[Table]:
    if not family:
        return []
    rows = [comparison.as_row() for comparison in family]
    caution = " A validation score is a maximum over epochs, so these tests give no verdict."
    table = _tests(family)
    return [replace(table, caption=table.caption + caution, csv_name="comparisons", records=rows)]


def what_it_takes(comparison: Comparison) -> str:
    """For an inconclusive comparison: the number of seeds, or why there is none."""
    if comparison.seeds_needed:
        return f"{comparison.seeds_needed:,}"
    if comparison.limited_by == "test set":
        return "none would do: the test set is the limit"
    return f"over {MOST_SEEDS:,}"


def _tests(family: Sequence[Comparison]) -> Table:
    is_crossed = any(comparison.shared_error for comparison in family)

    def cells(comparison: Comparison) -> list[str]:
        row = comparison.as_row()
        return [
            row["a"],
            row["b"],
            number(row["effect_size"], "+.2f"),
            number(row["t"], "+.3f"),
            number(row["df"] and round(row["df"], 1), "g"),
            p_value(row["p"]),
            *(_yes_or_no(row["p"], level) for level in POSTER_LEVELS),
            *[p_value(row["p_crossed"])] * is_crossed,
        ]

    levels = [f"p ≤ {level:g}" for level in POSTER_LEVELS]
    return Table(
        title=f"Uncorrected tests on {metric_title(family[0].metric)}",
        header=["a", "b", "d", "t", "df", "p", *levels, *["crossed p"] * is_crossed],
        body=[cells(comparison) for comparison in family],
        text_columns=frozenset({0, 1}),
        caption=f"The t-test over {_repeats(family)}, as papers print it. A Y is not a verdict: "
        "it ignores how many comparisons were made. d is Cohen's effect size."
        + " The crossed p also covers the choice of test clips."
        * is_crossed,
    )


def _power(family: Sequence[Comparison]) -> list[Table]:
    has_seeds = _repeats(family) == "seeds"
    body = [
        [
            c.a,
            c.b,
            number(c.difference, "+.3f"),
            number(c.detectable_difference),
            *[what_it_takes(c)] * has_seeds,
        ]
        for c in family
        if c.verdict == "inconclusive"
    ]
    table = Table(
        title="What the inconclusive comparisons would take",
        header=["a", "b", "a − b", "detectable", *["seeds needed"] * has_seeds],
        body=body,
        text_columns=frozenset({0, 1}),
        caption="Detectable: the smallest true difference that these runs would show four times "
        "in five, after correction."
        + " Seeds needed: for a verdict as often, if the observed difference is true."
        * has_seeds,
    )
    return [table] if body else []


def _yes_or_no(p: float | None, level: float) -> str:
    return NOTHING if p is None else "Y" if p <= level else "N"


def _repeats(family: Sequence[Comparison]) -> str:
    return "folds" if family[0].covers == "folds" else "seeds"


def _finished(comparison: Comparison) -> str:
    sides = comparison.sample_a, comparison.sample_b
    texts = (str(s.n) if s.n == s.planned else f"{s.n}/{s.planned}" for s in sides)
    return ", ".join(dict.fromkeys(texts))


def _method(family: Sequence[Comparison], protocol: Protocol) -> list[str]:
    tests = " or ".join(dict.fromkeys(TEST_NAMES[comparison.test] for comparison in family))
    sentences = [
        f"Two-sided {tests}, with Holm's correction over {counted(len(family), 'comparison')} "
        f"at α = {protocol.alpha:g}; the intervals are uncorrected."
    ]
    if protocol.margin:
        sentences.append(f"Equivalent: shown to differ by less than {protocol.margin:g}.")
    if len(protocol.sizes) > 1:
        sentences.append(
            f"Seeds were added in batches of {protocol.sizes[0]}, up to {protocol.sizes[-1]}, with "
            "O'Brien–Fleming spending, which Holm's p includes. A difference that stopped early "
            "tends to be overstated."
        )
    if protocol.analysis == "revised":
        sentences.append(
            f"This analysis was revised after results had been shown. First came "
            f"{protocol.came_first}. The correction counts all "
            f"{counted(round(protocol.attempts * len(family)), 'test')} made on these runs."
        )
    elif protocol.attempts > 1:
        sentences.append(
            f"These settings have been tested under {protocol.attempts:g} seed plans, so the "
            f"correction is {protocol.attempts:g} times as strict."
        )
    if not protocol.higher_is_better:
        sentences.append("Lower scores are better.")
    # A comparison that covers less than the others says so in its note.
    covers = max((comparison.covers for comparison in family), key=len)
    return [*sentences, f"The p-values and intervals cover {COVERAGE[covers]}."]


def _notes(family: Sequence[Comparison]) -> list[str]:
    return [f"{c.a} against {c.b}: {c.note}." for c in family if c.note]
