"""The distillation teacher of a study: its models, and the cache of their predictions."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from search_spaces.loader import Study
from sedcore.data.corpus import Corpus
from sedcore.errors import InputError
from sedcore.files import digest
from sedcore.model_file import load_detector
from sedcore.training.teacher import TeacherPredictions
from study.ledger.manifest import TeacherScores
from study.ledger.store import Ledger


@dataclass(frozen=True)
class Teacher:
    models: list[Path]
    fingerprint: str
    """Stands for the members' weights and the corpus."""
    ledger: Ledger

    @classmethod
    def of(cls, models: dict[Path, str], corpus: Corpus, ledger: Ledger) -> "Teacher":
        """`models` maps each file to its digest."""
        return cls(list(models), digest(sorted(models.values()), corpus.fingerprint), ledger)

    @property
    def _cache(self) -> Path:
        return self.ledger.folder / "teachers" / f"{self.fingerprint}.npz"

    def scores(self, metric: str) -> TeacherScores | None:
        """None until the predictions are cached, with this metric among their scores."""
        if not self._cache.exists():
            return None
        with np.load(self._cache) as arrays:
            scores = TeacherScores.model_validate_json(str(arrays["scores"]))
        return scores if metric in scores.metrics else None

    def predictions(self) -> TeacherPredictions:
        with np.load(self._cache) as arrays:
            return TeacherPredictions(arrays["tags"], arrays["frames"])

    def save(self, predictions: TeacherPredictions, scores: TeacherScores) -> None:
        np.savez(buffer := io.BytesIO(), scores=scores.model_dump_json(), **vars(predictions))
        self.ledger.write(self._cache, buffer.getvalue())


def check_teacher(study: Study, classes: Sequence[str]) -> None:
    """Teacher and students must share their classes and their frames."""
    features = {member.name: member.config.features for member in study.members}
    for path in study.saved_members if study.needs_teacher else ():
        detector = load_detector(path, "cpu")
        if detector.decoder.classes != tuple(classes):
            raise InputError(
                f"The teacher {path} knows the classes {', '.join(detector.decoder.classes)}, "
                f"but the corpus has {', '.join(classes)}."
            )
        features[str(path)] = detector.features
    students = [s.config.features for s in study.contenders if s.trainer.needs_teacher]
    for name, theirs in features.items():
        for ours in students:
            if (ours.sample_rate, ours.hop) != (theirs.sample_rate, theirs.hop):
                raise InputError(
                    f"The teacher {name} has {theirs.hop_ms:g} ms frames at {theirs.sample_rate} "
                    f"Hz, and a student {ours.hop_ms:g} ms at {ours.sample_rate} Hz. Give both the "
                    "same features.hop_ms and features.sample_rate."
                )
