"""One study's MLflow experiment: a run for each setting, with its seeds nested under it."""

import json
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Metric, Param

from sedcore.files import digest, file_digest
from study.ledger.record import RunRecord
from study.ledger.results import Results
from study.ledger.run import Run, sample_of

IDENTITY = "sed_study.identity"
CONTENT = "sed_study.content"
"""Digest of what a run was given, set last. A run without it was cut short."""


class Experiment:
    """Every method can be called again, after a crash too, and leaves each run there once."""

    def __init__(self, client: MlflowClient, name: str, artifacts: Path | None) -> None:
        self.client = client
        if (found := client.get_experiment_by_name(name)) is None:
            kind = {"mlflow.experimentKind": "custom_model_development"}
            location = (artifacts / digest(name)).as_uri() if artifacts else None
            self.id: str = client.create_experiment(name, location, kind)
        else:
            self.id = found.experiment_id
            if found.lifecycle_stage == "deleted":
                client.restore_experiment(self.id)
        self._known: dict[str, tuple[str, str | None]] = {}
        for run in self._runs():
            if identity := run.data.tags.get(IDENTITY):
                has_ended = run.info.status != "RUNNING"
                if not has_ended:
                    client.set_terminated(run.info.run_id, "KILLED")
                content = run.data.tags.get(CONTENT) if has_ended else None
                self._known[identity] = run.info.run_id, content

    def _runs(self) -> Iterator[Any]:
        token = None
        while True:
            page = self.client.search_runs([self.id], max_results=1000, page_token=token)
            yield from page
            if not (token := page.token):
                return

    def add_seed(self, run: Run) -> None:
        slot, record = run.slot, run.record
        if record is None:
            return
        identity, content = digest(slot.stage, slot.setting, record.key), digest(record.ended)
        if self._is_current(identity, content):
            return
        parent = self._parent_identity(run, record)
        if parent not in self._known:
            self._write_setting(run, record, {})
        tags = {
            "mlflow.parentRunId": self._known[parent][0],
            "stage": slot.stage,
            "setting": slot.setting,
            "status": record.status,
            "record": str(record.id),
            "code": record.code,
            "data_fingerprint": record.corpus or "",
            "host": record.host,
            "hardware": record.hardware,
            **{f"version.{package}": version for package, version in record.versions.items()},
            **({"teacher_fingerprint": record.teacher} if record.teacher else {}),
            **({"error": record.error[-4000:]} if record.error else {}),
        }
        ended = int(record.ended * 1000)
        seconds = sum(record.seconds.values())
        if identity in self._known:  # retrained, retried or cut short; values cannot be unlogged
            self.client.delete_run(self._known.pop(identity)[0])
        name = f"{slot.setting} seed {slot.seed}"
        run_id = self._open(identity, name, tags, ended - int(seconds * 1000))
        finals = {str(c): x for c, x in run.scores.items()} | {
            "seconds": seconds,
            "best_epoch": record.best_epoch or 0,
        }
        for metric, by_class in record.per_class.items():
            if metric.endswith("event_f1"):
                finals |= {f"{metric}/{_plain(label)}": x for label, x in by_class.items()}
        metrics = [Metric(name, value, ended, 0) for name, value in finals.items()]
        metrics += [
            Metric(f"curve/{name}", value, ended, int(point["epoch"]))
            for point in record.curve
            for name, value in point.items()
            if name != "epoch"
        ]
        params = [*_params(record), Param("seed", str(slot.seed))]
        status = "FINISHED" if record.status == "finished" else "FAILED"
        self._close(identity, run_id, content, metrics, params, status, ended)

    def add_summaries(self, results: Results, files: Sequence[Path]) -> None:
        for stage in ("teacher", "search", "confirm"):
            for runs in results.settings(stage).values():
                recorded = [(run, run.record) for run in runs if run.record]
                summary: dict[str, float] = {}
                for metric in {name for run in runs for name in run.scores}:
                    sample = sample_of(runs, metric)
                    low, high = sample.interval or (None, None)
                    values = {"mean": sample.mean, "sd": sample.sd, "ci_low": low, "ci_high": high}
                    summary |= {f"{metric}_{k}": x for k, x in values.items() if x is not None}
                    summary["seeds"] = sample.n
                if recorded:
                    self._write_setting(*recorded[0], summary)

        content = digest([file_digest(file) for file in files])
        identity = digest("report", results.manifest.preset)
        if not self._is_current(identity, content):
            tags = {"preset": results.manifest.preset}
            run_id = self._open(identity, "report", tags)
            for file in files:
                self.client.log_artifact(run_id, str(file))
            self._close(identity, run_id, content)

    def _write_setting(self, run: Run, record: RunRecord, summary: Mapping[str, float]) -> None:
        identity, content = self._parent_identity(run, record), digest(summary)
        if not self._is_current(identity, content):
            slot, now = run.slot, int(time.time() * 1000)
            name = f"{slot.setting} (search)" if slot.stage == "search" else slot.setting
            tags = {
                "stage": slot.stage,
                "setting": slot.setting,
                "data_fingerprint": record.corpus or "",
            }
            metrics = [Metric(metric, value, now, 0) for metric, value in summary.items()]
            self._close(
                identity, self._open(identity, name, tags), content, metrics, _params(record)
            )

    @staticmethod
    def _parent_identity(run: Run, record: RunRecord) -> str:
        setting = record.method, record.config, record.corpus, record.teacher
        return digest(run.slot.stage, run.slot.setting, setting)

    def _is_current(self, identity: str, content: str) -> bool:
        return identity in self._known and self._known[identity][1] == content

    def _open(
        self, identity: str, name: str, tags: dict[str, str], start: int | None = None
    ) -> str:
        if identity not in self._known:
            run = self.client.create_run(self.id, start, tags | {IDENTITY: identity}, name)
            self._known[identity] = run.info.run_id, None
        return self._known[identity][0]

    def _close(
        self,
        identity: str,
        run_id: str,
        content: str,
        metrics: Sequence[Metric] = (),
        params: Sequence[Param] = (),
        status: str = "FINISHED",
        end: int | None = None,
    ) -> None:
        self.client.log_batch(run_id, metrics, params)
        self.client.set_terminated(run_id, status, end)
        self.client.set_tag(run_id, CONTENT, content)
        self._known[identity] = run_id, content


def _params(record: RunRecord) -> list[Param]:
    values = record.fields
    # A tuple and the list that it is read back as must give the same text.
    texts = {name: x if isinstance(x, str) else json.dumps(x) for name, x in values.items()}
    return [Param(name, text) for name, text in (texts | {"method": record.method}).items()]


def _plain(label: str) -> str:
    """MLflow refuses most punctuation in a metric's name."""
    plain = re.sub(r"[^\w -]", "_", label)[:200]
    return plain if plain == label else f"{plain}_{digest(label)[:4]}"
