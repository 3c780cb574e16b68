"""A study's corpus, under each feature setting and encoder that its runs ask for."""

from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from search_spaces.study import Study
from sedcore.data.layout import HELD_OUT_SPLITS
from sedcore.files import digest
from sedcore.progress import Track
from sedcore.scoring.metrics import SCORING_BEHAVIOUR
from study.errors import StudyError
from study.ledger.manifest import DataSummary

if TYPE_CHECKING:
    from sedcore.data.corpus import Corpus
    from sedcore.data.embeddings import Encoder
    from sedcore.data.features import FeatureSettings
    from sedcore.encoders import Source


def study_data(study: Study, source: Path | None, track: Track) -> "StudyData | None":
    """None for programs that find their own data. They need no torch on the driver."""
    reads = [setting.reads for setting in study.contenders + study.members]
    if source is None and not any(of_setting.data for of_setting in reads):
        return None
    return StudyData(source, next((r.features for r in reads if r.features), None), track)


class StudyData:
    def __init__(
        self, source: Path | None, features: "FeatureSettings | None", track: Track
    ) -> None:
        from sedcore.data.features import FeatureSettings
        from sedcore.data.listing import list_corpus
        from sedcore.data.loading import load_corpus
        from sedcore.mixing.embedded import embedded_corpus
        from sedcore.training.config import QUICK_FEATURES

        self._track = track
        self.source = (source or embedded_corpus(track)).absolute()
        listing = list_corpus(source or self.source)
        self._load = partial(load_corpus, listing, track=track)
        self.corpus: Corpus = self._load(features or FeatureSettings(**QUICK_FEATURES))
        self._views = {self.corpus.features: self.corpus}
        self._encoders: dict[str | Encoder, Source] = {}
        self.summary = DataSummary(
            name=listing.source.name if source else "embedded",
            fingerprint=self.corpus.fingerprint,
            classes=list(self.corpus.classes),
            clips={name: (len(split), split.listed) for name, split in self.corpus.splits.items()},
        )

    def view(self, features: "FeatureSettings | None") -> "Corpus":
        if features is None:
            return self.corpus
        if features not in self._views:
            self._views[features] = self._load(features)
            if self._views[features].fingerprint != self.corpus.fingerprint:
                raise StudyError(f"{self.source} changed meanwhile. Run the study again.")
        return self._views[features]

    def encoder(self, name: "str | Encoder") -> "Source":
        """Looked up once, so that a study has one revision of it."""
        if name not in self._encoders:
            from sedcore.encoders import resolve

            self._encoders[name] = resolve(name, self.corpus, self._track)
        return self._encoders[name]

    def digests(self, *splits: str) -> dict[str, str]:
        """Under the names by which a plan says what has changed."""
        return {
            f"{name} {part}": value
            for name, split in self.corpus.splits.items()
            if name in splits
            for part, value in (("audio", split.audio_digest), ("labels", split.label_digest))
        }

    @cached_property
    def scoring(self) -> dict[str, str]:
        """By split, all that an evaluation reads but the model. Decoders come from validation."""
        classes = self.corpus.classes
        lengths = [self.corpus.event_lengths(label) for label in classes]
        return {
            split: digest(
                SCORING_BEHAVIOUR, split, classes, lengths, self.digests("validation", split)
            )
            for split in HELD_OUT_SPLITS
            if split in self.corpus.splits
        }
