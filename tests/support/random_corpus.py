"""A corpus of random frames that needs no audio, and so stays the same whatever the mixer does."""

from dataclasses import replace

import numpy as np
import torch

from search_spaces.configs import build_config, layer
from sedcore.data.corpus import Corpus, Split
from sedcore.data.embeddings import GIVEN, Embeddings, Encoder
from sedcore.data.labels import Event
from sedcore.training.data import training_windows
from sedcore.training.ensemble import EnsemblePredictions
from sedcore.training.methods import trainer_class

CLASSES = ("a", "b", "c")
CLIPS = {"weak": 12, "unlabeled": 20, "strong": 6, "validation": 3}
WINDOW = 24


def random_corpus(features, lengths=None, noise=1):
    """An event raises the bands of its class. `lengths` has each split's clips' frames."""
    lengths = lengths or {name: [WINDOW - 5] + [WINDOW] * (n - 1) for name, n in CLIPS.items()}
    rng, seconds = np.random.RandomState(0), features.frame_seconds
    splits, frames = {}, []
    for name, of_clips in lengths.items():
        first, events = sum(map(len, frames)), []
        for length in of_clips:
            frames.append(rng.normal(-3, noise, (length, features.mel_bands)))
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
    return with_own_frames_as_embeddings(
        Corpus(CLASSES, features, joined, splits, WINDOW, "random")
    )


def with_own_frames_as_embeddings(corpus, layers=2):
    """A step is the mean of two frames, so that a test can tell where an embedding came from."""
    splits = corpus.splits.values()
    starts = np.concatenate([split.starts for split in splits])
    steps = np.concatenate([split.lengths for split in splits]) // 2
    clips = [corpus.frames[start : start + 2 * n] for start, n in zip(starts, steps, strict=True)]
    vectors = np.concatenate(clips).reshape(steps.sum(), 2, -1).mean(axis=1)
    seconds = corpus.features.frame_seconds
    embeddings = Embeddings(
        encoder=Encoder(GIVEN, "own frames"),
        vectors=np.stack([vectors**power for power in range(1, layers + 1)], axis=1),
        step_seconds=2 * seconds,
        edges=np.cumsum([0, *steps]),
        first_frames=starts,
        frame_seconds=seconds,
    )
    return replace(corpus, embeddings=embeddings)


def random_ensemble(corpus):
    shape = len(training_windows(corpus)[0].clip), corpus.window, len(corpus.classes)
    rng = np.random.RandomState(0)
    return EnsemblePredictions(
        rng.random(shape[::2]).astype(np.float32), rng.random(shape).astype(np.float16)
    )


def config_of(trainer, values):
    return build_config(trainer.config_type, layer(values, lambda *_: ""))


def trainer_on_random_corpus(method, values, seed=0, device="cpu", **corpus_changes):
    """`method` is a name or a class, and `values` change the `paper` preset."""
    trainer = trainer_class(method) if isinstance(method, str) else method
    config = config_of(trainer, values)
    corpus = random_corpus(config.features, **corpus_changes)
    return trainer(config, corpus, seed, torch.device(device), random_ensemble(corpus))
