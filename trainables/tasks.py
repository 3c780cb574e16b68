"""One-off work for a worker, outside Tune."""

from sedcore.data.corpus import Corpus
from sedcore.model_file import deserialise
from sedcore.training.config import TrainingConfig
from sedcore.training.methods import trainer_class
from sedcore.training.teacher import MemberPredictions, predict_member
from sedcore.training.timing import estimate_seconds
from trainables.worker import ready_device


def member_predictions(
    threads: int, methods: list[str], model: bytes, corpus: Corpus
) -> MemberPredictions:
    for method in methods:  # importing a user's trainer makes its network loadable
        trainer_class(method)
    return predict_member(deserialise(model, ready_device(threads)), corpus)


def run_seconds(threads: int, method: str, config: TrainingConfig, corpus: Corpus) -> float:
    return estimate_seconds(trainer_class(method), config, corpus, ready_device(threads))
