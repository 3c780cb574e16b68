"""How a family of comparisons was tested, in words: at length, and for a paper's caption."""

from collections.abc import Sequence

from sedcore.errors import counted
from study.reporting.view import View
from study.reporting.wording import sentences
from study.statistics.decision import Comparison, Protocol

TEST_NAMES = {"paired": "paired t-test", "welch": "Welch's t-test", "student": "Student's t-test"}
CROSSED_TEST = "Obuchowski–Rockette–Hillis test"
COVERAGE = {
    "seeds": "variation between seeds only, on this data",
    "seeds and clips": "variation between seeds and between test clips",
    "seeds and recordings": "variation between seeds and between test recordings",
    "folds": "variation between folds, widened because folds share training data (Nadeau–Bengio)",
}


def method(family: Sequence[Comparison], protocol: Protocol, view: View) -> str:
    # A comparison that covers less than the others says so in its note.
    covers = max((comparison.covers for comparison in family), key=len)
    holm = f", with Holm's correction over {len(family):,} comparisons" * (len(family) > 1)
    is_adjusted = is_corrected(family, protocol)
    return sentences(
        "Lower scores are better." * (not protocol.higher_is_better),
        f"Two-sided {_tests(family)}{holm}: better or worse takes a {'corrected ' * is_adjusted}p "
        f"of at most {protocol.alpha:g}.",
        "The intervals are uncorrected." * is_adjusted,
        _margin(protocol, view),
        f"Seeds were added in batches of {protocol.sizes[0]}, up to {protocol.sizes[-1]}, with "
        "O'Brien–Fleming spending, which the corrected p includes. A difference that stopped early "
        "tends to be overstated." * (len(protocol.sizes) > 1),
        f"These settings have been tested under {protocol.attempts:g} seed plans, so the "
        f"correction is {protocol.attempts:g} times as strict."
        * (protocol.attempts > 1 and protocol.analysis == "planned"),
        f"The p-values and intervals cover {COVERAGE[covers]}.",
    )


def method_in_brief(family: Sequence[Comparison], protocol: Protocol, view: View) -> str:
    made = tests_made(family, protocol)
    corrections = [f"Holm's correction over {counted(made, 'test')}"] * (made > 1)
    if len(protocol.sizes) > 1:
        corrections.append(f"O'Brien–Fleming spending over {len(protocol.sizes)} looks")
    corrected = f", with {' and '.join(corrections)}" * bool(corrections)
    return sentences(
        "Lower is better." * (not protocol.higher_is_better),
        f"Two-sided {_tests(family)} at α = {protocol.alpha:g}{corrected}"
        f"{'; intervals are uncorrected' * bool(corrections)}.",
        "The analysis was revised after results were seen." * (protocol.analysis == "revised"),
        _margin(protocol, view) * any(c.verdict == "equivalent" for c in family),
    )


def tests_made(family: Sequence[Comparison], protocol: Protocol) -> int:
    """On these runs, earlier analyses included."""
    return round(protocol.attempts * len(family))


def is_corrected(family: Sequence[Comparison], protocol: Protocol) -> bool:
    return tests_made(family, protocol) > 1 or len(protocol.sizes) > 1


def _tests(family: Sequence[Comparison]) -> str:
    """A comparison without a result was put to no test, so it names none beside those that were."""
    tested = [comparison for comparison in family if comparison.result] or family
    return " or ".join(dict.fromkeys(map(_test, tested)))


def _test(comparison: Comparison) -> str:
    if comparison.covers == "folds":
        return f"{TEST_NAMES[comparison.test]} over folds (Nadeau–Bengio)"
    if comparison.covers == "seeds":
        return f"{TEST_NAMES[comparison.test]} over seeds"
    return f"{CROSSED_TEST} over {comparison.covers}"


def _margin(protocol: Protocol, view: View) -> str:
    if not protocol.margin:
        return ""
    return f"Equivalent: shown to differ by less than {view.margin(protocol.margin)}."
