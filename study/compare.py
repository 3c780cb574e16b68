"""The `compare` command."""

import json
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from sedcore.errors import InputError
from study.cli import main


def compare(
    table: Annotated[Path, Argument(help="Columns setting, seed, score; or setting, mean, sd, n.")],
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
    score: Annotated[str | None, Option(help="The column of the scores.")] = None,
    alpha: Annotated[float, Option(min=0.0001, max=0.5, help="The family's error rate.")] = 0.05,
    lower_is_better: Annotated[bool, Option("--lower-is-better", help="For error rates.")] = False,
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
    from study.reporting.comparison_tables import comparison_tables
    from study.reporting.formats import DOCUMENTS, csv_text
    from study.reporting.score_tables import sample_table
    from study.statistics.results_file import compare_samples, parse_pair, read_samples
    from study.terminal import print_tables

    if output not in (None, "csv", *DOCUMENTS):
        raise InputError(f"--format must be one of {', '.join(DOCUMENTS)}, csv; got '{output}'.")
    samples, metric = read_samples(table, score)
    pairs = [parse_pair(text, list(samples)) for text in pair or []]
    family, protocol = compare_samples(
        samples, metric, control, pairs, test=test, alpha=alpha, lower_is_better=lower_is_better
    )
    rows = [comparison.as_row() for comparison in family]
    tables = [
        sample_table(samples, metric),
        *comparison_tables(family, protocol, f"Data: {table.name}."),
    ]
    if as_json:
        print(json.dumps(rows, indent=2))
    elif output:
        print(csv_text(rows) if output == "csv" else DOCUMENTS[output](table.stem, tables), end="")
    else:
        print_tables(tables)


if __name__ == "__main__":
    main("compare")
