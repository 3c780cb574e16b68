"""The model that a study offers: the best seed of the best setting, both by validation."""

from typing import NamedTuple

from sedcore.model_header import with_decoders
from sedcore.scoring.metrics import METRICS
from study.ledger.results import Results
from study.ledger.run import Run
from study.reporting.folder import ReportFolder
from study.reporting.view import View
from study.reporting.wording import metric_title

BEST_MODEL = "best_model.safetensors"


class Offer(NamedTuple):
    content: bytes | None = None
    """Of BEST_MODEL."""
    source: str = ""
    """The digest of the ledger's model that it is a copy of."""
    run: str = ""
    """Which run that is, in words. Empty if the best run's model cannot be offered."""
    warning: str = ""


def offer_of(results: Results, folder: ReportFolder, view: View) -> Offer:
    run, ledger = results.best, results.ledger
    if not (run and run.record and run.record.model):
        return Offer()
    column, digest = results.column.on_validation, run.record.model
    stored = ledger.model_path(run.record.id).relative_to(ledger.out).as_posix()
    words = (
        f"seed {run.slot.seed} of {view.quoted(run.slot.setting)}, with a {metric_title(column)} of "
        f"{view.score(run.score(column))}: the best seed of the setting with the best mean on "
        f"validation, stored as {stored}"
    )
    if model := ledger.product(run.record):
        return Offer(_ready_to_predict(model, run, column.metric), digest, words)

    damage = f"{stored}, the best run's model, is damaged or gone."
    is_ours, earlier = folder.is_ours(BEST_MODEL), folder.inventory.model
    if (is_ours and earlier == digest) or folder.holds(BEST_MODEL, digest):
        kept = f"{damage} {BEST_MODEL} is a good copy of it, and is kept."
        return Offer((folder.path / BEST_MODEL).read_bytes(), digest, words, kept)
    damage += " Run the study again to train it anew."
    if not is_ours:
        return Offer(warning=damage)
    kept = f"{damage} Until then {BEST_MODEL} is still an earlier report's model."
    return Offer((folder.path / BEST_MODEL).read_bytes(), earlier, warning=kept)


def _ready_to_predict(model: bytes, run: Run, metric: str) -> bytes:
    """With the decoders that scored it. A run of format 1 has only the one in its file."""
    if not (evaluation := run.evaluations.get("validation")):
        return model
    decoding = METRICS[metric].decoding if metric in METRICS else None
    return with_decoders(model, evaluation.decoders, decoding or "tuned")
