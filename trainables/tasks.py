"""One-off work for a worker, outside Tune."""

from collections.abc import Sequence

from sedcore.data.corpus import Corpus
from sedcore.model_file import deserialise
from sedcore.training.ensemble import EnsemblePredictions, predict_member
from sedcore.training.methods import trainer_class
from trainables.worker import ready_device


def member_predictions(
    threads: int, trainers: Sequence[str], model: bytes, corpus: Corpus, parts: Sequence[str]
) -> dict[str, EnsemblePredictions]:
    for name in trainers:  # importing a user's trainer makes its network loadable
        trainer_class(name)
    return predict_member(deserialise(model, ready_device(threads)), corpus, parts)
