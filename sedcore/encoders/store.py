"""The cache of embeddings: for each corpus and encoder, a file of vectors and an index of clips.

Vectors are appended in the corpus's order, so the finished file is the one array that training
maps. The index is replaced only after they are on disk: interrupted work goes on from there.
"""

import json
import os
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeVar, cast

import numpy as np
from filelock import FileLock

from sedcore.data.embeddings import Vectors
from sedcore.data.labels import Seconds
from sedcore.data.windows import Indices
from sedcore.files import cache_folder, digest, write_whole

T = TypeVar("T")
SAVE_SECONDS = 5.0


class Part(NamedTuple):
    """A clip's next steps."""

    vectors: Vectors
    step_seconds: Seconds
    is_last: bool


class Stored(NamedTuple):
    vectors: Vectors
    step_seconds: Seconds
    edges: Indices


@dataclass
class _Index:
    file: str = field(default_factory=lambda: f"{uuid.uuid4().hex}.float16")
    shape: Sequence[int] = (0, 0)
    """(layers, dims)"""
    step_seconds: Seconds = 0.0
    keys: list[str] = field(default_factory=list)
    edges: list[int] = field(default_factory=lambda: [0])

    @property
    def size(self) -> int:
        return self.edges[-1] * self.shape[0] * self.shape[1] * np.float16().itemsize


def cached_embeddings(
    name: str, keys: list[str], compute: Callable[[list[int]], Iterable[Part]]
) -> Stored:
    """The vectors of `keys`, in order. `compute` gets the places of those that are missing."""
    folder = cache_folder() / "embeddings" / name
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        index = _read_index(folder)
        if set(keys).isdisjoint(index.keys):
            index = _Index()
        known = set(index.keys)
        if missing := [place for place, key in enumerate(keys) if key not in known]:
            _append(folder, index, [keys[place] for place in missing], compute(missing))
        if index.keys != keys:
            old, index = index, _Index()
            _append(folder, index, keys, _parts(folder, old, keys), is_a_copy=True)
        for leftover in set(folder.glob("*.float16")) - {folder / index.file}:
            leftover.unlink()
        return Stored(_vectors(folder, index), index.step_seconds, np.array(index.edges))


def remembered(files: Sequence[Path], compute: Callable[[], T], *also: object) -> T:
    """A JSON value that takes long to read from `files`, kept for as long as they are untouched."""
    stamps = [
        (file, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for file in files for s in [file.stat()]
    ]
    note = cache_folder() / "embeddings" / f"{digest(stamps, also)}.json"
    with suppress(FileNotFoundError, ValueError):
        return cast(T, json.loads(note.read_bytes()))
    value = compute()
    write_whole(note, json.dumps(value))
    return value


def _read_index(folder: Path) -> _Index:
    """A damaged cache is an empty one."""
    with suppress(FileNotFoundError, ValueError, TypeError):
        index = _Index(**json.loads((folder / "index.json").read_bytes()))
        if (folder / index.file).stat().st_size >= index.size:
            return index
    return _Index()


def _append(
    folder: Path, index: _Index, keys: Sequence[str], parts: Iterable[Part], is_a_copy: bool = False
) -> None:
    def save() -> None:
        if is_a_copy and len(index.keys) < len(keys):  # the original holds more
            return
        file.flush()
        os.fsync(file.fileno())
        write_whole(folder / "index.json", json.dumps(asdict(index)))

    with (folder / index.file).open("ab") as file:
        file.truncate(index.size)
        upcoming, end, saved = iter(keys), index.edges[-1], time.monotonic()
        try:
            for part in parts:
                file.write(part.vectors.tobytes())
                index.shape, index.step_seconds = part.vectors.shape[1:], part.step_seconds
                end += len(part.vectors)
                if part.is_last:
                    index.edges.append(end)
                    index.keys.append(next(upcoming))
                if time.monotonic() - saved > SAVE_SECONDS:
                    save()
                    saved = time.monotonic()
        finally:
            del index.edges[len(index.keys) + 1 :]  # Ctrl-C may fall between the two appends
            if index.keys:
                save()


def _vectors(folder: Path, index: _Index) -> Vectors:
    shape = index.edges[-1], *index.shape
    return np.asarray(np.memmap(folder / index.file, np.float16, "r", shape=shape))


def _parts(folder: Path, index: _Index, keys: Sequence[str]) -> Iterator[Part]:
    vectors, places = _vectors(folder, index), {key: n for n, key in enumerate(index.keys)}
    for key in keys:
        first, end = index.edges[places[key] : places[key] + 2]
        yield Part(vectors[first:end], index.step_seconds, is_last=True)
