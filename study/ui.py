"""The `ui` command."""

import signal
from contextlib import suppress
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
    from study.tracking.server import runs_link, serving
    from study.tracking.store import connect, users_uri

    ledger = Ledger(out, say)
    if not (studies := ledger.studies()):
        raise InputError(f"{out} holds no study. Run one first, or check --out.")
    try:
        client = connect(out)
        if absent := [name for name in studies if not client.get_experiment_by_name(name)]:
            from study.reporting.publish import republish

            with suppress(StudyError):  # a study is running, and is filling MLflow itself
                republish(ledger, absent)
        experiments = [found for name in studies if (found := client.get_experiment_by_name(name))]
    except Exception as error:  # whatever the user's server or database driver raises
        raise StudyError(f"Cannot read MLflow's store: {error}") from None

    def print_links(server: str) -> None:
        for experiment in experiments:
            print(f"{experiment.name}: {runs_link(server, experiment.experiment_id)}", flush=True)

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
