"""The `ui` command."""

import signal
from typing import Annotated

from typer import Option

from sedcore.errors import InputError
from study.cli import DEFAULT_OUT, Out, main
from study.errors import StudyError


def ui(
    out: Out = DEFAULT_OUT,
    port: Annotated[
        int | None, Option(min=1, max=65535, help="Default: 5000, or any that is free.")
    ] = None,
) -> None:
    """Start the MLflow UI on this machine, and print the link to each study's runs.

    \b
    Example:
      sed-study ui --out results
    """
    from study.ledger.store import Ledger
    from study.terminal import say
    from study.tracking.catching_up import up_to_date_experiments
    from study.tracking.server import serving
    from study.tracking.store import users_uri

    ledger = Ledger(out, say)
    if not ledger.studies():
        raise InputError(f"{out} holds no study. Run one first, or check --out.")
    experiments = up_to_date_experiments(ledger)

    def print_links(server: str) -> None:
        for study, experiment in experiments.items():
            print(f"{study}: {experiment.link(server)}", flush=True)

    if (server := users_uri() or "").startswith("http"):
        print_links(server)
        return
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the server ends too
    with serving(out, port) as (address, process):
        print_links(address)
        say("Press Ctrl-C to stop.")
        process.wait()
    raise StudyError("MLflow's server stopped.")


if __name__ == "__main__":
    main("ui")
