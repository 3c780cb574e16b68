"""The study's comparisons under the decoding that it did not choose."""

from dataclasses import dataclass
from typing import NamedTuple

from study.ledger.names import Column
from study.ledger.results import Results
from study.ledger.run import sample_of
from study.statistics.comparison import Comparison, Verdict
from study.statistics.decision import Pair
from study.statistics.samples import Sample

DECODINGS = {"event_f1": "at threshold 0.5", "tuned_event_f1": "with tuned thresholds"}


class Outcome(NamedTuple):
    difference: float | None
    verdict: Verdict


@dataclass(frozen=True)
class OtherDecoding:
    title: str
    outcomes: dict[Pair, Outcome]

    def of(self, comparison: Comparison) -> Outcome:
        return self.outcomes[comparison.a, comparison.b]


def other_decoding(results: Results) -> OtherDecoding | None:
    """None unless the verdicts are on event F1, and every scored run has it both ways."""
    own, settings = results.column, results.settings()
    if own.metric not in DECODINGS:
        return None
    [other] = (Column(own.split, metric) for metric in DECODINGS if metric != own.metric)
    scored = [run for runs in settings.values() for run in runs if run.score(own) is not None]
    if not scored or any(run.score(other) is None for run in scored):
        return None

    def mean(setting: str, tested: Sample) -> float | None:
        return sample_of((r for r in settings[setting] if r.slot.seed in tested.scores), other).mean

    def outcome(ours: Comparison, theirs: Comparison) -> Outcome:
        a, b = mean(ours.a, ours.sample_a), mean(ours.b, ours.sample_b)
        # Sequential seeds stop by the study's own metric, and the other may have wanted more.
        wanted_more = theirs.verdict == "incomplete" and ours.verdict != "incomplete"
        difference = None if a is None or b is None else a - b
        return Outcome(difference, "inconclusive" if wanted_more else theirs.verdict)

    both = zip(results.comparisons, results.comparisons_by(other), strict=True)
    outcomes = {(ours.a, ours.b): outcome(ours, theirs) for ours, theirs in both}
    return OtherDecoding(DECODINGS[other.metric], outcomes)
