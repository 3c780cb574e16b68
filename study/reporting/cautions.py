"""What could make a reader trust a study's answer too much."""

from collections.abc import Sequence

from sedcore.errors import counted
from study.ledger.results import Results
from study.ledger.run import Run
from study.reporting.decodings import OtherDecoding
from study.reporting.view import View
from study.reporting.wording import coverage, listed, sentences
from study.statistics.comparison import Comparison


def cautions(
    results: Results, other: OtherDecoding | None, view: View, *, is_running: bool
) -> list[str]:
    is_revised = results.manifest.protocol.analysis == "revised"
    found = [
        _unfinished(results, is_running),
        _failed(results),
        _decoding(view.comparisons(results.comparisons), other, view) if other else "",
        _undertrained(results, view),
        "The analysis was revised after results had been shown, so its verdicts are stricter."
        * is_revised,
    ]
    return list(filter(None, found))


def _unfinished(results: Results, is_running: bool) -> str:
    planned = len(results.runs) + results.manifest.unplanned
    done = f"{planned - results.missing:,} of {counted(planned, 'run')} done"
    if is_running:
        return f"The study is still running, with {done}. All of this may change."
    return f"The study is unfinished, with {done}." if results.missing else ""


def first_failure(results: Results) -> str:
    """The error of the first failed run that the study still lacks, if there is one."""
    failed = (run for run in results.runs if run.status == "failed" and not run.slot.given_up)
    return next((run.record.error.strip() for run in failed if run.record), "")


def _failed(results: Results) -> str:
    """A traceback ends with its cause."""
    lines = first_failure(results).splitlines()
    return f"The first failure: {lines[-1]}" if lines else ""


def is_halved(one: float, other: float) -> bool:
    """Whether the smaller difference is at most half of the larger, or points the other way."""
    smaller, larger = sorted((one, other), key=abs)
    return larger != 0 and smaller / larger <= 0.5


def _decoding(family: Sequence[Comparison], other: OtherDecoding, view: View) -> str:
    changed, halved = [], []
    for c in family:
        difference, verdict = other.of(c)
        sizes = f"{view.difference(difference)} instead of {view.difference(c.difference)}"
        if verdict != c.verdict:
            changed.append(f"{view.pair(c)} would be {verdict} instead of {c.verdict} ({sizes})")
        # A difference that may be noise is halved by chance, too.
        elif verdict in ("better", "worse") and is_halved(c.difference or 0, difference or 0):
            halved.append(f"{view.pair(c)} would be {sizes}")
    if not (found := changed + halved):
        return ""
    return f"The decoding matters: {other.title}, {listed(found, 2, 'more comparison')}" + (
        " would change." if len(found) > 2 else "."
    )


def peaked_last(run: Run) -> bool:
    """A run that was validated once says nothing about where it was heading."""
    curve = run.record.curve if run.record else []
    epochs = [point["epoch"] for point in curve if any(key.startswith("val_") for key in point)]
    return len(epochs) > 1 and run.record is not None and run.record.best_epoch == epochs[-1]


def _undertrained(results: Results, view: View) -> str:
    names = []
    for name, runs in results.settings().items():
        whole = [run for run in runs if run.status == "finished"]
        if view.shows(name) and 2 * sum(map(peaked_last, whole)) > len(whole):
            names.append(view.quoted(name))
    if not names:
        return ""
    return (
        f"Runs look undertrained: most seeds of {listed(names)} scored best at their last "
        "validation, so more epochs could change the answer."
    )


def older_code_notes(results: Results, view: View) -> list[str]:
    runs = [run for of_one in results.settings().values() for run in of_one]
    if not (older := [run.slot.setting for run in runs if run.slot.older_code]):
        return []
    pooled = "These results pool versions of the training code. " * (len(older) < len(runs))
    return [
        f"{pooled}Older code trained {len(older):,} of {counted(len(runs), 'run')}, in "
        f"{listed(map(view.quoted, dict.fromkeys(older)))}, and --stale accept kept them."
    ]


def data_context(results: Results, split: str) -> str:
    manifest, data = results.manifest, results.manifest.data
    optimistic = results.column.split == "validation"
    if data is None:
        return "The runs have no test score; validation scores are optimistic." * optimistic
    partial = [f"{name} {coverage(*n)}" for name, n in data.clips.items() if n[0] < n[1]]
    lacking = "The runs have no test score" if "test" in data.clips else "There is no test split"
    return sentences(
        f"Data: {data.name}, {split} split ({coverage(*data.clips[split])})."
        if split in data.clips
        else f"Data: {data.name}.",
        f"Audio is missing: {', '.join(partial)}." * bool(partial),
        f"{lacking}; validation scores are optimistic." * optimistic,
        "All students share one teacher." * bool(manifest.teacher),
    )
