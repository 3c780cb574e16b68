"""Writes what a worker sends back into the ledger."""

import time
from collections.abc import Iterable, Mapping
from typing import Any

from sedcore.files import content_digest
from sedcore.scoring.metrics import Scores
from study.ledger.evaluation import evaluation_key
from study.ledger.record import RunRecord
from study.ledger.store import Ledger
from study.planning.data import StudyData
from study.planning.inputs import key_without_test_labels
from study.planning.lookup import PlannedRun
from trainables.messages import Outcome, Report
from trainables.methods.program import LOG


def record_training(
    ledger: Ledger, data: StudyData | None, planned: PlannedRun, outcome: Outcome, report: Report
) -> None:
    slot, setting = planned.slot, planned.setting
    record = RunRecord(
        key=slot.record.key,
        code=slot.record.code,
        method=setting.method.name,
        config=setting.method.fields(setting.config),
        inputs=planned.inputs,
        seed=slot.seed,
        corpus=data.corpus.fingerprint if data else None,
        teacher=planned.inputs.get("ensemble"),
        status=outcome.status,
        error=outcome.error,
        metrics=outcome.own_scores,
        curve=outcome.curve,
        best_epoch=outcome.best_epoch,
        model=content_digest(outcome.model) if outcome.model else None,
        outputs=content_digest(outcome.outputs) if outcome.outputs else None,
        seconds=outcome.seconds,
        ended=time.time(),
        host=report.host,
        hardware=outcome.hardware,
        versions=report.versions,
    )
    if data and record.product:
        keys = {split: evaluation_key(record.product, key) for split, key in data.scoring.items()}
        record_scores(ledger, keys, planned.metrics, outcome.scores, outcome.decoders)
    if outcome.log and not (log := ledger.program_folder(record.id) / LOG).exists():
        ledger.write(log, outcome.log)  # it ran on a node that shares no folder with this one
    ledger.add(record, outcome.model or outcome.outputs)
    if record.outputs and not record.metrics:
        ledger.add_alias(key_without_test_labels(planned.inputs), record.id)
    if record.is_final and planned.goes_on_from:
        ledger.drop_checkpoint(planned.goes_on_from)
    if record.status in ("finished", "diverged"):
        ledger.drop_checkpoint(record.id)


def record_scores(
    ledger: Ledger,
    keys: Mapping[str, str],
    asked: Iterable[str],
    by_split: Mapping[str, Scores],
    decoders: dict[str, Any],
) -> None:
    for split, scores in by_split.items():
        ledger.add_evaluation(keys[split], asked, scores, decoders)
