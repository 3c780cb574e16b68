"""Runs without training: counts on a drawn test set, for settings that are equal in truth."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from sedcore.scoring.counts import Counts
from study.statistics.crossed import Covers, Floats, covers_of, left_out_scores

CLIPS = 200
CLASSES = ("bell", "dog", "horn", "siren")
EVENTS_PER_CLIP = 2.0
# The sd of each effect on the log odds of finding an event.
DIFFICULTY, QUIRK, SEED_LUCK = 1.0, 0.5, 0.1

Sharing = Callable[[Generator], list[tuple[str, ...]]]
"""Draws the recordings of each clip."""


def recordings(count: int) -> Sharing:
    return lambda rng: [(str(clip % count),) for clip in range(CLIPS)]


def mixed_sources(rng: Generator) -> list[tuple[str, ...]]:
    """As `mix` makes them: two of 40 event recordings over one of 12 backgrounds."""
    events, backgrounds = rng.integers(40, size=(CLIPS, 2)), rng.integers(40, 52, (CLIPS, 1))
    return [tuple(map(str, row)) for row in np.hstack([events, backgrounds]).tolist()]


@dataclass(frozen=True)
class Runs:
    scores: dict[str, dict[int, float]]
    left_out: dict[tuple[str, int], Floats]
    covers: Covers


def equal_settings(names: Sequence[str], seeds: int, sharing: Sharing, rng: Generator) -> Runs:
    """Each setting happens to suit some recordings, in every seed: that is its quirk."""
    units = sharing(rng)
    members = np.unique(units, return_inverse=True)[1].reshape(CLIPS, -1)

    def by_recording(sd: float) -> Floats:
        effects = rng.normal(0, sd / members.shape[1] ** 0.5, members.max() + 1)
        return np.asarray(effects[members].sum(axis=1, keepdims=True))

    references = rng.poisson(EVENTS_PER_CLIP / len(CLASSES), (CLIPS, len(CLASSES)))
    ease = by_recording(DIFFICULTY) - 0.5
    runs = Runs({name: {} for name in names}, {}, covers_of(units))
    for name in names:
        odds = np.exp(ease + by_recording(QUIRK) + rng.normal(0, SEED_LUCK, (seeds, 1, 1)))
        hits = rng.binomial(references, odds / (1 + odds))
        detections = hits + rng.poisson(EVENTS_PER_CLIP / len(CLASSES) / (1 + odds), hits.shape)
        for seed in range(seeds):
            counts = Counts(CLASSES, hits[seed], references, detections[seed])
            runs.scores[name][seed] = counts.macro
            runs.left_out[name, seed] = left_out_scores(counts, units)
    return runs
