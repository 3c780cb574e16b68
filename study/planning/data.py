"""A study's corpus, under each feature setting that its runs ask for."""

from pathlib import Path

from sedcore.data.corpus import Corpus
from sedcore.data.features import FeatureSettings
from sedcore.data.listing import list_corpus
from sedcore.data.loading import load_corpus
from sedcore.mixing.embedded import embedded_corpus
from sedcore.progress import Track
from study.errors import StudyError
from study.ledger.manifest import DataSummary


class StudyData:
    def __init__(self, source: Path | None, features: FeatureSettings, track: Track) -> None:
        self._listing = list_corpus(source or embedded_corpus(track))
        self._track = track
        self.corpus = load_corpus(self._listing, features, track)
        self._views = {features: self.corpus}
        self.summary = DataSummary(
            name=self._listing.source.name if source else "embedded",
            fingerprint=self.corpus.fingerprint,
            classes=list(self.corpus.classes),
            clips={name: (len(split), split.listed) for name, split in self.corpus.splits.items()},
        )

    def view(self, features: FeatureSettings) -> Corpus:
        if features not in self._views:
            self._views[features] = load_corpus(self._listing, features, self._track)
            if self._views[features].fingerprint != self.corpus.fingerprint:
                raise StudyError(f"{self._listing.source} changed meanwhile. Run the study again.")
        return self._views[features]

    @property
    def verdict_prefix(self) -> str:
        return "test" if "test" in self.corpus.splits else "val"
