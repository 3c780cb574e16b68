"""What it would take to settle the inconclusive comparisons, in words."""

from collections.abc import Sequence

from study.reporting.view import View
from study.reporting.wording import listed
from study.statistics.comparison import Comparison
from study.statistics.power import MOST_SEEDS, SEEDS_FOR_A_FORECAST

REVISION = (
    "Adding seeds afterwards counts as a revision, unless the study planned it as sequential."
)


def outlook(unsettled: Sequence[Comparison], view: View) -> list[str]:
    """Sentences, which name the comparisons that they are about."""
    if any(c.limited_by == "folds" for c in unsettled):
        return ["A verdict would take more data."]
    found = []
    if by_seeds := [c for c in unsettled if c.limited_by == "seeds"]:
        found += [_more_seeds(by_seeds, view), REVISION]
    if by_test_set := [c for c in unsettled if c.limited_by == "test set"]:
        found.append(
            f"No number of seeds would settle {_named(by_test_set, view)}: "
            "the test set is the limit."
        )
    return found


def seeds_needed_in_words(comparison: Comparison) -> str:
    """For a table's cell."""
    if comparison.limited_by == "test set":
        return "none would do: the test set is the limit"
    if not comparison.can_forecast:
        return f"unknown with under {SEEDS_FOR_A_FORECAST} seeds"
    return f"{comparison.seeds_needed:,}" if comparison.seeds_needed else f"over {MOST_SEEDS:,}"


def _more_seeds(unsettled: Sequence[Comparison], view: View) -> str:
    if foreseen := [c for c in unsettled if c.can_forecast and c.seeds_needed]:
        nearest = min(foreseen, key=lambda c: c.seeds_needed or 0)
        which = view.pair(nearest) + ", the nearest to a verdict," * (len(foreseen) > 1)
        return f"Settling {which} would take about {nearest.seeds_needed:,} seeds in all."
    if early := [c for c in unsettled if not c.can_forecast]:
        return (
            f"It takes {SEEDS_FOR_A_FORECAST} seeds to estimate how many would settle "
            f"{_named(early, view)}."
        )
    return f"Settling {_named(unsettled, view)} would take over {MOST_SEEDS:,} seeds."


def _named(comparisons: Sequence[Comparison], view: View) -> str:
    return listed(map(view.pair, comparisons), 2, "other comparison")
