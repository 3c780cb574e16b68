"""From an encoder's name to a corpus with embeddings."""

import logging
import math
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sedcore.data.bandwidth import discarded_classes
from sedcore.data.cache import DECODING_CODE
from sedcore.data.corpus import Corpus
from sedcore.data.embeddings import GIVEN, Embeddings, Encoder, Vectors
from sedcore.encoders.family import SAMPLE_RATE
from sedcore.encoders.frozen import Frozen, Weights
from sedcore.encoders.given import Given, find_given, given_clips
from sedcore.encoders.pieces import Cutting, Piece, in_jobs, piece_seconds
from sedcore.encoders.pretrained import Pretrained, find_again, find_pretrained
from sedcore.encoders.store import Part, cached_embeddings
from sedcore.errors import InputError
from sedcore.files import digest
from sedcore.hardware import best_device, resolve_precision
from sedcore.progress import Track, silently
from sedcore.source_code import source_digest

Source = Pretrained | Given
Run = Callable[[Weights, Iterator[list[Piece]]], Iterable[tuple[list[Piece], list[Vectors]]]]
"""Gives each job back with its pieces' vectors, in order."""


class _Clip(NamedTuple):
    first_frame: int
    split: str
    number: int
    path: Path
    content: str


def resolve(name: str | Encoder, corpus: Corpus, track: Track = silently) -> Source:
    """Finds and checks an encoder: a Hugging Face name, a folder, "given", or a model's own.

    The result's `identity` changes whenever the same audio would get other embeddings.
    """
    if isinstance(name, Encoder):
        return find_given(corpus, track) if name.name == GIVEN else find_again(name)
    if name == GIVEN:
        return find_given(corpus, track)
    _check_bandwidth(name, corpus)
    return find_pretrained(name)


def _check_bandwidth(name: str, corpus: Corpus) -> None:
    """The log-mel frames still hold what an encoder misses, so it may serve the other classes."""
    if not (lost := discarded_classes(corpus.splits.values(), SAMPLE_RATE)):
        return
    finding = (
        f"The encoder {name} hears nothing above {SAMPLE_RATE / 2:,.0f} Hz, whatever "
        f"features.sample_rate is, and most of the energy of {', '.join(map(repr, lost))} lies "
        "there."
    )
    if len(lost) == len(corpus.classes):
        raise InputError(f"{finding} Set encoder to null, or bring embeddings with '{GIVEN}'.")
    logging.getLogger(__name__).warning("%s Only the log-mel frames will hold it.", finding)


def run_here(
    weights: Weights, jobs: Iterator[list[Piece]]
) -> Iterator[tuple[list[Piece], list[Vectors]]]:
    device = best_device()
    frozen = Frozen(weights, device, resolve_precision("auto", device))
    return ((job, frozen.embed(job)) for job in jobs)


def with_embeddings(
    corpus: Corpus, encoder: Source, track: Track = silently, run: Run = run_here
) -> Corpus:
    """The corpus with its embeddings. `run` is called only if the cache lacks some."""
    clips = sorted(
        _Clip(int(start), name, number, split.paths[number], split.contents[number])
        for name, split in corpus.splits.items()
        for number, start in enumerate(split.starts)
    )
    seconds = piece_seconds(corpus.window, corpus.features.frame_seconds)

    def compute(missing: list[int]) -> Iterator[Part]:
        wanted = [clips[place] for place in missing]
        if isinstance(encoder, Given):
            parts, doing = _copied(corpus, encoder, wanted), "Reading embeddings"
        else:
            parts, doing = _computed(encoder, seconds, wanted, run), "Computing embeddings"
        return _tracked(parts, len(wanted), doing, track)

    home = os.path.commonpath([clip.path.absolute().parent for clip in clips])
    decoding = source_digest(DECODING_CODE)
    keys = [digest(encoder.identity, seconds, decoding, clip.content) for clip in clips]
    if isinstance(encoder, Given):  # two clips with the same audio may bring different arrays
        keys = [digest(key, clip.split, clip.number) for key, clip in zip(keys, clips, strict=True)]
    stored = cached_embeddings(digest(home, encoder.encoder.name), keys, compute)
    first_frames = np.array([clip.first_frame for clip in clips])
    embeddings = Embeddings(encoder.encoder, *stored, first_frames, corpus.features.frame_seconds)
    return replace(corpus, embeddings=embeddings)


def _tracked(parts: Iterator[Part], clips: int, doing: str, track: Track) -> Iterator[Part]:
    """Counts clips, each of which may come in several parts."""
    for _ in track(range(clips), clips, doing):
        while not (part := next(parts)).is_last:
            yield part
        yield part


def _computed(encoder: Pretrained, seconds: int, clips: list[_Clip], run: Run) -> Iterator[Part]:
    weights = Weights.read(encoder)
    cutting = Cutting.of(weights.outline(), seconds)
    for job, results in run(weights, in_jobs((clip.path for clip in clips), cutting)):
        for piece, vectors in zip(job, results, strict=True):
            yield Part(vectors, cutting.step_seconds, piece.is_last)


def _copied(corpus: Corpus, encoder: Given, clips: list[_Clip]) -> Iterator[Part]:
    with ExitStack() as files:
        given = given_clips(corpus, files)
        for clip in clips:
            brought, step = given[clip.split, clip.number], encoder.step_seconds
            without_padding = brought.vectors()[: math.ceil(brought.duration / step)]
            yield Part(without_padding, step, is_last=True)
