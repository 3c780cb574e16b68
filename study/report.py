"""The `report` command."""

from typing import Annotated

from typer import Argument, Option

from study.cli import DEFAULT_OUT, Out, main


def report(
    study: Annotated[str, Argument(help="The study's name, or its YAML file.")],
    out: Out = DEFAULT_OUT,
    details: Annotated[
        bool, Option("--details", help="Also print the validation and per-class tables.")
    ] = False,
) -> None:
    """Write a study's tables and plots again from the ledger, and print the tables.

    \b
    Example:
      sed-study report gl_gamma --details
    """
    from study.ledger.layout import study_name
    from study.ledger.store import Ledger
    from study.reporting.publish import republish
    from study.summary import show_summary
    from study.terminal import say

    [published] = republish(Ledger(out, say), [study_name(study)])
    show_summary(published, details=details)


if __name__ == "__main__":
    main("report")
