"""Log-mel features. Frame i stands for the time from i to i + 1 hops."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from numpy.typing import NDArray

from sedcore.data.audio import Samples, UnreadableAudioError, audio_blocks
from sedcore.data.labels import Seconds
from sedcore.errors import require

Frames = NDArray[np.float16]
"""Log-mel magnitudes, (frames, bands). Half precision halves the cache and errs by under 0.004."""

MAGNITUDE_FLOOR = 1e-5
FRAMES_PER_FFT_CALL = 128  # their spectra stay in the processor's cache


@dataclass(frozen=True, kw_only=True)
class FeatureSettings:
    sample_rate: int = 44_100
    window_ms: float = 40.0
    """Length of the window. The FFT takes the next power of two."""
    hop_ms: float = 20.0
    mel_bands: int = 64
    window_shape: Literal["hann", "hamming"] = "hann"
    mel_scale: Literal["slaney", "htk"] = "slaney"
    """Slaney's filters have equal areas, and HTK's equal heights."""

    def __post_init__(self) -> None:
        require(self, "sample_rate", 4_000 <= self.sample_rate <= 384_000, "from 4000 to 384000")
        require(self, "window_ms", 1 <= self.window_ms <= 1000, "from 1 to 1000")
        require(self, "hop_ms", 1 <= self.hop_ms <= self.window_ms, "from 1 to window_ms")
        require(self, "mel_bands", 1 <= self.mel_bands <= 512, "from 1 to 512")

    @property
    def window(self) -> int:
        return round(self.sample_rate * self.window_ms / 1000)

    @property
    def hop(self) -> int:
        return round(self.sample_rate * self.hop_ms / 1000)

    @property
    def fft_size(self) -> int:
        return 1 << (self.window - 1).bit_length()

    @property
    def frame_seconds(self) -> Seconds:
        return self.hop / self.sample_rate


def extract(path: Path, settings: FeatureSettings) -> tuple[Frames, Seconds]:
    """A file's frames and duration. Only one block of audio is in memory at a time."""
    return frames_of(path, audio_blocks(path, settings.sample_rate), settings)


def frames_of(
    path: Path, blocks: Iterable[Samples], settings: FeatureSettings
) -> tuple[Frames, Seconds]:
    overhang = settings.fft_size - settings.hop
    pending = np.zeros(overhang // 2, np.float32)
    parts, samples = [], 0
    for block in blocks:
        samples += len(block)
        pending = np.concatenate([pending, block])
        if len(pending) >= settings.fft_size:
            parts.append(_log_mel(pending, settings))
            pending = pending[len(parts[-1]) * settings.hop :]
    if not samples:
        raise UnreadableAudioError(path, "it holds no samples")
    if owed := -(-samples // settings.hop) - sum(map(len, parts)):
        tail = np.pad(pending, (0, owed * settings.hop + overhang - len(pending)))
        parts.append(_log_mel(tail, settings))
    return np.concatenate(parts), samples / settings.sample_rate


def _log_mel(samples: Samples, settings: FeatureSettings) -> Frames:
    window, filters = _window_and_filters(settings)
    bands = []
    frames = torch.from_numpy(samples).unfold(0, settings.fft_size, settings.hop)
    for chunk in frames.split(FRAMES_PER_FFT_CALL):
        spectrum = torch.fft.rfft(chunk * window).numpy()
        # NumPy's complex magnitude is vectorised, and several times faster than torch's.
        bands.append(torch.from_numpy(np.abs(spectrum)) @ filters)
    return torch.cat(bands).clamp_(min=MAGNITUDE_FLOOR).log_().half().numpy()


@cache
def _window_and_filters(settings: FeatureSettings) -> tuple[torch.Tensor, torch.Tensor]:
    from torchaudio.functional import melscale_fbanks

    spare = settings.fft_size - settings.window
    if settings.window_shape == "hann":
        taper = torch.hann_window(settings.window)
    else:  # symmetric, as in the DCASE baseline
        taper = torch.hamming_window(settings.window, periodic=False)
    window = torch.nn.functional.pad(taper, (spare // 2, spare - spare // 2))
    with warnings.catch_warnings(action="ignore"):  # bands narrower than a bin stay at the floor
        filters = melscale_fbanks(
            n_freqs=settings.fft_size // 2 + 1,
            f_min=0.0,
            f_max=settings.sample_rate / 2,
            n_mels=settings.mel_bands,
            sample_rate=settings.sample_rate,
            norm="slaney" if settings.mel_scale == "slaney" else None,
            mel_scale=settings.mel_scale,
        )
    return window, filters
