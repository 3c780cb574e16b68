"""A study's scores, gathered by setting and by class."""

from sedcore.errors import counted
from study.ledger.manifest import EnsembleScores
from study.ledger.names import Column
from study.ledger.results import Results
from study.ledger.run import sample_of
from study.statistics.samples import Sample


def samples_of(results: Results, column: Column) -> dict[str, Sample]:
    return {name: sample_of(runs, column) for name, runs in results.settings().items()}


def class_samples(results: Results, column: Column) -> dict[str, dict[str, Sample]]:
    """By class and setting. Empty where no run has this score for each class."""
    scores = {
        name: {run.slot.seed: run.per_class(column) for run in runs}
        for name, runs in results.settings().items()
    }
    if not (results.manifest.data and any(any(seeds.values()) for seeds in scores.values())):
        return {}
    return {
        label: {
            name: Sample.of({seed: of_run.get(label) for seed, of_run in seeds.items()})
            for name, seeds in scores.items()
        }
        for label in results.manifest.data.classes
    }


def class_metric(results: Results) -> str:
    """PSDS has no score for each class."""
    metric = results.column.metric
    return metric if metric.endswith("f1") else "event_f1"


def splits_of(results: Results) -> list[str]:
    """The one that verdicts rest on is first."""
    return list(dict.fromkeys([results.column.split, "validation"]))


def ensemble_name(ensemble: EnsembleScores) -> str:
    return f"teacher (mean of {counted(ensemble.members, 'model')})"
