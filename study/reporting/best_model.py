"""The model that a study offers: the best seed of the best setting, both by validation."""

from typing import NamedTuple

from sedcore.model_header import read_header, with_decoders
from sedcore.scoring.metrics import METRICS
from study.ledger.results import Results
from study.ledger.run import Run
from study.reporting.folder import ReportFolder
from study.reporting.view import View
from study.reporting.wording import metric_title

BEST_MODEL = "best_model.safetensors"


class Offer(NamedTuple):
    words: str = ""
    """What is offered, and why."""
    content: bytes | None = None
    """Of BEST_MODEL."""
    source: str = ""
    """The digest of the ledger's model that it is a copy of."""
    warning: str = ""

    @property
    def has_model(self) -> bool:
        """An earlier report's model may be kept without being offered."""
        return bool(self.words and self.content)

    @property
    def network_module(self) -> str:
        """What `predict` has to import: nothing, unless the network is the user's own class."""
        architecture: str = read_header(self.content)["architecture"] if self.content else ""
        return architecture.rpartition(":")[0]


def offer_of(results: Results, folder: ReportFolder, view: View) -> Offer:
    run, ledger, column = results.best, results.ledger, results.column.on_validation
    if not (run and run.record):
        return Offer()
    which = (
        f"seed {run.slot.seed} of {view.quoted(run.slot.setting)} ({metric_title(column)} "
        f"{view.score(run.score(column))}), the best seed of the best setting on validation"
    )
    if not (digest := run.record.model):
        files = ledger.program_folder(run.record.id)
        where = f" Its files are in {files.relative_to(ledger.out).as_posix()}." * files.exists()
        return Offer(f"The run to use is {which}.{where}")

    stored = ledger.model_path(run.record.id).relative_to(ledger.out).as_posix()
    words = f"{BEST_MODEL} is {which}, copied from {stored}."
    if model := ledger.product(run.record):
        return Offer(words, _ready_to_predict(model, run, column.metric), digest)

    damage = f"The best run's model, {stored}, is damaged or gone. Run the study to train it again."
    is_ours, earlier = folder.is_ours(BEST_MODEL), folder.inventory.model
    if (is_ours and earlier == digest) or folder.holds(BEST_MODEL, digest):
        kept = f"{damage} {BEST_MODEL} is a good copy of it, and is kept."
        return Offer(words, (folder.path / BEST_MODEL).read_bytes(), digest, kept)
    if is_ours:
        kept = f"{damage} Until then, {BEST_MODEL} is an earlier report's model."
        return Offer("", (folder.path / BEST_MODEL).read_bytes(), earlier, kept)
    return Offer(warning=damage)


def _ready_to_predict(model: bytes, run: Run, metric: str) -> bytes:
    """With the decoders that scored it. A run of format 1 has only the one in its file."""
    if not (evaluation := run.evaluations.get("validation")):
        return model
    decoding = METRICS[metric].decoding if metric in METRICS else None
    return with_decoders(model, evaluation.decoders, decoding or "tuned")
