"""The `evaluate` command."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sedcore.errors import InputError
from study.cli import main


def evaluate(
    reference: Annotated[Path, Argument(help="A table of events, or a folder of label files.")],
    detections: Annotated[
        Path, Argument(help="Events like the reference's, or a folder of frame scores.")
    ],
    scores: Annotated[
        Path | None, Option(help="A folder of frame scores, for PSDS beside the F1 scores.")
    ] = None,
    durations: Annotated[
        Path | None, Option(help="Columns filename, duration. Default: where the scores end.")
    ] = None,
    column: Annotated[
        list[str] | None,
        Option(metavar="ROLE=NAME", help="Which column holds what, such as label=Species."),
    ] = None,
    threshold: Annotated[
        float | None, Option(help="The least confidence of a detection. 0 scores every row.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the scores as JSON.")] = False,
) -> None:
    """Score any system's detections: event, segment and tagging F1, and PSDS.

    \b
    Example:
      sed-study evaluate validation.tsv detections.tsv
    """
    from sedcore.data.label_columns import parse_columns
    from sedcore.data.label_files import holds_labels
    from sedcore.scoring.evaluation import evaluate_files
    from study.reporting.evaluation_tables import evaluation_tables
    from study.terminal import print_tables, say

    if threshold is not None and not 0 <= threshold <= 1:
        raise InputError(f"--threshold must be from 0 to 1, got {threshold:g}.")
    columns = parse_columns(column or [])
    if not detections.is_dir() or holds_labels(detections, columns):
        evaluation = evaluate_files(reference, detections, scores, durations, columns, threshold)
    elif scores:
        raise InputError(f"{detections} holds no label files. Beside --scores, give detections.")
    elif threshold is not None:
        raise InputError(f"{detections} holds frame scores, for PSDS. Leave out --threshold.")
    else:
        evaluation = evaluate_files(reference, None, detections, durations, columns)
    if as_json:
        print(json.dumps(evaluation.as_dict(), indent=2))
    else:
        print_tables(evaluation_tables(evaluation))
    for note in evaluation.notes:
        say(note)


if __name__ == "__main__":
    main("evaluate")
