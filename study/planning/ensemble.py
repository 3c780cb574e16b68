"""The ensemble that distillation learns from: its members, and what is still to compute."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from search_spaces.study import Study
from sedcore.data.layout import TRAINING_SPLITS
from sedcore.errors import InputError
from sedcore.files import digest, file_digest
from sedcore.scoring.metrics import STANDARD_METRICS
from study.ledger.evaluation import evaluation_key
from study.ledger.manifest import MEMBER_METRIC, EnsembleScores
from study.ledger.names import Column
from study.ledger.snapshot import Snapshot
from study.planning.data import StudyData
from study.planning.lookup import Lookup, PlannedRun

if TYPE_CHECKING:
    from sedcore.detector import Detector


@dataclass(frozen=True)
class Ensemble:
    models: list[tuple[Path, str]]
    """Each member's file and its digest."""
    metrics: tuple[str, ...]
    predictions: str
    """The key of its predictions for the training clips."""
    evaluations: dict[str, str]
    """By split, the key of its scores."""

    @property
    def digests(self) -> tuple[str, ...]:
        return tuple(sorted(content for _, content in self.models))

    @property
    def identity(self) -> str:
        return digest(self.digests)

    def scores(self, store: Snapshot) -> EnsembleScores | None:
        """None until every split has every metric."""
        scores = EnsembleScores(members=len(self.models), metrics={}, per_class={})
        for split, key in self.evaluations.items():
            if not (found := store.evaluation(key)) or not {*self.metrics} <= {*found.asked}:
                return None
            scores.metrics |= {str(Column(split, m)): v for m, v in found.overall.items()}
            scores.per_class |= {str(Column(split, m)): v for m, v in found.per_class.items()}
        return scores


def plan_ensemble(study: Study, lookup: Lookup) -> tuple[list[PlannedRun], Ensemble | None]:
    """The members' runs, and the ensemble once they are all trained."""
    if not (study.needs_ensemble and lookup.data):
        return [], None
    runs = [
        planned
        for number, member in enumerate(study.members)
        for planned in lookup.runs("teacher", member, [number], MEMBER_METRIC)
    ]
    models = [(path, file_digest(path)) for path in study.saved_members]
    for planned in runs:
        if not (planned.run.record and planned.run.record.model):
            return runs, None
        models.append((lookup.store.model_path(planned.slot.record), planned.run.record.model))
    # A user's network runs the user's code of today, whatever code trained it.
    makers = [member.method for member in study.members] or study.methods
    product = digest(sorted(d for _, d in models), sorted({m.code for m in makers if m.files}))
    data = lookup.data
    return runs, Ensemble(
        models,
        tuple(dict.fromkeys([*STANDARD_METRICS, study.spec.metric])),
        digest(product, data.digests(*TRAINING_SPLITS), data.corpus.window),
        {split: evaluation_key(product, scoring) for split, scoring in data.scoring.items()},
    )


def saved_members(study: Study) -> dict[Path, "Detector"]:
    from sedcore.model_file import load_detector

    return {path: load_detector(path, "cpu") for path in study.saved_members}


def check_ensemble(study: Study, data: StudyData) -> None:
    """Members and students must share their classes and their frames."""
    features = {member.name: member.config.features for member in study.members}
    for path, detector in saved_members(study).items():
        _check_classes(path, detector.decoder.classes, data.corpus.classes)
        features[str(path)] = detector.features
        if detector.encoder:
            data.encoder(detector.encoder)
    students = [setting.config.features for setting in study.contenders if setting.reads.ensemble]
    for name, theirs in features.items():
        for ours in students:
            if (ours.sample_rate, ours.hop) != (theirs.sample_rate, theirs.hop):
                raise InputError(
                    f"The member {name} has {theirs.hop_ms:g} ms frames at {theirs.sample_rate} "
                    f"Hz, and a student {ours.hop_ms:g} ms at {ours.sample_rate} Hz. Give both the "
                    "same features.hop_ms and features.sample_rate."
                )


def _check_classes(path: Path, known: Sequence[str], classes: Sequence[str]) -> None:
    if tuple(known) != tuple(classes):
        raise InputError(
            f"The member {path} knows the classes {', '.join(known)}, "
            f"but the corpus has {', '.join(classes)}."
        )
