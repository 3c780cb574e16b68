"""The sentences that a report opens with: who leads, what is decided, and what it would take."""

from collections import Counter
from collections.abc import Mapping, Sequence

from sedcore.errors import counted
from study.reporting.outlook import outlook
from study.reporting.view import View
from study.reporting.wording import listed, metric_title, sentences
from study.statistics.comparison import Comparison
from study.statistics.samples import Sample

MOST_CLAUSES = 3
STANDING_OF_A_LEAD = {
    "better": " (an established lead)",
    "worse": " (but it is worse on the seeds that were tested)",
    "equivalent": " (the two are equivalent)",
    "inconclusive": " (which could be chance)",
}
WITHOUT_A_VERDICT = {
    "incomplete": "a run that is missing or diverged",
    "not testable": "too few or identical scores",
}


def answer(
    samples: Mapping[str, Sample], family: Sequence[Comparison], metric: str, view: View
) -> list[str]:
    family = view.comparisons(family)
    found = _lead(samples, family, metric, view), _decided(family, view), _open(family, view)
    return list(filter(None, found))


def _lead(
    samples: Mapping[str, Sample], family: Sequence[Comparison], metric: str, view: View
) -> str:
    means = {n: mean for n in view.ranked(samples) if (mean := samples[n].mean) is not None}
    if not means:
        return "No setting has been scored yet."
    first, *others = means
    score = f"a mean {metric_title(metric)} of {view.score(means[first])}{' %' * view.percent}"
    score += " (lower is better)" * (not view.higher_is_better)
    if not others:
        return f"{_explained(first, view)} has {score}."

    def gap(other: str) -> str:
        size = view.score(abs(means[first] - means[other])) + " points" * view.percent
        # With two settings, the next sentence says how the lead stands.
        is_news = len(samples) > 2 or not family
        return f"{_explained(other, view)} by {size}" + is_news * _standing(first, other, family)

    leader = "Of the settings shown, " * bool(view.rows) + _explained(first, view)
    if means[first] == means[others[0]]:
        return f"{leader} and {_explained(others[0], view)} tie at {score}."
    rivals = [name for name in others if name in (others[0], view.control)]
    return f"{leader} leads with {score}, ahead of {' and of '.join(map(gap, rivals))}."


def _explained(setting: str, view: View) -> str:
    values = view.trials.get(setting)
    return view.quoted(setting) + (f" ({values})" if values else view.mark(setting))


def _standing(first: str, second: str, family: Sequence[Comparison]) -> str:
    for c in family:
        if {c.a, c.b} == {first, second}:
            if c.verdict in ("better", "worse"):
                return STANDING_OF_A_LEAD["better" if _winner_first(c)[0] == first else "worse"]
            return STANDING_OF_A_LEAD.get(c.verdict, " (without a verdict)")
    return " (a pair that was not tested)"


def _winner_first(comparison: Comparison) -> tuple[str, str]:
    a, b = comparison.a, comparison.b
    return (b, a) if comparison.verdict == "worse" else (a, b)


def _decided(family: Sequence[Comparison], view: View) -> str:
    if not (decided := [c for c in family if c.is_decided]):
        return ""
    pairs = [_winner_first(c) for c in decided if c.verdict != "equivalent"]
    alike = [(c.a, c.b) for c in decided if c.verdict == "equivalent"]
    within = f" (within {view.margin(decided[0].margin or 0)})"
    clauses = _clauses(pairs, "better than", view)
    clauses += [clause + within for clause in _clauses(alike, "equivalent to", view)]
    if len(clauses) > MOST_CLAUSES:
        clauses[MOST_CLAUSES:] = ["the table has the rest"]
    if len(family) == 1:
        return f"The comparison is decided: {clauses[0]}."
    share = "Both" if len(decided) == 2 else f"All {len(family):,}"
    if len(decided) < len(family):
        share = f"{len(decided):,} of {len(family):,}"
    return f"{share} comparisons {_is(len(decided))} decided: {'; '.join(clauses)}."


def _clauses(pairs: Sequence[tuple[str, str]], relation: str, view: View) -> list[str]:
    """Settings that stand alike to the same others share a clause. The widest claim is first."""
    others: dict[str, tuple[str, ...]] = {}
    for one, other in pairs:
        others[one] = (*others.get(one, ()), other)
    groups: dict[tuple[str, ...], list[str]] = {}
    for one, its_others in others.items():
        groups.setdefault(its_others, []).append(one)
    return [
        f"{listed(map(view.quoted, ones))} {_is(len(ones))} {relation} "
        f"{listed(map(view.quoted, their_others))}"
        for their_others, ones in sorted(groups.items(), key=lambda g: -len(g[0]) * len(g[1]))
    ]


def _open(family: Sequence[Comparison], view: View) -> str:
    verdicts = Counter[str](c.verdict for c in family)

    def subject(count: int) -> str:
        if count < len(family):
            return f"{counted(count, 'comparison')} {_is(count)}"
        return {1: "The comparison is", 2: "Both comparisons are"}.get(
            count, f"All {count:,} comparisons are"
        )

    clauses = [
        f"{subject(verdicts[verdict])} {verdict}, owing to {reason}"
        for verdict, reason in WITHOUT_A_VERDICT.items()
        if verdicts[verdict]
    ]
    if unsettled := [c for c in family if c.verdict == "inconclusive"]:
        clauses.insert(0, f"{subject(len(unsettled))} inconclusive, which does not mean equal")
    return sentences("; ".join(clauses) + ".", *outlook(unsettled, view)) if clauses else ""


def _is(count: int) -> str:
    return "is" if count == 1 else "are"
