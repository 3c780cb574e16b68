"""One soundscape: a background, and a few sounds at random places and levels."""

from typing import NamedTuple, TypeVar

import numpy as np

from sedcore.data.audio import Samples
from sedcore.data.labels import Event
from sedcore.mixing.bank import SHORTEST_PAUSE, Pool
from sedcore.mixing.synthesis import coloured_noise

T = TypeVar("T")

CLASSES_IN_A_CLIP = (1, 2, 3)
CLASS_COUNT_ODDS = (0.55, 0.35, 0.10)
BACKGROUND_DB = (-50.0, -40.0)
SHORT_SOUND_SHARE = 0.2
"""A sound shorter than this share of the clip may come up to three times."""
FADE_SECONDS = 0.005


class Soundscape(NamedTuple):
    samples: Samples
    events: list[Event]
    sources: list[str]


def mix_soundscape(
    pool: Pool,
    first_label: str,
    size: int,
    sample_rate: int,
    snr_db: tuple[float, float],
    rng: np.random.Generator,
) -> Soundscape:
    """Classes overlap freely; events of one class keep a pause between them."""
    level = rng.uniform(*BACKGROUND_DB)
    sources = []
    if pool.backgrounds:
        source, background = _pick(pool.backgrounds, rng)
        sources.append(source)
        background = np.resize(np.roll(background, rng.integers(len(background))), size)
    else:
        background = coloured_noise(size, rng.uniform(0.5, 2), rng)
    mixture = _at_level(background, level)

    others = rng.permutation(sorted(set(pool.events) - {first_label})).tolist()
    labels = [first_label, *others][: rng.choice(CLASSES_IN_A_CLIP, p=CLASS_COUNT_ODDS)]
    events = []
    pause = round(SHORTEST_PAUSE * sample_rate)
    for label in labels:
        sounds = _pick(pool.events[label], rng)
        sources.append(sounds[0].source)
        is_short = len(sounds[0].samples) < SHORT_SOUND_SHARE * size
        loudness = level + rng.uniform(*snr_db)
        taken: list[tuple[int, int]] = []
        for _ in range(rng.integers(1, 4) if is_short else 1):
            sound = _excerpt(_pick(sounds, rng).samples, size, sample_rate, rng)
            start = int(rng.integers(size - len(sound) + 1))
            end = start + len(sound)
            if all(end + pause <= begins or ends + pause <= start for begins, ends in taken):
                mixture[start:end] += _at_level(sound, loudness)
                taken.append((start, end))
        events += [Event(start / sample_rate, end / sample_rate, label) for start, end in taken]
    return Soundscape(mixture / max(1.0, np.abs(mixture).max() / 0.99), sorted(events), sources)


def _pick(options: list[T], rng: np.random.Generator) -> T:
    return options[rng.integers(len(options))]


def _excerpt(sound: Samples, size: int, sample_rate: int, rng: np.random.Generator) -> Samples:
    """At most 30 to 90 % of the clip, so that long sounds have boundaries to find."""
    length = min(len(sound), round(size * rng.uniform(0.3, 0.9)))
    start = rng.integers(len(sound) - length + 1)
    from_edge = np.minimum(np.arange(1, length + 1), np.arange(length, 0, -1))
    fade = np.minimum(from_edge / (FADE_SECONDS * sample_rate), 1).astype(np.float32)
    return sound[start : start + length] * fade


def _at_level(samples: Samples, decibels: float) -> Samples:
    centred: Samples = samples - samples.mean()
    return centred * np.float32(10 ** (decibels / 20) / max(float(centred.std()), 1e-9))
