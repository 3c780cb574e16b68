"""A corpus of random frames that needs no audio, and so stays the same whatever the mixer does."""

import numpy as np

from sedcore.data.corpus import Corpus, Split
from sedcore.data.labels import Event
from sedcore.training.data import training_windows
from sedcore.training.ensemble import EnsemblePredictions

CLASSES = ("a", "b", "c")
CLIPS = {"weak": 12, "unlabeled": 20, "strong": 6, "validation": 3}
WINDOW = 24


def random_corpus(features, lengths=None):
    """An event raises the bands of its class. `lengths` has each split's clips' frames."""
    lengths = lengths or {name: [WINDOW - 5] + [WINDOW] * (n - 1) for name, n in CLIPS.items()}
    rng, seconds = np.random.RandomState(0), features.frame_seconds
    splits, frames = {}, []
    for name, of_clips in lengths.items():
        first, events = sum(map(len, frames)), []
        for length in of_clips:
            frames.append(rng.normal(-3, 1, (length, features.mel_bands)))
            events.append([])
            for column in rng.permutation(len(CLASSES))[: rng.randint(1, 3)]:
                onset = rng.randint(length - 8)
                frames[-1][onset : onset + 8, column :: len(CLASSES)] += 3
                events[-1].append(Event(onset * seconds, (onset + 8) * seconds, CLASSES[column]))
        splits[name] = Split(
            clips=[f"{name}{number}" for number in range(len(of_clips))],
            durations=[length * seconds for length in of_clips],
            starts=first + np.cumsum([0, *of_clips[:-1]]),
            lengths=np.array(of_clips),
            tags=[{event.label for event in of if name != "unlabeled"} for of in events],
            events=[[] if name in ("weak", "unlabeled") else of for of in events],
            skipped={},
        )
    joined = np.concatenate(frames).astype(np.float16)
    return Corpus(CLASSES, features, joined, splits, WINDOW, "random")


def random_ensemble(corpus):
    shape = len(training_windows(corpus)[0].clip), corpus.window, len(corpus.classes)
    rng = np.random.RandomState(0)
    return EnsemblePredictions(
        rng.random(shape[::2]).astype(np.float32), rng.random(shape).astype(np.float16)
    )
