"""The significance tables, for a study's results and for anyone's."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from sedcore.errors import counted
from study.reporting.table import Table
from study.reporting.view import View, finished
from study.reporting.wording import NOTHING, listed, metric_title, number, p_value, sentences
from study.statistics.decision import Comparison, Protocol
from study.statistics.power import MOST_SEEDS, SEEDS_FOR_A_FORECAST

if TYPE_CHECKING:
    from study.reporting.decodings import OtherDecoding

POSTER_LEVELS = (0.2, 0.05, 0.01)
TEST_NAMES = {"paired": "paired t-test", "welch": "Welch's t-test", "student": "Student's t-test"}
COVERAGE = {
    "seeds": "variation between seeds only, on this data",
    "seeds and clips": "variation between seeds and between test clips",
    "seeds and recordings": "variation between seeds and between test recordings",
    "folds": "variation between folds, widened because folds share training data (Nadeau–Bengio)",
}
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
    verdicts = _verdicts(shown, protocol, view, other)
    hidden = f"This shows {len(shown):,} of {len(family):,} comparisons; the correction counts all."
    verdicts = replace(
        verdicts,
        notes=(*[hidden] * (len(shown) < len(family)), *_notes(family, protocol, view)),
        caption=sentences(verdicts.caption, _method(family, protocol, view), context),
    )
    return [verdicts, *_needs(shown, view), _tests(shown, view)]


def validation_tests(family: Sequence[Comparison], view: View) -> list[Table]:
    if not (shown := view.comparisons(family)):
        return []
    table = _tests(shown, view)
    caution = "A validation score is a maximum over epochs, so these tests give no verdict."
    return [replace(table, name="validation-tests", caption=sentences(table.caption, caution))]


def _verdicts(
    shown: Sequence[Comparison], protocol: Protocol, view: View, other: "OtherDecoding | None"
) -> Table:
    has_equivalents = any(c.verdict == "equivalent" for c in shown)
    header = [*PAIR, "verdict", "difference", "95 % interval", "corrected p"]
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
        caption += " The last two columns check the other decoding, and decide nothing."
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
            *[_seeds_needed(c)] * has_seeds,
        ]
        for c in shown
        if c.verdict == "inconclusive"
    ]
    table = Table(
        name="needs",
        title="What the inconclusive comparisons would take",
        header=[*PAIR, "difference", "detectable difference", *["seeds needed"] * has_seeds],
        body=body,
        text_columns=frozenset({0, 1}),
        key_columns=2,
        caption=sentences(
            "Detectable: the smallest true difference that these runs would show four times in "
            "five, after correction.",
            "Seeds needed: for a verdict as often, if the observed difference is true." * has_seeds,
        ),
    )
    return [table] if body else []


def _seeds_needed(comparison: Comparison) -> str:
    if comparison.limited_by == "test set":
        return "none would do: the test set is the limit"
    if not comparison.can_forecast:
        return f"unknown with under {SEEDS_FOR_A_FORECAST} seeds"
    if comparison.seeds_needed:
        return f"{comparison.seeds_needed:,}"
    return f"over {MOST_SEEDS:,}"


def _tests(shown: Sequence[Comparison], view: View) -> Table:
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
    return Table(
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
            "The p with the test set also covers the choice of test clips." * is_crossed,
        ),
    )


def _pair(comparison: Comparison, view: View) -> list[str]:
    return [view.marked(comparison.a), view.marked(comparison.b)]


def _yes_or_no(p: float | None, level: float) -> str:
    return NOTHING if p is None else "Y" if p <= level else "N"


def _repeats(family: Sequence[Comparison]) -> str:
    return "folds" if family[0].covers == "folds" else "seeds"


def _finished(comparison: Comparison) -> str:
    return ", ".join(dict.fromkeys(map(finished, (comparison.sample_a, comparison.sample_b))))


def _method(family: Sequence[Comparison], protocol: Protocol, view: View) -> str:
    tests = " or ".join(dict.fromkeys(TEST_NAMES[comparison.test] for comparison in family))
    # A comparison that covers less than the others says so in its note.
    covers = max((comparison.covers for comparison in family), key=len)
    return sentences(
        "Lower scores are better." * (not protocol.higher_is_better),
        f"Two-sided {tests}, with Holm's correction over {counted(len(family), 'comparison')}: "
        f"better or worse takes a corrected p of at most {protocol.alpha:g}. The intervals are "
        "uncorrected.",
        f"Equivalent: shown to differ by less than {view.margin(protocol.margin)}."
        if protocol.margin
        else "",
        f"Seeds were added in batches of {protocol.sizes[0]}, up to {protocol.sizes[-1]}, with "
        "O'Brien–Fleming spending, which the corrected p includes. A difference that stopped early "
        "tends to be overstated." * (len(protocol.sizes) > 1),
        f"These settings have been tested under {protocol.attempts:g} seed plans, so the "
        f"correction is {protocol.attempts:g} times as strict."
        * (protocol.attempts > 1 and protocol.analysis == "planned"),
        f"The p-values and intervals cover {COVERAGE[covers]}.",
    )


def _notes(family: Sequence[Comparison], protocol: Protocol, view: View) -> list[str]:
    """Comparisons with the same note share it. Missing seeds show in the table itself."""
    noted: dict[str, list[str]] = {}
    for c in view.comparisons(family):
        if c.note and c.verdict != "incomplete":
            noted.setdefault(c.note, []).append(view.pair(c))
    notes = [f"{listed(pairs)}: {note}." for note, pairs in noted.items()]
    if protocol.analysis == "revised":
        notes.append(
            f"This analysis was revised after results had been shown. First came "
            f"{protocol.came_first}. The correction counts all "
            f"{counted(round(protocol.attempts * len(family)), 'test')} made on these runs."
        )
    return notes
