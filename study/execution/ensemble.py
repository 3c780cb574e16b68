"""Computes a teacher's predictions on the workers, a member to each."""

from collections.abc import Iterator
from functools import partial

from sedcore.detector import Decoder
from sedcore.model_file import load_detector
from sedcore.scoring.metrics import ALWAYS_RECORDED
from sedcore.training.config import TrainingConfig
from sedcore.training.teacher import MemberPredictions, combine
from study.execution.machines import Machines
from study.execution.queue import as_columns
from study.execution.resources import Allocation
from study.execution.watcher import Watcher
from study.ledger.manifest import TeacherScores
from study.planning.planner import Planner
from study.planning.teacher import Teacher


def compute_predictions(
    teacher: Teacher, planner: Planner, machines: Machines, allocation: Allocation, watcher: Watcher
) -> None:
    import ray

    from trainables.tasks import member_predictions

    pending = []
    for model in teacher.models:
        features = load_detector(model, "cpu").features
        corpus = planner.data.view(features)
        shared = machines.share(features, partial(planner.data.view, features))
        arguments = planner.study.methods, model.read_bytes(), shared
        pending.append(machines.submit(member_predictions, allocation, *arguments))

    def in_order() -> Iterator[MemberPredictions]:
        while pending:
            yield ray.get(pending.pop(0))

    members = watcher.track(in_order(), len(pending), "Predicting with the teacher")
    decoder = Decoder.fitted(corpus, TrainingConfig.median_share)
    metrics = list(dict.fromkeys([*ALWAYS_RECORDED, planner.study.spec.metric]))
    predictions, scores = combine(members, corpus, decoder, metrics)
    overall, per_class = as_columns(scores)
    teacher.save(
        predictions,
        TeacherScores(members=len(teacher.models), metrics=overall, per_class=per_class),
    )
