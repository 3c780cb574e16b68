"""Embeddings that a corpus brings: a folder of .npy files, or the DCASE baseline's HDF5 file."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sedcore.data.corpus import Corpus
from sedcore.data.embeddings import GIVEN, Encoder, Vectors
from sedcore.data.labels import Seconds
from sedcore.data.names import clip_name, files_under
from sedcore.encoders.pretrained import require_extra
from sedcore.encoders.store import remembered
from sedcore.errors import InputError, counted
from sedcore.files import digest
from sedcore.progress import Track

BEHAVIOUR = 1
"""Raise it when the same files give other embeddings."""

PADDED_TO: dict[int, Seconds] = {496: 10.0, 1500: 30.0}
"""The steps of the baseline's BEATs and of Whisper, which pad even the shortest clips to this."""

MOST_LAYERS = 64
SHORTEST_STEP: Seconds = 0.0095
SLACK: Seconds = 0.25
"""What an encoder may lose or add at a clip's ends, beside two steps."""

Reader = Callable[[], NDArray[Any]]


@dataclass(frozen=True)
class Given:
    encoder: Encoder
    content: str
    """A digest of the arrays, whatever form they were saved in."""
    step_seconds: Seconds

    @property
    def identity(self) -> str:
        return digest(self.content, self.step_seconds, BEHAVIOUR)


class GivenClip(NamedTuple):
    place: str
    duration: Seconds
    read: Reader

    def vectors(self) -> Vectors:
        try:
            array = self.read()
        except (OSError, ValueError, EOFError):
            raise InputError(
                f"{self.place}: this is no array of numbers, or it is damaged."
            ) from None
        return as_vectors(array, self.place)


def find_given(corpus: Corpus, track: Track) -> Given:
    """Reads and checks every array, once for as long as the files are untouched."""
    files = []
    for name, split in corpus.splits.items():
        if split.embeddings is None:
            raise InputError(
                f"encoder: {GIVEN} needs embeddings for every split, and the {name} split has "
                "none. In corpus.yaml, give it the key 'embeddings'."
            )
        if not split.embeddings.exists():
            raise InputError(f"{split.embeddings}, named for the {name} split, does not exist.")
        files += files_under(split.embeddings, [".npy"]) or [split.embeddings]
    clips = [(split.clips, split.audio_digest) for split in corpus.splits.values()]
    shape, content, step = remembered(files, partial(_survey, corpus, track), clips, BEHAVIOUR)
    return Given(Encoder(GIVEN, shape), content, step)


def given_clips(corpus: Corpus, files: ExitStack) -> dict[tuple[str, int], GivenClip]:
    """For each split's name and each clip's number in it."""
    found = {}
    for name, split in corpus.splits.items():
        assert split.embeddings is not None
        path = split.embeddings
        readers = _in_folder(path) if path.is_dir() else _in_hdf5(path, files)
        names = _matched(split.clips, readers, path)
        for number, (clip, duration) in enumerate(zip(names, split.durations, strict=True)):
            found[name, number] = GivenClip(f"{path}, '{clip}'", duration, readers[clip])
    return found


def as_vectors(array: NDArray[Any], place: str) -> Vectors:
    shape = array.shape
    if array.ndim > 2 and len(array) == 1 and shape[1] > 1:  # saved as a batch of one
        array = array[0]
    if array.ndim == 2:
        array = array[:, None]
    if array.ndim != 3 or not array.size or array.shape[1] > MOST_LAYERS:
        raise InputError(
            f"{place}: the shape must be (steps, dims) or (steps, layers, dims), got {shape}."
        )
    if array.dtype.kind not in "fiu" or not (np.abs(array) <= np.finfo(np.float16).max).all():
        raise InputError(f"{place}: every value must be a number between -65504 and 65504.")
    return np.ascontiguousarray(array, np.float16)


def step_length(clips: Sequence[GivenClip], steps: Sequence[int], usual_clip: Seconds) -> Seconds:
    """Arrays of one size are padded to the usual clip. Others last as long as their own."""
    padded = len(set(steps)) == 1
    if padded and usual_clip <= PADDED_TO.get(steps[0], -SLACK) + SLACK:
        usual_clip = PADDED_TO[steps[0]]
    spans = [usual_clip if padded else clip.duration for clip in clips]
    step = float(np.median(np.divide(spans, steps)))
    if step < SHORTEST_STEP:
        raise InputError(
            f"{clips[0].place}: {steps[0]:,} steps are too many for {spans[0]:.3g} s. Put time on "
            "the first axis, and cut off what stands for padding."
        )
    for clip, count in zip(clips, steps, strict=True):
        excess = count * step - clip.duration
        if (-excess if padded else abs(excess)) > SLACK + 2 * step:
            raise InputError(
                f"{clip.place}: {counted(count, 'step')} of {step:.3g} s, the rate of the other "
                f"clips, cover {count * step:.3g} s, but the audio lasts {clip.duration:.3g} s."
            )
    return step


def _survey(corpus: Corpus, track: Track) -> tuple[str, str, Seconds]:
    """The shape of a step, a digest of the arrays, and the length of a step."""
    content, shapes, changes = hashlib.sha256(), [], np.zeros(2)
    with ExitStack() as files:
        clips = list(given_clips(corpus, files).values())
        for clip in track(clips, len(clips), "Checking embeddings"):
            vectors = clip.vectors()
            content.update(vectors.data)
            shapes.append(vectors.shape)
            changes += _changes(vectors)
            if shapes[-1][1:] != shapes[0][1:]:
                raise InputError(
                    f"{clip.place}: a step has (layers, dims) of {shapes[-1][1:]}, but "
                    f"{shapes[0][1:]} in {clips[0].place}. Is time on the first axis?"
                )
    if changes[0] > 1.25 * changes[1]:
        raise InputError(
            f"{clips[0].place}: the axes look swapped, since the values change more from step to "
            "step than from one dimension to the next. Save .npy files as (steps, dims), and "
            "HDF5 as (clips, dims, steps)."
        )
    durations = [clip.duration for clip in clips]
    usual_clip = float(np.percentile(durations, 95, method="lower"))
    step = step_length(clips, [shape[0] for shape in shapes], usual_clip)
    return str(shapes[0][1:]), digest(content.hexdigest(), shapes), round(step, 6)


def _changes(vectors: Vectors) -> list[float]:
    """Between neighbouring steps, and between neighbouring dimensions, which are unrelated."""
    corner = vectors[:64, -1, :64].astype(np.float32)
    if min(corner.shape) < 2:
        return [0.0, 0.0]
    return [float(np.abs(np.diff(corner, axis=axis)).mean()) for axis in (0, 1)]


def _matched(clips: Sequence[str], readers: dict[str, Reader], path: Path) -> list[str]:
    """By the clip's whole name or, as the baseline writes them, by its stem if that is unique."""
    stems = [PurePosixPath(clip).name for clip in clips]
    by_stem = len(set(stems)) == len(stems) and not all(clip in readers for clip in clips)
    names = stems if by_stem else list(clips)
    if missing := [name for name in names if name not in readers]:
        raise InputError(
            f"{path} has no embeddings for {counted(len(missing), 'clip')}, such as '{missing[0]}'."
        )
    return names


def _in_folder(folder: Path) -> dict[str, Reader]:
    return {
        clip_name(file.relative_to(folder).with_suffix("").as_posix()): partial(_read_npy, file)
        for file in files_under(folder, [".npy"])
    }


def _read_npy(path: Path) -> NDArray[Any]:
    return np.lib.format.open_memmap(path, "r")


def _in_hdf5(path: Path, files: ExitStack) -> dict[str, Reader]:
    require_extra("h5py", f"Reading {path}")
    import h5py

    try:
        file = files.enter_context(h5py.File(path))
        names, arrays = file["filenames"].asstr("utf-8")[:], file["frame_embeddings"]
    except (OSError, KeyError, TypeError):
        raise InputError(
            f"{path} is neither a folder of .npy files nor an HDF5 file with the datasets "
            "'filenames' and 'frame_embeddings'."
        ) from None
    if arrays.ndim != 3 or len(arrays) != len(names):
        raise InputError(
            f"{path}: frame_embeddings must have the shape ({len(names)} clips, dims, steps), "
            f"got {arrays.shape}."
        )

    def read(row: int) -> NDArray[Any]:
        return np.asarray(arrays[row]).T

    return {clip_name(name): partial(read, row) for row, name in enumerate(names)}
