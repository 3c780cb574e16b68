"""From a planned run to a job that a worker can do with no folder in common."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

from sedcore.scoring.metrics import METRICS
from study.errors import StudyError
from study.ledger.layout import Kind
from study.ledger.run import splits_to_score
from study.ledger.store import Ledger
from study.planning.data import StudyData
from study.planning.lookup import PlannedRun
from study.planning.plan import Plan
from trainables.jobs import Job, Scoring, Training

if TYPE_CHECKING:
    from sedcore.data.corpus import Corpus
    from sedcore.data.embeddings import Encoder
    from sedcore.data.features import FeatureSettings
    from sedcore.encoders import Source

Share = Callable[[object, Callable[[], object]], Any]
"""Makes a value available to all workers, once for each name, and returns what stands for it."""


@dataclass(frozen=True)
class Dispatcher:
    ledger: Ledger
    data: StudyData | None
    checkpoint_seconds: float
    embed: Callable[["Corpus", "Source"], "Corpus"]
    share: Share = lambda name, load: load()
    send: Callable[[object], Any] = lambda value: value
    """Like `share`, for what one job alone needs."""
    _embedded: dict[object, "Corpus"] = field(default_factory=dict)

    def corpus(self, features: "FeatureSettings | None", encoder: "str | Encoder | None") -> Any:
        if self.data is None:
            return None
        corpus, name = self.data.view(features), (features, encoder)
        if encoder and name not in self._embedded:
            self._embedded[name] = self.embed(corpus, self.data.encoder(encoder))
        return self.share(name, lambda: self._embedded.get(name, corpus))

    def job(self, planned: PlannedRun, plan: Plan, threads: int) -> Job:
        setting, reads = planned.setting, planned.setting.reads
        common: dict[str, Any] = {
            "method": self.share(setting.method, lambda: setting.method),
            "corpus": self.corpus(reads.features, reads.encoder),
            "threads": threads,
        }
        if planned.work == "score":
            return self._scoring(planned, common)
        key = plan.ensemble.predictions if plan.ensemble and reads.ensemble else None
        checkpoint = self._state("checkpoints", planned.slot.record)
        checkpoint = checkpoint or self._state("checkpoints", planned.goes_on_from)
        metric = METRICS.get(planned.metric)
        return Training(
            **common,
            splits=splits_to_score(plan.manifest.scoring, is_whole=planned.until is None),
            metrics=planned.metrics,
            config=setting.config,
            seed=planned.slot.seed,
            until=planned.until,
            decoding=(metric and metric.decoding) or "tuned",
            ensemble=self.share(key, partial(self._predictions, key)) if key else None,
            head_start=None if checkpoint else self._state("head_starts", planned.head_start),
            checkpoint=checkpoint,
            checkpoint_seconds=self.checkpoint_seconds,
            folder=self.ledger.program_folder(planned.slot.record).absolute(),
            data=self.data.source if self.data else None,
        )

    def _scoring(self, planned: PlannedRun, common: dict[str, Any]) -> Scoring:
        run = planned.run
        assert run.record is not None
        if (product := self.ledger.product(run.record)) is None:
            raise self._vanished(self.ledger.product_path(run.record))
        had = [run.evaluations[s].asked if s in run.evaluations else [] for s in run.unscored]
        fitted = run.evaluations.get("validation")
        return Scoring(
            **common,
            splits=run.unscored,
            metrics=tuple(m for m in planned.metrics if not all(m in asked for asked in had)),
            product=self.send(product),
            decoders=fitted.decoders if fitted else None,
        )

    def _state(self, kind: Kind, key: object) -> Any:
        files = self.ledger.piece(kind, key) if key else None
        return self.send(files["state"]) if files else None

    def _predictions(self, key: str) -> object:
        from study.execution.ensemble import predictions_in

        if (files := self.ledger.piece("ensembles", key)) is None:
            raise self._vanished(self.ledger.piece_path("ensembles", key))
        return predictions_in(files)

    @staticmethod
    def _vanished(path: object) -> StudyError:
        return StudyError(f"{path} changed while the study ran. Run it again to make that anew.")
