"""A system's scores."""

from sedcore.errors import counted
from sedcore.scoring.evaluation import Evaluation
from sedcore.scoring.metrics import METRICS
from study.reporting.table import Table
from study.reporting.wording import coverage, number


def evaluation_tables(evaluation: Evaluation) -> list[Table]:
    tables = []
    if kinds := evaluation.f1:
        by_class = [counts.per_class for counts in kinds.values()]
        rows = [(label, [of_kind.get(label) for of_kind in by_class]) for label in by_class[0]]
        rows += [
            (f"{average} average", [getattr(counts, average) for counts in kinds.values()])
            for average in ("macro", "micro")
        ]
        tables.append(
            Table(
                title=f"F1 over {counted(evaluation.clips, 'clip')}",
                header=["class", *kinds],
                body=[[name, *(number(x, ".4f") for x in scores)] for name, scores in rows],
                caption="Events: a collar of 200 ms on onsets, and of 200 ms or 20 % of the length "
                "on offsets. Segments: 1 s.",
            )
        )
    if evaluation.psds:
        tables.append(
            Table(
                title=f"PSDS over {coverage(evaluation.clips_with_scores, evaluation.clips)}",
                header=["scenario", "score"],
                body=[
                    [METRICS[name].title, number(x, ".4f")] for name, x in evaluation.psds.items()
                ],
            )
        )
    return tables
