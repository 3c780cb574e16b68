"""The `report` command."""

from typing import Annotated

from typer import Argument, Option

from study.cli import DEFAULT_OUT, Out, main


def report(
    study: Annotated[str, Argument(help="The study's name, or its YAML file.")],
    out: Out = DEFAULT_OUT,
    rows: Annotated[
        list[str] | None,
        Option(metavar="A,B", help="Show only these settings, in this order. No p changes."),
    ] = None,
    percent: Annotated[
        bool, Option("--percent", help="Write scores as percentages, but in the CSV files.")
    ] = False,
    details: Annotated[
        bool, Option("--details", help="Also print every trial, class and validation score.")
    ] = False,
) -> None:
    """Write a study's report again from the ledger, and print it. The study may be running.

    \b
    Examples:
      sed-study report gl_gamma --details
      sed-study report gl_baselines --rows ps_weak_only,gl_0.999 --percent
    """
    from study.ledger.layout import study_name
    from study.ledger.store import Ledger
    from study.reporting.publish import republish
    from study.summary import show_summary
    from study.terminal import say

    [published] = republish(Ledger(out, say), [study_name(study)], rows or (), percent=percent)
    show_summary(published, details=details)


if __name__ == "__main__":
    main("report")
