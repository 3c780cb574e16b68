"""Audio files of any format, rate and channel count, as mono blocks at a chosen rate."""

import logging
import os
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sedcore.data.decoders import Block, Report, decode
from sedcore.data.decoders import UnreadableAudioError as UnreadableAudioError
from sedcore.data.names import AUDIO_SUFFIXES, clip_name, files_under
from sedcore.errors import InputError

Samples = NDArray[np.float32]
CANCELLING = 0.25
"""Channels cancel if their mean has less than this share of the power that unrelated ones keep."""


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
    return resampled(path, decode(path, logged(path)), sample_rate)


def logged(path: Path) -> Report:
    return lambda damage: logging.getLogger(__name__).warning("%s is damaged: %s.", path, damage)


def resampled(path: Path, blocks: Iterator[Block], sample_rate: int) -> Iterator[Samples]:
    import soxr

    for rate, at_rate in groupby(blocks, lambda block: block.rate):  # joined files may change it
        resampler = soxr.ResampleStream(rate, sample_rate, 1) if rate != sample_rate else None
        for _, samples in at_rate:
            if not np.isfinite(samples).all():
                raise UnreadableAudioError(path, "some samples are not numbers")
            yield resampler.resample_chunk(mono(samples)) if resampler else mono(samples)
        if resampler:
            yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)


def mono(samples: Samples) -> Samples:
    """The mean of the channels or, where they cancel, the loudest one."""
    channels = samples.shape[1]
    if channels == 1:
        return samples[:, 0]
    mean: Samples = samples @ np.full(channels, 1 / channels, np.float32)
    if _energy(mean) >= CANCELLING * _energy(samples) / channels**2:
        return mean
    return np.ascontiguousarray(max(samples.T, key=_energy))


def _energy(samples: Samples) -> float:
    flat = samples.reshape(-1)
    return float(np.einsum("i,i", flat, flat))  # makes no array of squares


def read_audio(path: Path, sample_rate: int) -> Samples:
    return np.concatenate(list(audio_blocks(path, sample_rate)))
