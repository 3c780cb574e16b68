"""A subclass of sedcore's `Trainer` as a method."""

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

from sedcore.assessing import Assessment, assess
from sedcore.data.corpus import Corpus
from sedcore.files import as_json
from sedcore.hardware import describe
from sedcore.mappings import field_types, flat
from sedcore.model_file import deserialise, serialise
from sedcore.model_header import with_decoders
from sedcore.scoring.metrics import STANDARD_METRICS
from sedcore.training.methods import trainer_class
from sedcore.training.trainer import DivergedError, Trainer
from trainables.jobs import REPORT_SECONDS, Reports, Scoring, Training
from trainables.messages import Outcome, Report, Status
from trainables.methods.method import Fields, Method, Reads, users_code
from trainables.worker import ready_device

FOR_SCORING = {"extra_metrics"}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class TrainerMethod(Method):
    @property
    def trainer(self) -> type[Trainer[Any]]:
        return trainer_class(self.name)

    @property
    def code(self) -> str:
        behaviour = self.trainer.behaviour
        return users_code(self.files, behaviour) if self.files else f"v{behaviour}"

    @property
    def field_types(self) -> Mapping[str, Any]:
        config_type: Any = self.trainer.config_type
        return field_types(config_type)

    def fields(self, config: Any) -> Fields:
        values: Fields = as_json(flat(asdict(config)))
        return values

    @property
    def defaults(self) -> Fields:
        return self.fields(self.trainer.config_type())

    def key_fields(self, config: Any) -> Fields:
        """A field at its default is left out, so that adding one changes no key."""
        unread, defaults = self.trainer.unread_fields(config), self.defaults
        if self.trainer.encoder_of(config):  # its content counts, and not where it lies
            unread = unread | {"encoder"}
        return {
            name: value
            for name, value in self.fields(config).items()
            if name not in unread and (name, value) not in defaults.items()
        }

    def ignored_fields(self, config: Any) -> set[str]:
        return self.trainer.unread_fields(config) - FOR_SCORING

    def reads(self, config: Any) -> Reads:
        return Reads(
            features=config.features,
            encoder=self.trainer.encoder_of(config),
            ensemble=self.trainer.needs_ensemble,
            head_start=self.trainer.head_start_inputs(config),
        )

    def metrics(self, config: Any) -> tuple[str, ...]:
        return (*STANDARD_METRICS, *config.extra_metrics)

    def check(self, config: Any, corpus: Corpus) -> None:
        self.trainer.check(config, corpus)

    def train(self, job: Training) -> Reports:
        assert job.corpus is not None
        yield Report()
        device = ready_device(job.threads)
        trainer = self.trainer(job.config, job.corpus, job.seed, device, job.ensemble)
        try:
            if job.checkpoint:
                trainer.restore(job.checkpoint)
            elif job.head_start:
                trainer.load_head_start(job.head_start)
            elif self.reads(job.config).head_start is not None:
                yield Report(head_start=trainer.train_head_start())
            yield from _epochs(trainer, job)
        except DivergedError as error:
            yield Report(progress=1.0, outcome=_outcome(trainer, "diverged", error=str(error)))
            return
        yield _last_report(trainer, job)

    def score(self, job: Scoring) -> Outcome:
        assert job.corpus is not None
        trainer_class(self.name)  # importing a user's trainer makes its network loadable
        detector = deserialise(job.product, ready_device(job.threads))
        found = assess(detector, job.corpus, job.splits, job.metrics, job.decoders)
        return Outcome(status="finished", scores=found.scores, decoders=found.decoders)


def _epochs(trainer: Trainer[Any], job: Training) -> Reports:
    last_epoch = job.until or trainer.config.epochs
    told, reported, saved = 0, time.monotonic(), time.monotonic()
    while trainer.epoch < last_epoch:
        trainer.advance()
        must_save = time.monotonic() - saved >= job.checkpoint_seconds
        is_due = must_save or time.monotonic() - reported >= REPORT_SECONDS
        if is_due and trainer.epoch < last_epoch:
            report = Report(progress=trainer.epoch / last_epoch, curve=trainer.curve[told:])
            if must_save:
                report.checkpoint, saved = trainer.checkpoint(), time.monotonic()
            yield report
            told, reported = len(trainer.curve), time.monotonic()


def _last_report(trainer: Trainer[Any], job: Training) -> Report:
    checkpoint = None if trainer.finished else trainer.checkpoint()
    detector, start = trainer.kept_detector(), time.perf_counter()
    model, found = serialise(detector), Assessment({}, {})
    # A training is dear. If scoring fails, a job of its own tries again, and says why it fails.
    with suppress(Exception):
        found = assess(detector, trainer.corpus, job.splits, job.metrics)
        model = with_decoders(model, found.decoders, job.decoding)
    trainer.seconds["scoring"] += time.perf_counter() - start
    status: Status = "finished" if trainer.finished else "stopped"
    outcome = _outcome(trainer, status, model=model, scores=found.scores, decoders=found.decoders)
    return Report(progress=1.0, checkpoint=checkpoint, outcome=outcome)


def _outcome(trainer: Trainer[Any], status: Status, **results: Any) -> Outcome:
    return Outcome(
        status=status,
        curve=trainer.curve,
        best_epoch=trainer.best.epoch if trainer.best else None,
        seconds=trainer.seconds,
        hardware=describe(trainer.device),
        **results,
    )
