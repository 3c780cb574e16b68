"""Embeddings of audio: from a frozen pretrained encoder, or from files that a corpus brings."""

from sedcore.encoders.corpora import Source, resolve, with_embeddings

__all__ = ["Source", "resolve", "with_embeddings"]
