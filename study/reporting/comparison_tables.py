"""The significance tables, for a study's results and for anyone's."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sedcore.errors import counted
from study.reporting.table import Table
from study.reporting.wording import NOTHING, interval, metric_title, number, p_value
from study.statistics.decision import Comparison, Protocol
from study.statistics.power import MOST_SEEDS

POSTER_LEVELS = (0.2, 0.05, 0.01)
TEST_NAMES = {"paired": "paired t-test", "welch": "Welch's t-test", "student": "Student's t-test"}


def comparison_tables(
    family: Sequence[Comparison], protocol: Protocol, context: str
) -> list[Table]:
    """The tests in detail, then the verdicts. `context` says what data the scores come from."""
    if not family:
        return []
    rows = [comparison.as_row() for comparison in family]
    verdicts = Table(
        title=f"Verdicts on {metric_title(protocol.metric)}",
        header=["a", "b", "n", "a − b", "95 % interval", "Holm p", "a is"],
        body=[
            [
                row["a"],
                row["b"],
                _seeds(row),
                number(row["difference"], "+.3f"),
                interval(row["ci_low"], row["ci_high"], "+.3f"),
                p_value(row["p_adjusted"]),
                row["verdict"],
            ]
            for row in rows
        ],
        text_columns=frozenset({0, 1, 6}),
        caption=" ".join([context, *_method(family, protocol), *_notes(family)]),
        csv_name="comparisons",
        records=rows,
    )
    return [_tests(rows), *_power(rows), verdicts]


def validation_table(family: Sequence[Comparison]) -> list[Table]:
    if not family:
        return []
    rows = [comparison.as_row() for comparison in family]
    caution = " A validation score is a maximum over epochs, so these tests give no verdict."
    table = _tests(rows)
    return [replace(table, caption=table.caption + caution, csv_name="comparisons", records=rows)]


def _tests(rows: list[dict[str, Any]]) -> Table:
    return Table(
        title=f"Tests on {metric_title(rows[0]['metric'])}",
        header=["a", "b", "d", "t", "df", "p", *(f"{level:g}" for level in POSTER_LEVELS)],
        body=[
            [
                row["a"],
                row["b"],
                number(row["effect_size"], "+.2f"),
                number(row["t"], "+.3f"),
                number(row["df"] and round(row["df"], 1), "g"),
                p_value(row["p"]),
                *(_yes_or_no(row["p"], level) for level in POSTER_LEVELS),
            ]
            for row in rows
        ],
        text_columns=frozenset({0, 1}),
        caption="d is Cohen's effect size. Y: the uncorrected p is at most the column's α.",
    )


def _power(rows: list[dict[str, Any]]) -> list[Table]:
    body = [
        [
            row["a"],
            row["b"],
            number(row["difference"], "+.3f"),
            number(row["detectable_difference"]),
            f"{row['seeds_needed']:,}" if row["seeds_needed"] else f"over {MOST_SEEDS:,}",
        ]
        for row in rows
        if row["verdict"] == "inconclusive"
    ]
    table = Table(
        title="What the inconclusive comparisons would take",
        header=["a", "b", "a − b", "detectable", "seeds needed"],
        body=body,
        text_columns=frozenset({0, 1}),
        caption="The smallest true difference that these seeds would show, and about how many "
        "seeds the observed one would need, both at 80 % power after correction.",
    )
    return [table] if body else []


def _yes_or_no(p: float | None, level: float) -> str:
    return NOTHING if p is None else "Y" if p <= level else "N"


def _seeds(row: dict[str, Any]) -> str:
    sides = [(row[f"n_{side}"], row[f"planned_{side}"]) for side in "ab"]
    texts = (str(n) if n == planned else f"{n}/{planned}" for n, planned in sides)
    return ", ".join(dict.fromkeys(texts))


def _method(family: Sequence[Comparison], protocol: Protocol) -> list[str]:
    tests = " or ".join(dict.fromkeys(TEST_NAMES[comparison.test] for comparison in family))
    sentences = [
        f"Two-sided {tests}, with Holm's correction over {counted(len(family), 'comparison')} "
        f"at α = {protocol.alpha:g}; the intervals are uncorrected."
    ]
    if len(protocol.sizes) > 1:
        sentences.append(
            f"Seeds were added in batches of {protocol.sizes[0]}, up to {protocol.sizes[-1]}, with "
            "O'Brien–Fleming spending, which Holm's p includes. A difference that stopped early "
            "tends to be overstated."
        )
    if protocol.attempts > 1:
        sentences.append(
            f"These settings have now been tested under {protocol.attempts} seed plans, so the "
            f"correction is {protocol.attempts} times as strict. Sequential seeds cost less."
        )
    if protocol.lower_is_better:
        sentences.append("Lower scores are better.")
    return [*sentences, "The p-values cover variation between seeds only, on this data."]


def _notes(family: Sequence[Comparison]) -> list[str]:
    return [f"{c.a} against {c.b}: {c.note}." for c in family if c.note]
