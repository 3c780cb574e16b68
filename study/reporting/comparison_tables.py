"""The significance tables, for a study's results and for anyone's."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from sedcore.errors import counted
from study.reporting.method import (
    CROSSED_TEST,
    TEST_NAMES,
    is_corrected,
    method,
    method_in_brief,
    tests_made,
)
from study.reporting.outlook import seeds_needed_in_words
from study.reporting.table import Table
from study.reporting.view import View, finished
from study.reporting.wording import NOTHING, listed, metric_title, number, p_value, sentences
from study.statistics.decision import Comparison, Protocol

if TYPE_CHECKING:
    from study.reporting.decodings import OtherDecoding

POSTER_LEVELS = (0.2, 0.05, 0.01)
PAIR = ["setting", "against"]
AS_IT_IS = View()


def comparison_tables(
    family: Sequence[Comparison],
    protocol: Protocol,
    context: str,
    view: View = AS_IT_IS,
    other: "OtherDecoding | None" = None,
) -> list[Table]:
    """The verdicts, what the open ones would take, and the tests in detail.

    `context` says what data the scores come from.
    """
    if not (shown := view.comparisons(family)):
        return []
    verdicts = _verdicts(shown, protocol, view, other, is_corrected(family, protocol))
    hidden = f"This shows {len(shown):,} of {len(family):,} comparisons; the correction counts all."
    verdicts = replace(
        verdicts,
        notes=(*[hidden] * (len(shown) < len(family)), *_notes(family, protocol, view)),
        caption=sentences(verdicts.caption, method(family, protocol, view), context),
        paper_caption=sentences(
            "Differences are the first setting minus the second.",
            method_in_brief(family, protocol, view),
            *_noted(family, view),
            context,
        ),
    )
    return [verdicts, *_needs(shown, view), *_tests(shown, view)]


def validation_tests(family: Sequence[Comparison], view: View) -> list[Table]:
    caution = "A validation score is a maximum over epochs, so these tests give no verdict."
    return [
        replace(
            table,
            name="validation-tests",
            caption=sentences(table.caption, caution),
            paper_caption=sentences(table.paper_caption, caution),
        )
        for table in _tests(view.comparisons(family), view)
    ]


def _verdicts(
    shown: Sequence[Comparison],
    protocol: Protocol,
    view: View,
    other: "OtherDecoding | None",
    is_adjusted: bool,
) -> Table:
    has_equivalents = any(c.verdict == "equivalent" for c in shown)
    header = [*PAIR, "verdict", "difference", "95 % interval", "corrected " * is_adjusted + "p"]
    header += ["p for equivalence"] * has_equivalents + [_repeats(shown)]
    body = [
        [
            *_pair(c, view),
            c.verdict,
            view.difference(c.difference),
            view.interval(c.interval, "+"),
            p_value(c.p_adjusted, protocol.alpha),
            *[p_value(c.p_equivalent, protocol.alpha)] * has_equivalents,
            _finished(c),
        ]
        for c in shown
    ]
    caption, verdict_columns = "The difference is the first setting's mean minus the second's.", {2}
    if other:
        header += [f"difference {other.title}", f"verdict {other.title}"]
        for row, (difference, verdict) in zip(body, map(other.of, shown), strict=True):
            row += [view.difference(difference), verdict]
        verdict_columns.add(len(header) - 1)
        caption += f" The last two columns repeat the test {other.title}, and decide nothing."
    return Table(
        name="verdicts",
        title=view.titled(f"Verdicts on {metric_title(protocol.metric)}"),
        header=header,
        body=body,
        text_columns=frozenset({0, 1, *verdict_columns}),
        verdict_columns=frozenset(verdict_columns),
        key_columns=2,
        caption=caption,
    )


def _needs(shown: Sequence[Comparison], view: View) -> list[Table]:
    has_seeds = _repeats(shown) == "seeds"
    body = [
        [
            *_pair(c, view),
            view.difference(c.difference),
            view.score(c.detectable_difference),
            *[seeds_needed_in_words(c)] * has_seeds,
        ]
        for c in shown
        if c.verdict == "inconclusive"
    ]
    caption = sentences(
        "Detectable: the smallest true difference that these runs would show four times in "
        "five, after any correction.",
        "Seeds needed: for a verdict as often, if the observed difference is true." * has_seeds,
    )
    table = Table(
        name="needs",
        title=view.titled("What the inconclusive comparisons would take"),
        header=[*PAIR, "difference", "detectable difference", *["seeds needed"] * has_seeds],
        body=body,
        text_columns=frozenset({0, 1}),
        key_columns=2,
        caption=caption,
        paper_caption=caption,
    )
    return [table] if body else []


def _tests(shown: Sequence[Comparison], view: View) -> list[Table]:
    if not any(comparison.result for comparison in shown):
        return []
    is_crossed = any(comparison.shared_error for comparison in shown)
    has_verdicts = all(comparison.verdict != "descriptive" for comparison in shown)

    def cells(comparison: Comparison) -> list[str]:
        row = comparison.as_row()
        return [
            *_pair(comparison, view),
            number(row["effect_size"], "+.2f"),
            number(row["t"], "+.3f"),
            number(row["df"] and round(row["df"], 1), "g"),
            p_value(row["p"]),
            *(_yes_or_no(row["p"], level) for level in POSTER_LEVELS),
            *[p_value(row["p_crossed"])] * is_crossed,
            *[comparison.verdict] * has_verdicts,
        ]

    header = [*PAIR, "effect size", "t", "df", "p", *(f"p ≤ {level:g}" for level in POSTER_LEVELS)]
    header += ["p with test set"] * is_crossed + ["verdict"] * has_verdicts
    verdict_columns = frozenset([len(header) - 1] * has_verdicts)
    tests = " or ".join(dict.fromkeys(TEST_NAMES[c.test] for c in shown if c.result))
    crossed = f"The p with test set ({CROSSED_TEST}) also covers the choice of test clips."
    table = Table(
        name="tests",
        title=f"Uncorrected tests on {metric_title(shown[0].metric)}",
        header=header,
        body=[cells(comparison) for comparison in shown],
        text_columns=verdict_columns | {0, 1},
        verdict_columns=verdict_columns,
        key_columns=2,
        caption=sentences(
            f"The t-test over {_repeats(shown)}, as papers print it, with Cohen's d as the effect "
            "size. A Y is not a verdict: it ignores how many comparisons were made.",
            crossed * is_crossed,
        ),
        paper_caption=sentences(
            f"Two-sided {tests} over {_repeats(shown)}; the effect size is Cohen's d.",
            crossed * is_crossed,
            "Only the verdict allows for the number of tests." * has_verdicts,
        ),
    )
    return [table]


def _pair(comparison: Comparison, view: View) -> list[str]:
    return [view.marked(comparison.a), view.marked(comparison.b)]


def _yes_or_no(p: float | None, level: float) -> str:
    return NOTHING if p is None else "Y" if p <= level else "N"


def _repeats(family: Sequence[Comparison]) -> str:
    return "folds" if family[0].covers == "folds" else "seeds"


def _finished(comparison: Comparison) -> str:
    return ", ".join(dict.fromkeys(map(finished, (comparison.sample_a, comparison.sample_b))))


def _noted(family: Sequence[Comparison], view: View) -> list[str]:
    """Comparisons with the same note share it. Missing seeds show in the table itself."""
    noted: dict[str, list[str]] = {}
    for c in view.comparisons(family):
        if c.note and c.verdict != "incomplete":
            noted.setdefault(c.note, []).append(view.pair(c))
    return [f"{listed(pairs)}: {note}." for note, pairs in noted.items()]


def _notes(family: Sequence[Comparison], protocol: Protocol, view: View) -> list[str]:
    notes = _noted(family, view)
    if protocol.analysis == "revised":
        notes.append(
            f"This analysis was revised after results had been shown. First came "
            f"{protocol.came_first}. The correction counts all "
            f"{counted(tests_made(family, protocol), 'test')} made on these runs."
        )
    return notes
