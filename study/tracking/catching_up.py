"""Before `ui` shows a results folder, MLflow gets whatever it lacks of it."""

from sedcore.errors import InputError
from study.errors import StudyError
from study.ledger.results import Results
from study.ledger.store import Ledger
from study.terminal import say
from study.tracking.experiment import Experiment
from study.tracking.mirror import Mirror
from study.tracking.store import connect, users_uri
from study.tracking.view import opening_view


def up_to_date_experiments(ledger: Ledger) -> dict[str, Experiment]:
    """By study. One that is running fills its experiment itself."""
    try:
        client = connect(ledger.out, say)
        experiments = {name: Experiment(client, ledger.out, name) for name in ledger.studies()}
    except Exception as error:  # whatever the user's server or database driver raises
        raise StudyError(f"Cannot read MLflow's store: {error}") from None
    for study, experiment in experiments.items():
        try:
            if not experiment.has_view:
                experiment.describe(opening_view(ledger.manifest(study)))
            if not ledger.is_running(study) and _is_behind(ledger, study, experiment):
                _copy(ledger, study)
        except InputError as error:  # one damaged study does not hide the others
            say(str(error))
    return experiments


def _is_behind(ledger: Ledger, study: str, experiment: Experiment) -> bool:
    if users_uri():
        return not experiment.client.search_runs([experiment.id], "run_name = 'report'")
    return not Mirror(ledger, study).is_complete(Results.load(ledger, study))


def _copy(ledger: Ledger, study: str) -> None:
    from study.reporting.publish import republish

    say(f"Copying {study} to MLflow.")
    [published] = republish(ledger, [study])
    if published.tracking_error:
        raise StudyError(f"MLflow could not be written ({published.tracking_error}).")
