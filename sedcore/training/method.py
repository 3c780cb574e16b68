"""What a study asks of a method before any run exists."""

import math
from abc import ABC
from collections.abc import Mapping
from dataclasses import fields
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from sedcore.data.corpus import Corpus
from sedcore.data.embeddings import GIVEN, Embeddings, Encoder
from sedcore.errors import InputError
from sedcore.training.config import EncoderConfig, TrainingConfig

ConfigT = TypeVar("ConfigT", bound=TrainingConfig)


class Method(ABC, Generic[ConfigT]):
    config_type: ClassVar[type[TrainingConfig]] = TrainingConfig
    quick: ClassVar[Mapping[str, Any]] = {}
    """What the `quick` preset changes. The config's defaults are the `paper` preset."""
    behaviour: ClassVar[int] = 1
    """Goes up when a bundled method's arithmetic changes, so that its stored runs train again."""
    needs_unlabeled: ClassVar[bool] = False
    needs_ensemble: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "unread_fields" not in vars(cls):  # a subclass may read what its parent does not
            setattr(cls, "unread_fields", vars(Method)["unread_fields"])  # noqa: B010

    @classmethod
    def unread_fields(cls, config: ConfigT) -> set[str]:
        """The dotted fields that cannot affect this training, and so stay out of its key.

        A field whose own value is the reason must not be among them.
        """
        return {"extra_metrics"}

    @classmethod
    def head_start_inputs(cls, config: ConfigT) -> dict[str, Any] | None:
        """Beside the seed and the data, all that the head start depends on. None without one."""
        return None

    @classmethod
    def encoder_of(cls, config: ConfigT) -> str | None:
        """The encoder whose embeddings this training reads."""
        return config.encoder if isinstance(config, EncoderConfig) else None

    @classmethod
    def check(cls, config: ConfigT, corpus: Corpus) -> None:
        """Refuses a corpus that this method cannot train on, before anything starts."""
        if cls.needs_unlabeled and "unlabeled" not in corpus.splits:
            raise InputError("it learns from unlabelled clips, and the corpus has none.")

    @classmethod
    def activations(cls, config: ConfigT, corpus: Corpus) -> int:
        """Roughly how many values a step holds for each clip, for fitting runs into memory."""
        return 64 * corpus.window * corpus.features.mel_bands + cls.embedding_values(config, corpus)

    @classmethod
    def embedding_values(cls, config: ConfigT, corpus: Corpus) -> int:
        """In one clip's embeddings."""
        if not cls.encoder_of(config):
            return 0
        embeddings = expected_embeddings(corpus)
        return math.prod(embeddings.shape) * embeddings.steps_in(corpus.window)


def expected_embeddings(corpus: Corpus) -> Embeddings:
    """The corpus's own or, until the encoder has run, zeros of the size of AST's."""
    return corpus.embeddings or Embeddings(
        encoder=Encoder(GIVEN, "zeros"),
        vectors=np.zeros((1, 4, 768), np.float16),
        step_seconds=0.1,
        edges=np.array([0, 1]),
        first_frames=np.array([0]),
        frame_seconds=corpus.features.frame_seconds,
    )


def fields_under(group: str, config: TrainingConfig) -> set[str]:
    return {f"{group}.{field.name}" for field in fields(getattr(config, group))}
