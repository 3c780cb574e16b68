"""What embedding a corpus would cost, without doing it."""

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import NoReturn

import numpy as np
import torch

from sedcore.data.corpus import Corpus
from sedcore.data.embeddings import Embeddings
from sedcore.data.labels import Seconds
from sedcore.encoders.corpora import Source, run_here, with_embeddings
from sedcore.encoders.family import SAMPLE_RATE
from sedcore.encoders.frozen import Weights
from sedcore.encoders.pieces import Piece

PROBED_PIECES = 4


class _NotCachedError(Exception):
    def __init__(self, weights: Weights, pieces: list[Piece]) -> None:
        self.weights, self.pieces = weights, pieces


def rehearsed(corpus: Corpus, encoder: Source) -> tuple[Corpus, Seconds]:
    """The corpus with its cached embeddings, else with blanks and the CPU time to fill them."""

    def stop(weights: Weights, jobs: Iterator[list[Piece]]) -> NoReturn:
        raise _NotCachedError(weights, next(jobs)[:PROBED_PIECES])

    try:
        return with_embeddings(corpus, encoder, run=stop), 0.0
    except _NotCachedError as missing:
        weights, pieces = missing.weights, missing.pieces
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        results = iter(run_here(weights, iter([pieces[:1], pieces])))
        _, [vectors] = next(results)  # the first call builds kernels
        start = time.perf_counter()
        next(results)
        seconds = time.perf_counter() - start
    finally:
        torch.set_num_threads(threads)
    heard = sum(len(piece.samples) for piece in pieces) / SAMPLE_RATE
    in_all = sum(sum(split.durations) for split in corpus.splits.values())
    starts = np.sort(np.concatenate([split.starts for split in corpus.splits.values()]))
    step = len(pieces[0].samples) / SAMPLE_RATE / (len(vectors) + pieces[0].repeated_steps)
    blanks = np.zeros((len(starts), *vectors.shape[1:]), np.float16)  # one step for each clip
    edges, frame_seconds = np.arange(len(starts) + 1), corpus.features.frame_seconds
    embeddings = Embeddings(encoder.encoder, blanks, step, edges, starts, frame_seconds)
    return replace(corpus, embeddings=embeddings), seconds * in_all / heard
