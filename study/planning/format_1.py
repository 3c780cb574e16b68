"""Finding what format 1 stored. Its keys sealed in more than training reads, so they differ."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from search_spaces.settings import Setting
from sedcore.files import digest
from study.ledger.layout import ARCHIVE_MARK
from study.ledger.manifest import Manifest, StoredSearch
from study.ledger.record import RunRecord
from study.ledger.snapshot import Snapshot
from study.planning.data import StudyData
from study.statistics.history import Analysis

if TYPE_CHECKING:
    from trainables.methods.trainer import TrainerMethod

CODE = re.compile("[0-9a-f]{16}")
BUNDLED = ("guided_learning", "weak_only", "mean_teacher", "distillation")


def code_today(record: RunRecord) -> str:
    """Format 1 knew a bundled method by a digest of its source, which behaviour 1 repeats."""
    return "v1" if record.method in BUNDLED and CODE.fullmatch(record.code) else record.code


@dataclass(frozen=True)
class Format1:
    store: Snapshot

    def records(
        self, setting: Setting, seed: int, data: StudyData, members: Sequence[str]
    ) -> list[RunRecord]:
        """Those that trained on this very corpus, with what this setting reads."""
        if not (candidates := self._by_method_and_seed.get((setting.method.name, seed))):
            return []
        method, fingerprint = cast("TrainerMethod", setting.method), data.corpus.fingerprint
        ensemble = digest(sorted(members), fingerprint) if setting.reads.ensemble else None
        wanted, defaults = method.fields(setting.config), method.defaults
        read = wanted.keys() - method.ignored_fields(setting.config) - {"extra_metrics"}
        return [
            record
            for record in candidates
            if (record.corpus, record.teacher) == (fingerprint, ensemble)
            for then in [defaults | record.fields]
            if all(then[name] == wanted[name] for name in read)
        ]

    def searches(self, study: str) -> list[StoredSearch]:
        """With no identity: the caller knows one by its first trials and their records."""
        manifests = [m for m in self._manifests if m.name.partition(ARCHIVE_MARK)[0] == study]
        return [
            StoredSearch(identity="", metric=manifest.column.metric, trials=trials)
            for manifest in manifests[:1]
            for trials in self._memory(manifest).get("suggestions", {}).values()
        ]

    def analyses(self, data: StudyData | None) -> Iterator[Analysis]:
        """One for each seed plan under which a study has had verdicts."""
        for manifest in self._manifests:
            protocol, clips = manifest.protocol, manifest.data.fingerprint if manifest.data else ""
            if data and data.corpus.fingerprint == clips:
                clips = data.corpus.splits[manifest.column.split].audio_digest
            known = {slot.setting: str(slot.record) for slot in manifest.slots if slot.seed == 0}
            pairs = tuple((known[a], known[b]) for a, b in manifest.pairs)
            shown = self._memory(manifest).get("verdicts", {}).values()
            for sizes in dict.fromkeys(tuple(plan) for plans in shown for plan in plans):
                if protocol.attempts > 1 or sizes == protocol.sizes:
                    how = protocol.metric, protocol.test, sizes, protocol.alpha
                    yield Analysis(manifest.name, *how, "seeds", None, pairs, clips)

    @cached_property
    def _by_method_and_seed(self) -> dict[tuple[str, int], list[RunRecord]]:
        found: dict[tuple[str, int], list[RunRecord]] = {}
        for name in {name for names in self.store.index.values() for name in names}:
            if CODE.fullmatch(name.code) and (record := self.store.record(name)):
                found.setdefault((record.method, record.seed), []).append(record)
        return found

    @cached_property
    def _manifests(self) -> list[Manifest]:
        names = (n for n in self.store.studies() if self._memory_path(n).exists())
        manifests = (self.store.stored(name, Manifest) for name in names)
        return [manifest for manifest in manifests if manifest and manifest.format_version == 1]

    def _memory(self, manifest: Manifest) -> dict[str, Any]:
        try:
            return dict(json.loads(self._memory_path(manifest.name).read_bytes()))
        except ValueError:
            return {}

    def _memory_path(self, study: str) -> Path:
        """It stays where it was when the manifest moves to an archive."""
        return self.store.study_path(study.partition(ARCHIVE_MARK)[0], "memory.json")
