"""The `run` command."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

from study.cli import DEFAULT_OUT, Out, main


def run(
    study: Annotated[str, Argument(help="A bundled study's name, or a YAML file.")],
    data: Annotated[
        Path | None, Option(help="A corpus's folder or YAML file. Default: the embedded corpus.")
    ] = None,
    preset: Annotated[
        Literal["quick", "paper"] | None, Option(help="Default: quick, but paper with --data.")
    ] = None,
    out: Out = DEFAULT_OUT,
    seeds: Annotated[int | None, Option(help="Seeds for each setting.")] = None,
    trials: Annotated[int | None, Option(help="Trials of the search.")] = None,
    sequential: Annotated[
        int | None, Option(help="Add seeds this many at a time, until the verdicts are in.")
    ] = None,
    assignments: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Change a config field or a study key."),
    ] = None,
    stale: Annotated[
        Literal["retrain", "accept"] | None,
        Option(help="What to do with runs that older training code made."),
    ] = None,
    cluster: Annotated[
        Path | None, Option(help="Run on the cluster that `ray up` started from this file.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show the plan and estimate its time; train nothing.")
    ] = False,
    summary: Annotated[bool, Option(hidden=True)] = True,  # --cluster prints it at home instead
) -> None:
    """Run a study and print its tables. Runs that are already done are reused.

    \b
    Examples:
      sed-study run gl_gamma
      sed-study run my_study.yaml --data my_corpus --preset quick --set epochs=50
    """
    from study.terminal import TerminalWatcher, say

    try:
        from search_spaces.configs import Given
        from search_spaces.source import default_preset, parse_assignment, study_path

        study_path(study)  # a typo need not wait for torch to load
        changes = dict(map(parse_assignment, assignments or []))
        shortcuts = {"seeds": seeds, "search.trials": trials, "sequential": sequential}
        for key, value in shortcuts.items():
            if value is not None:
                changes[key] = Given(value, f"--{key.rpartition('.')[2]} {value}")

        from search_spaces.loader import load_study
        from study.execution.runner import Runner
        from study.summary import show_summary

        loaded = load_study(study, preset or default_preset(data), changes)
        runner = Runner(loaded, data, out, TerminalWatcher(), stale)
        if cluster:
            from study.execution.remote import run_remotely

            published = run_remotely(runner, cluster, dry_run=dry_run)
        elif dry_run:
            runner.dry_run()
            return
        else:
            published = runner.run()
    except KeyboardInterrupt:
        say("\nStopped. Finished runs are kept: run the same command again to go on.")
        raise Exit(130) from None
    if published and summary:
        show_summary(published)


if __name__ == "__main__":
    main("run")
