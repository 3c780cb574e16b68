"""Six families of synthetic sounds. Their pitches overlap, so a class shows in its shape."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from sedcore.data.audio import Samples

Signal = NDArray[np.float64]
SAMPLE_RATE = 16_000


def coloured_noise(size: int, slope: float, rng: Generator) -> Samples:
    """Noise whose power falls as frequency to the `slope`: 1 is pink and 2 is brown."""
    frequency = np.fft.rfftfreq(size).astype(np.float32)
    spectrum = np.fft.rfft(rng.standard_normal(size, np.float32))
    noise = np.fft.irfft(spectrum * np.maximum(frequency, 0.003) ** (-slope / 2), size)
    return np.asarray(noise, np.float32)


def _time(seconds: float) -> Signal:
    return np.arange(round(seconds * SAMPLE_RATE)) / SAMPLE_RATE


def _log_uniform(low: float, high: float, rng: Generator) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _tone(pitch: Signal, partials: int, rolloff: float) -> Signal:
    phase = 2 * np.pi * np.cumsum(pitch) / SAMPLE_RATE
    audible = [k for k in range(1, partials + 1) if k * pitch.max() < SAMPLE_RATE / 2]
    return np.asarray(np.sum([np.sin(k * phase) / k**rolloff for k in audible], axis=0))


def _band(size: int, centre: float, octaves: float, rng: Generator) -> Signal:
    frequency = np.fft.rfftfreq(size, 1 / SAMPLE_RATE) + 1
    shape = np.exp(-0.5 * (np.log2(frequency / centre) / octaves) ** 2)
    noise = np.fft.irfft(np.fft.rfft(rng.standard_normal(size)) * shape, size)
    return np.asarray(noise / noise.std())


def _bell(rng: Generator) -> Signal:
    time = _time(rng.uniform(0.5, 1.6))
    pitch = _log_uniform(400, 1400, rng)
    ratios = np.array([1, 2.0, 2.76, 4.1, 5.4]) * rng.uniform(0.96, 1.04, 5)
    partials = rng.uniform(0.2, 1, 5) @ np.sin(2 * np.pi * pitch * np.outer(ratios, time))
    return np.asarray(partials * np.exp(-2.5 * time / time[-1]))


def _chirp(rng: Generator) -> Signal:
    time = _time(rng.uniform(0.2, 0.7))
    sweep = (time * rng.uniform(3, 9)) % 1 * rng.choice([-1, 1]) * rng.uniform(0.3, 0.9)
    return _tone(_log_uniform(1200, 4000, rng) * 2**sweep, 2, rng.uniform(1, 3))


def _knock(rng: Generator) -> Signal:
    time = _time(rng.uniform(0.15, 0.4))
    body = _band(len(time), _log_uniform(200, 1500, rng), rng.uniform(0.5, 1.5), rng)
    return np.asarray(body * np.exp(-2.8 * time / time[-1]))


def _motor(rng: Generator) -> Signal:
    time = _time(rng.uniform(2, 5))
    drift = 1 + 0.04 * np.sin(2 * np.pi * rng.uniform(0.2, 1.5) * time)
    hum = _tone(_log_uniform(70, 260, rng) * drift, 16, rng.uniform(0.4, 1.2))
    rattle = _band(len(time), _log_uniform(500, 3000, rng), 1, rng) * rng.uniform(0.1, 0.7)
    return (hum + rattle) * (1 + 0.4 * np.sin(2 * np.pi * rng.uniform(3, 12) * time))


def _siren(rng: Generator) -> Signal:
    time = _time(rng.uniform(1.2, 4))
    wail = rng.uniform(0.1, 0.5) * np.sin(2 * np.pi * rng.uniform(0.7, 4) * time)
    return _tone(_log_uniform(400, 1600, rng) * 2**wail, 5, rng.uniform(0.7, 2))


def _spray(rng: Generator) -> Signal:
    time = _time(rng.uniform(0.6, 3))
    hiss = _band(len(time), _log_uniform(1200, 6000, rng), rng.uniform(0.3, 1), rng)
    return hiss * (1 + rng.uniform(0, 0.5) * np.sin(2 * np.pi * rng.uniform(1, 8) * time))


def ambience(rng: Generator) -> Signal:
    """Swelling noise with a faint hum and a faint band, which resemble events."""
    time = _time(6)
    noise = coloured_noise(len(time), rng.uniform(0.3, 2), rng)
    swell = 1 + rng.uniform(0, 0.5) * np.sin(2 * np.pi * time * rng.integers(1, 5) / 6)
    hum = _tone(np.full(len(time), _log_uniform(50, 600, rng)), 6, 1.5) * rng.uniform(0, 0.4)
    band = _band(len(time), _log_uniform(300, 5000, rng), 0.5, rng) * rng.uniform(0, 0.5)
    return np.asarray(noise / noise.std() * swell + hum + band)


SOUNDS: dict[str, Callable[[Generator], Signal]] = {
    "bell": _bell,
    "chirp": _chirp,
    "knock": _knock,
    "motor": _motor,
    "siren": _siren,
    "spray": _spray,
}
