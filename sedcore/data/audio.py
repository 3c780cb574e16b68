"""Audio files of any format, rate and channel count, as mono blocks at a chosen rate."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sedcore.data.labels import AUDIO_SUFFIXES
from sedcore.errors import InputError

Samples = NDArray[np.float32]
BLOCK_SECONDS = 30


class UnreadableAudioError(InputError):
    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(path, cause)
        self.path = path
        self.cause = cause

    def __str__(self) -> str:
        return f"Cannot read {self.path}: {self.cause}."


def audio_files(folder: Path) -> list[Path]:
    """The audio at any depth, without hidden files such as macOS's `._NAME.wav`."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in AUDIO_SUFFIXES and not path.name.startswith(".")
    )


def audio_blocks(path: Path, sample_rate: int) -> Iterator[Samples]:
    import soundfile
    import soxr

    try:
        with soundfile.SoundFile(path) as file:
            if not file.frames:
                raise UnreadableAudioError(path, "it holds no samples")
            resampler = None
            if file.samplerate != sample_rate:
                resampler = soxr.ResampleStream(file.samplerate, sample_rate, 1)
            average = np.full(file.channels, 1 / file.channels, np.float32)
            while len(block := file.read(BLOCK_SECONDS * file.samplerate, dtype="float32")):
                if not np.isfinite(block).all():
                    raise UnreadableAudioError(path, "some samples are not numbers")
                mono = block if block.ndim == 1 else block @ average
                yield resampler.resample_chunk(mono) if resampler else mono
            if resampler:
                yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)
    except soundfile.LibsndfileError as error:
        cause = error.error_string.rstrip(".").lower() if path.exists() else "no such file"
        raise UnreadableAudioError(path, cause) from None


def read_audio(path: Path, sample_rate: int) -> Samples:
    return np.concatenate(list(audio_blocks(path, sample_rate)))
