"""What a study asks of a method before any run exists."""

from abc import ABC
from collections.abc import Mapping
from dataclasses import fields
from typing import Any, ClassVar, Generic, TypeVar

from sedcore.data.corpus import Corpus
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
    needs_teacher: ClassVar[bool] = False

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
        """In one clip's embeddings. Until the encoder has run, as for 13 layers of 768 at 80 ms."""
        if not cls.encoder_of(config):
            return 0
        if corpus.embeddings is None:
            return round(13 * 768 * corpus.window * corpus.features.frame_seconds / 0.08)
        layers, dims = corpus.embeddings.shape
        return layers * dims * corpus.embeddings.steps_in(corpus.window)


def fields_under(group: str, config: TrainingConfig) -> set[str]:
    return {f"{group}.{field.name}" for field in fields(getattr(config, group))}
