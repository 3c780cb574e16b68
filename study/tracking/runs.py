"""Brings an experiment's runs in line with the entries. Any step can be cut short and redone."""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from mlflow.entities import Metric, Param, RunTag

from study.tracking.artifacts import local_folder, place, restore
from study.tracking.entry import (
    COLOUR,
    CONTENT,
    FILES,
    IDENTITY,
    ORIGIN,
    OUTDATED,
    PARENT,
    REPORT,
    Batch,
    Entry,
    Held,
)
from study.tracking.experiment import DESCRIPTION, OUR_DESCRIPTION, Experiment, described
from study.tracking.names import field_name

NAME, GREY = "mlflow.runName", "#b0b0b0"
REPORTS = "tags.preset LIKE '%'"
REPLACED = "sed_study.replaced"
OUR_TAGS = (
    *("part", "stage", "setting", "status", "record", "code", "host", "hardware", "error"),
    *("data", "preset", "data_fingerprint", "teacher_fingerprint"),
)
OUR_PREFIXES = ("mlflow.", "sed_study.", "version.")
SHELF = Entry(
    identity=OUTDATED,
    origin=OUTDATED,
    name=OUTDATED,
    tags={"part": OUTDATED, COLOUR: GREY},
    description="The runs under this one are not among the study's results.",
    start=0,
)


class Runs:
    def __init__(self, experiment: Experiment, *, report_only: bool = False) -> None:
        self._client, self._experiment = experiment.client, experiment.id
        self._held: dict[str, Held] = {}
        self._doubles: list[Held] = []
        found = list(self._search(REPORTS if report_only else ""))
        for run in found:
            if run.status == "RUNNING":
                self._tag(run, {CONTENT: ""})
                self._end(run, "KILLED")
        for run in sorted(found, key=lambda run: (not run.is_whole, run.is_outdated)):
            is_double = run.identity in self._held
            # Restoring an experiment revives all its deleted runs.
            if REPLACED in run.tags or (is_double and not run.is_whole):
                self._client.delete_run(run.id)
            elif is_double:
                self._doubles.append(run)
            else:
                self._held[run.identity] = run
        # To ask a server about every run's files would be slow, so the report stands for all.
        report = self._held.get(REPORT)
        self._server_lost_files = False
        if report and not local_folder(report.artifact_uri):
            self._server_lost_files = not self._listed(report).issuperset(report.file_names)

    def write(self, batch: Batch) -> None:
        for entry in batch.entries:
            self._put(entry)
        if batch.is_whole:
            current = {REPORT, *(entry.identity for entry in batch.entries)}
            others = (run for name, run in self._held.items() if name not in current)
            for run in [*self._doubles, *others]:
                if not run.is_outdated:
                    self._mark_outdated(run)

    def end_trainings(self) -> None:
        for run in self._held.values():
            if run.status == "RUNNING":
                self._end(run, "KILLED")

    def _search(self, query: str) -> Iterator[Held]:
        """The latest first."""
        token = None
        while True:
            page = self._client.search_runs(
                [self._experiment], query, max_results=1000, page_token=token
            )
            for run in page:
                if IDENTITY in run.data.tags:
                    info, data = run.info, run.data
                    facts = info.run_id, info.status, info.start_time, info.artifact_uri
                    yield Held(*facts, data.tags, data.params, data.metrics)
            if not (token := page.token):
                return

    def _put(self, entry: Entry) -> None:
        run, parent = self._held.get(entry.identity), self._held.get(entry.parent or "")
        if run and entry.status != "RUNNING" and run.shows(entry, parent):
            self._restore_files(run, entry.files)
            return
        tags = entry.tags | {IDENTITY: entry.identity, ORIGIN: entry.origin, NAME: entry.name}
        tags |= {PARENT: parent.id} if parent else {}
        tags |= {FILES: json.dumps([file.name for file in entry.files])} if entry.files else {}
        if run is None or not _can_become(run, entry):
            run = self._create(entry, tags, run)
        elif parent is None and PARENT in run.tags:  # it was outdated
            self._client.delete_tag(run.id, PARENT)
            del run.tags[PARENT]
        if parent and run.is_whole and run.tags.get(FILES) == tags.get(FILES):
            self._restore_files(run, entry.files)  # a seed's model is the same as before
        else:
            self._add_files(run, entry.files)
        self._log(run, entry, tags | described(run.tags, entry.description))

    def _create(self, entry: Entry, tags: dict[str, str], earlier: Held | None) -> Held:
        """The new run takes over what the user wrote on the `earlier`, which is then deleted."""
        tags = _users_tags(earlier.tags if earlier else {}) | tags
        tags |= described(tags, entry.description)
        start = int(1000 * (entry.start or time.time()))
        info = self._client.create_run(self._experiment, start, tags, entry.name).info
        run = Held(info.run_id, info.status, start, info.artifact_uri, tags, epochs=set())
        self._held[entry.identity] = run
        if earlier:
            self._client.set_tag(earlier.id, REPLACED, run.id)
            self._client.delete_run(earlier.id)
        return run

    def _log(self, run: Held, entry: Entry, tags: dict[str, str]) -> None:
        now, has_ended = int(1000 * time.time()), entry.status != "RUNNING"
        metrics = [
            Metric(name, x, now, 0) for name, x in entry.metrics.items() - run.metrics.items()
        ]
        if run.epochs is not None:
            points = {int(point["epoch"]): point for point in entry.curve}
            metrics += [
                Metric(f"curve/{field_name(name)}", value, now, epoch)
                for epoch in sorted(points.keys() - run.epochs)
                for name, value in points[epoch].items()
                if name != "epoch"
            ]
            run.epochs = None if has_ended else run.epochs | points.keys()
        params = [Param(*pair) for pair in entry.params.items() - run.params.items()]
        tags = tags | ({CONTENT: entry.content} if has_ended else {})
        changed = [RunTag(*pair) for pair in tags.items() - run.tags.items()]
        self._client.log_batch(run.id, metrics, params, changed, synchronous=True)
        run.tags |= tags
        run.params |= entry.params
        run.metrics |= entry.metrics
        if has_ended:
            self._end(run, entry.status, entry.seconds)

    def _end(self, run: Held, status: str, seconds: float | None = None) -> None:
        end = None if seconds is None else run.start + int(1000 * seconds)
        self._client.set_terminated(run.id, status, end)
        run.status = status

    def _mark_outdated(self, run: Held) -> None:
        self._put(SHELF)
        tags = {name: f"{run.tags[name]} ({OUTDATED})" for name in {NAME, "setting"} & {*run.tags}}
        tags |= {"part": OUTDATED, COLOUR: GREY, PARENT: self._held[OUTDATED].id}
        self._tag(run, tags | {IDENTITY: run.identity, ORIGIN: _origin(run)})

    def _tag(self, run: Held, tags: dict[str, str]) -> None:
        self._client.log_batch(run.id, tags=[RunTag(*t) for t in tags.items()], synchronous=True)
        run.tags |= tags

    def _listed(self, run: Held) -> set[str]:
        return {file.path for file in self._client.list_artifacts(run.id)}

    def _add_files(self, run: Held, files: Sequence[Path]) -> None:
        for file in files:
            if folder := local_folder(run.artifact_uri):
                place(file, folder)
            else:
                self._client.log_artifact(run.id, str(file))

    def _restore_files(self, run: Held, files: Sequence[Path]) -> None:
        if folder := local_folder(run.artifact_uri):
            restore(files, folder)
        elif files and self._server_lost_files:
            listed = self._listed(run)
            self._add_files(run, [file for file in files if file.name not in listed])


def _origin(run: Held) -> str:
    """Format 1 had one digest, which for a seed was its origin."""
    return run.tags.get(ORIGIN) or run.tags.get(CONTENT, "")


def _can_become(run: Held, entry: Entry) -> bool:
    """MLflow cannot change a parameter, nor forget a metric."""
    is_training = run.epochs is not None
    is_whole = run.is_whole and _origin(run) == entry.origin
    scores = {name for name in run.metrics if not name.startswith("curve/")}
    fits = all(run.params.get(name, text) == text for name, text in entry.params.items())
    return (is_training or is_whole) and fits and scores <= entry.metrics.keys()


def _users_tags(tags: Mapping[str, str]) -> dict[str, str]:
    return {
        name: text
        for name, text in tags.items()
        if name in (DESCRIPTION, OUR_DESCRIPTION)
        or not (name in OUR_TAGS or name.startswith(OUR_PREFIXES))
    }
