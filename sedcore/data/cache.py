"""The feature cache: a memory-mapped Arrow file for each corpus and feature setting.

A clip is known by its path, size and change times, so edited audio is extracted again. New clips
are saved in small parts as they are done, so an interrupted extraction goes on where it stopped;
the parts are then merged into one file, whose frames lie in a single array.
"""

import tempfile
import uuid
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import torch
from filelock import FileLock

from sedcore.data.audio import resampled
from sedcore.data.decoders import UnreadableAudioError, decode
from sedcore.data.features import FeatureSettings, Frames, frames_of
from sedcore.data.labels import Seconds
from sedcore.files import cache_folder, digest, file_digest, replacing
from sedcore.parallel import map_in_threads
from sedcore.progress import Track
from sedcore.source_code import source_digest

DECODING_CODE = [Path(__file__).with_name(name) for name in ("audio.py", "decoders.py")]
EXTRACTION_CODE = [*DECODING_CODE, Path(__file__).with_name("features.py")]
CLIPS_PER_PART = 256
BYTES_PER_PART = 32 * 2**20


class CachedClip(NamedTuple):
    content: str
    """Digest of the audio file."""
    duration: Seconds
    file_rate: int
    damage: str
    """What could not be read, if anything."""
    start: int
    length: int


class _Entry(NamedTuple):
    stamp: str
    content: str
    duration: Seconds
    file_rate: int
    damage: str
    frames: Frames


@dataclass(frozen=True)
class CachedFeatures:
    frames: Frames
    clips: dict[Path, CachedClip]
    unreadable: dict[Path, str]


def cached_features(
    home: Path, paths: Sequence[Path], settings: FeatureSettings, track: Track
) -> CachedFeatures:
    """The frames of `paths`, in order. `home` tells this corpus from others."""
    name = digest(str(home), asdict(settings), source_digest(EXTRACTION_CODE))
    folder = cache_folder() / "features" / name
    folder.mkdir(parents=True, exist_ok=True)
    whole = folder / "whole.arrow"
    stamps = {path: _stamp(path) for path in paths}

    def stored() -> dict[str, _Entry]:
        parts = (_read(part, settings)[0] for part in folder.glob("*.arrow"))
        return {entry.stamp: entry for part in parts for entry in part}

    with FileLock(folder / "lock"):
        known = stored()
        new = [path for path, stamp in stamps.items() if stamp not in known]
        unreadable = _extract_to_parts(folder, new, stamps, settings, track) if new else {}
        readable = [path for path in stamps if path not in unreadable]
        wanted = [stamps[path] for path in readable]
        if not wanted:
            return CachedFeatures(np.zeros((0, settings.mel_bands), np.float16), {}, unreadable)
        if not whole.exists() or [entry.stamp for entry in _read(whole, settings)[0]] != wanted:
            known = stored()
            _write(whole, [known[stamp] for stamp in wanted])
        for leftover in [*folder.glob("part-*"), *folder.glob(".*.partial")]:
            leftover.unlink()
        entries, frames = _read(whole, settings)

    clips, start = {}, 0
    for path, entry in zip(readable, entries, strict=True):
        clips[path] = CachedClip(
            entry.content, entry.duration, entry.file_rate, entry.damage, start, len(entry.frames)
        )
        start += len(entry.frames)
    return CachedFeatures(frames, clips, unreadable)


def _stamp(path: Path) -> str:
    try:
        status = path.stat()
    except OSError:  # a broken link; reading it will say so
        return str(path)
    return f"{path}|{status.st_size}|{status.st_mtime_ns}|{status.st_ctime_ns}"


def _extract_to_parts(
    folder: Path,
    paths: Sequence[Path],
    stamps: dict[Path, str],
    settings: FeatureSettings,
    track: Track,
) -> dict[Path, str]:
    """Returns the files that could not be read, each with the cause."""

    def work(path: Path) -> _Entry | UnreadableAudioError:
        damage: list[str] = []
        try:
            blocks = decode(path, damage.append)
            first = next(blocks)
            samples = resampled(path, chain([first], blocks), settings.sample_rate)
            frames, duration = frames_of(path, samples, settings)
        except UnreadableAudioError as error:
            return error.with_traceback(None)
        return _Entry(
            stamps[path], file_digest(path), duration, first.rate, "; ".join(damage), frames
        )

    unreadable: dict[Path, str] = {}
    part: list[_Entry] = []
    size = 0
    threads = torch.get_num_threads()
    results = map_in_threads(work, paths, initializer=partial(torch.set_num_threads, 1))
    for done, result in enumerate(track(results, len(paths), "Extracting features"), start=1):
        if isinstance(result, UnreadableAudioError):
            unreadable[result.path] = result.cause
        else:
            part.append(result)
            size += result.frames.nbytes
        if part and (len(part) == CLIPS_PER_PART or size >= BYTES_PER_PART or done == len(paths)):
            _write(folder / f"part-{uuid.uuid4().hex}.arrow", part)
            part, size = [], 0
    torch.set_num_threads(threads)
    return unreadable


def _write(path: Path, entries: Sequence[_Entry]) -> None:
    offsets = np.cumsum([0, *(entry.frames.size for entry in entries)])
    with tempfile.TemporaryFile(dir=path.parent) as spill, replacing(path) as scratch:
        for entry in entries:  # joined on disk, since a corpus may be larger than the memory
            spill.write(entry.frames.data)
        spill.flush()
        values = pa.py_buffer(np.memmap(spill, np.uint8, "r"))
        batch = pa.record_batch(
            {
                "stamp": [entry.stamp for entry in entries],
                "content": [entry.content for entry in entries],
                "duration": [entry.duration for entry in entries],
                "file_rate": [entry.file_rate for entry in entries],
                "damage": [entry.damage for entry in entries],
                "frames": pa.LargeListArray.from_arrays(
                    offsets, pa.Array.from_buffers(pa.float16(), offsets[-1], [None, values])
                ),
            }
        )
        with pa.ipc.new_file(str(scratch), batch.schema) as writer:
            writer.write(batch)


def _read(path: Path, settings: FeatureSettings) -> tuple[list[_Entry], Frames]:
    try:
        batch = pa.ipc.open_file(pa.memory_map(str(path))).get_batch(0)
    except pa.ArrowInvalid:  # a damaged cache is an empty one
        return [], np.zeros((0, settings.mel_bands), np.float16)
    values = batch["frames"].values  # its to_numpy() would import pandas
    frames = np.frombuffer(values.buffers()[1], np.float16, len(values))
    frames = frames.reshape(-1, settings.mel_bands)
    edges = [offset // settings.mel_bands for offset in batch["frames"].offsets.to_pylist()]
    rows = batch.drop_columns("frames").to_pylist()
    return [
        _Entry(**row, frames=frames[start:end])
        for row, (start, end) in zip(rows, pairwise(edges), strict=True)
    ], frames
