"""The `sed-study` program. Commands import their work when called, so that --help is quick."""

import os
import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from search_spaces import BUNDLED
from sedcore.errors import InputError
from sedcore.garbage import collect_rarely
from study.errors import StudyError

COMMANDS = ("run", "status", "report", "ui", "compare", "prepare", "mix", "evaluate", "predict")

Out = Annotated[Path, typer.Option(help="The folder of the ledger, MLflow and the reports.")]
DEFAULT_OUT = Path("results")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"sed-study {version('sed-study')}")
        raise typer.Exit


def _overview(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Find out which sound event detection setting is really better.

    \b
    Example:
      sed-study run gl_gamma
    """
    if context.invoked_subcommand is None:
        print(context.get_help())


def application() -> typer.Typer:
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    epilog = "\b\nBundled studies:\n" + "\n".join(f"  {name}" for name in BUNDLED)
    settings = {"help_option_names": ["-h", "--help"], "max_content_width": 100}
    app.callback(invoke_without_command=True, epilog=epilog, context_settings=settings)(_overview)
    for name in COMMANDS:
        app.command(name)(getattr(import_module(f"study.{name}"), name))
    return app


def main(*command: str) -> None:
    """`python -m study.NAME` passes its name as the `command`."""
    collect_rarely()
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    try:
        application()([*command, *sys.argv[1:]], prog_name="sed-study")
    except BrokenPipeError:  # the reader, such as head, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (InputError, StudyError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
