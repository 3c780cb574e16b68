"""A corpus without audio, and probabilities that a model of known habits would give for it."""

from dataclasses import replace

import numpy as np

from sedcore.data.corpus import Corpus, Split
from sedcore.data.features import FeatureSettings
from sedcore.data.labels import Event

CLASSES = ("a", "b", "c")
FRAMES = 50
FEATURES = FeatureSettings(sample_rate=16_000, window_ms=100, hop_ms=100)


def labelled_corpus(clips=60, seed=0):
    rng = np.random.RandomState(seed)  # unlike default_rng's, its stream never changes

    def event(label):
        onset = rng.randint(0, 30)
        return Event(onset / 10, (onset + rng.randint(8, 20)) / 10, label)

    def split(name):
        events = [sorted(event(c) for c in CLASSES if rng.rand() < 0.5) for _ in range(clips)]
        return Split(
            clips=[f"{name}{number}" for number in range(clips)],
            durations=[FRAMES / 10] * clips,
            starts=np.arange(clips) * FRAMES,
            lengths=np.full(clips, FRAMES),
            tags=[{event.label for event in of_clip} for of_clip in events],
            events=events,
            skipped={},
        )

    splits = {name: split(name) for name in ("validation", "test")}
    return Corpus(CLASSES, FEATURES, np.zeros((0, 1), np.float16), splits, FRAMES, "")


def probabilities(corpus, off=0.1, on=0.9, noise=0.0):
    """For each split, tags and frames. `off` and `on` are levels, for all classes or for each."""
    rng = np.random.RandomState(1)
    by_split = {}
    for name, split in corpus.splits.items():
        sounding = np.zeros((len(split), FRAMES, len(CLASSES)), bool)
        for of_clip, events in zip(sounding, split.events, strict=True):
            for onset, offset, label in events:
                of_clip[round(onset * 10) : round(offset * 10), CLASSES.index(label)] = True
        levels = np.where(sounding.any(axis=1), 0.8, 0.25), np.where(sounding, on, off)
        by_split[name] = tuple(
            (x + noise * rng.randn(*x.shape)).clip(0, 1).astype(np.float32) for x in levels
        )
    return by_split


def with_events(corpus, split, events):
    return replace(
        corpus, splits=corpus.splits | {split: replace(corpus.splits[split], events=events)}
    )
