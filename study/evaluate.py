"""The `evaluate` command."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from study.cli import main


def evaluate(
    reference: Annotated[Path, Argument(help="Columns filename, onset, offset, event_label.")],
    detections: Annotated[
        Path, Argument(help="A table like the reference, or a folder of frame scores.")
    ],
    scores: Annotated[
        Path | None, Option(help="A folder of frame scores, for PSDS beside the F1 scores.")
    ] = None,
    durations: Annotated[
        Path | None, Option(help="Columns filename, duration. Default: where the scores end.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the scores as JSON.")] = False,
) -> None:
    """Score any system's detections: event, segment and tagging F1, and PSDS.

    \b
    Example:
      sed-study evaluate validation.tsv detections.tsv
    """
    from sedcore.scoring.evaluation import evaluate_files
    from study.reporting.evaluation_tables import evaluation_tables
    from study.terminal import print_tables, say

    if detections.is_dir():
        evaluation = evaluate_files(reference, None, detections, durations)
    else:
        evaluation = evaluate_files(reference, detections, scores, durations)
    if as_json:
        print(json.dumps(evaluation.as_dict(), indent=2))
    else:
        print_tables(evaluation_tables(evaluation))
    for note in evaluation.notes:
        say(note)


if __name__ == "__main__":
    main("evaluate")
