"""The `status` command."""

import time
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from study.cli import DEFAULT_OUT, Out, main

if TYPE_CHECKING:
    from study.ledger.states import RunState, States

MOST_QUIET_ROWS = 60
QUIET = ("finished", "stopped", "waiting", "missing")


def status(
    study: Annotated[str, Argument(help="The study's name, or its YAML file.")],
    out: Out = DEFAULT_OUT,
    every_run: Annotated[
        bool, Option("--all", help="In a large study, also list finished and waiting runs.")
    ] = False,
) -> None:
    """Show each run's state, epoch and latest validation score, while a study runs or after.

    \b
    Example:
      sed-study status gl_gamma
    """
    from sedcore.errors import counted
    from study.ledger.layout import Layout, study_name
    from study.ledger.states import States
    from study.terminal import print_rows

    layout, name, now = Layout(out), study_name(study), time.time()
    is_running, live = layout.is_running(name), layout.study_path(name, States.FILE)
    if is_running and not live.exists():
        print(f"{name} is running, and has not begun to train.")
        return
    states = States.from_json(live.read_text()) if is_running else _at_rest(out, name)
    rows = [_row(run, now) for run in states.runs]
    tally = [f"{number:,} {state}" for state, number in Counter(row[3] for row in rows).items()]
    if states.unplanned:
        tally.append(f"up to {counted(states.unplanned, 'run')} more to come")
    print(f"{name} is {'running' if is_running else 'not running'}: {', '.join(tally)}.")
    if not every_run and len(rows) > MOST_QUIET_ROWS:
        rows = [row for row in rows if row[3] not in QUIET]
    if rows:
        print_rows(
            ("stage", "setting", "seed", "state", "epoch", "score", "metric", "node", ""), rows
        )


def _at_rest(out: Path, name: str) -> "States":
    from study.ledger.results import Results
    from study.ledger.states import RunState, States
    from study.ledger.store import Ledger

    results = Results.load(Ledger(out), name)
    manifest = results.manifest
    runs = [RunState.of(run, manifest.metric_of(run.slot.stage)) for run in results.runs]
    return States(runs, manifest.unplanned)


def _row(run: "RunState", now: float) -> tuple[str, ...]:
    from study.reporting.wording import duration

    silence = run.silence(now)
    note = f"no sign of life for {duration(silence)}. {run.note}" if silence else run.note
    return (
        *(run.stage, run.setting, str(run.seed), "silent" if silence else run.state),
        "" if run.epoch is None else f"{run.epoch}/{run.epochs}",
        *(("", "") if run.score is None else (f"{run.score:.3f}", run.column)),
        run.host.partition(" ")[0],
        "".join(filter(str.isprintable, note))[:120].strip(),
    )


if __name__ == "__main__":
    main("status")
