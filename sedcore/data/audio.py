"""Audio files of any format, rate and channel count, as mono blocks at a chosen rate."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sedcore.data.names import AUDIO_SUFFIXES, clip_name, files_under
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
    return files_under(folder, AUDIO_SUFFIXES)


def named_audio(paths: Sequence[Path]) -> dict[str, Path]:
    """Files by their names, and a folder's files by their paths within it, as labels have them."""
    names: dict[Path, str] = {}
    for path in paths:
        if path.is_file():
            names.setdefault(path, path.name)
        elif not path.exists():
            raise InputError(f"{path} does not exist. Check the path.")
        elif within := audio_files(path):
            names |= {file: file.relative_to(path).as_posix() for file in within}
        else:
            raise InputError(f"{path} holds no {', '.join(AUDIO_SUFFIXES)} file.")
    if len(set(map(clip_name, names.values()))) < len(names):  # namesakes keep their folders
        common = os.path.commonpath([os.path.abspath(file.parent) for file in names])  # noqa: PTH100
        names = {file: Path(os.path.relpath(file, common)).as_posix() for file in names}
    return {name: file for file, name in names.items()}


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
