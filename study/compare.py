"""The `compare` command."""

import json
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from sedcore.errors import InputError
from study.cli import main


def compare(
    files: Annotated[
        list[Path],
        Argument(
            metavar="FILE...",
            help="A row for each run, a wide sheet, or each setting's mean, sd and n.",
        ),
    ],
    control: Annotated[
        str | None, Option(help="Test each setting against this one. Default: every pair.")
    ] = None,
    pair: Annotated[
        list[str] | None, Option(metavar="A:B", help="Test this pair. May be repeated.")
    ] = None,
    test: Annotated[
        Literal["paired", "welch", "student"] | None,
        Option(help="Default: paired where the seeds are shared, else welch."),
    ] = None,
    margin: Annotated[
        float | None, Option(help="Settings shown to differ by less than this are equivalent.")
    ] = None,
    setting: Annotated[
        list[str] | None,
        Option(help="The column of the settings, or `file` for the file's name. May be repeated."),
    ] = None,
    seed: Annotated[str | None, Option(help="The column of the seeds.")] = None,
    score: Annotated[str | None, Option(help="The column of the scores.")] = None,
    alpha: Annotated[float, Option(min=0.0001, max=0.5, help="The family's error rate.")] = 0.05,
    lower_is_better: Annotated[
        bool | None,
        Option(
            "--lower-is-better/--higher-is-better",
            help="Default: lower for a column named as a loss or an error, else higher.",
        ),
    ] = None,
    output: Annotated[
        str | None, Option("--format", metavar="md|tex|csv", help="Print in this format.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the comparisons as JSON.")] = False,
) -> None:
    """Print a significance table for anyone's results.

    \b
    Example:
      sed-study compare scores.csv --control baseline
    """
    from study.reporting.comparing import compared_document
    from study.reporting.formats import DOCUMENTS, csv_text
    from study.statistics.outside import compare_results
    from study.terminal import print_document

    if output not in (None, "csv", *DOCUMENTS):
        raise InputError(f"--format must be one of {', '.join(DOCUMENTS)}, csv; got '{output}'.")
    compared = compare_results(
        files,
        control=control,
        pairs=pair or (),
        test=test,
        alpha=alpha,
        margin=margin,
        lower_is_better=lower_is_better,
        setting=setting,
        seed=seed,
        score=score,
    )
    rows = [comparison.as_row() for comparison in compared.comparisons]
    document = compared_document(compared, files, control)
    if as_json:
        print(json.dumps(rows, indent=2))
    elif output:
        print(
            csv_text(rows) if output == "csv" else DOCUMENTS[output](document),
            end="",
        )
    else:
        print_document(document)


if __name__ == "__main__":
    main("compare")
