"""What must hold for every bundled method, in each of its recorded variants."""

from dataclasses import asdict

import pytest
import torch

from search_spaces.configs import flatten
from sedcore.training.guided import GuidedConfig, GuidedLearning
from sedcore.training.timing import estimate_seconds
from tests.stored_curves.recording import CASES, CRNN
from tests.support.corpora import CPU, trained
from tests.support.random_corpus import trainer_on_random_corpus

VARIANTS = [
    pytest.param(method, values, id=f"{method}-{case}")
    for method, cases in CASES.items()
    for case, values in cases.items()
]
OTHER_WORDS = {
    "encoder": "given",
    "teacher_architecture": "student",
    "extra_metrics": ["segment_f1"],
}


def another(name, value):
    if name in OTHER_WORDS:
        return OTHER_WORDS[name]
    if isinstance(value, tuple):
        return [another(name, item) for item in value]
    if isinstance(value, bool):
        return not value
    return value + 2 if isinstance(value, int) else (value or 0.5) / 2


@pytest.mark.parametrize(("method", "values"), VARIANTS)
def test_unread_fields_change_nothing(method, values):
    values = values | {"epochs": 2}
    trainer = trainer_on_random_corpus(method, values)
    present = {".".join(keys): value for keys, value in flatten(asdict(trainer.config))}
    unread = trainer.unread_fields(trainer.config)
    changed = trainer_on_random_corpus(method, values | {n: another(n, present[n]) for n in unread})
    assert trained(changed).curve == trained(trainer).curve


def test_a_subclass_may_read_what_its_parent_does_not():
    class Own(GuidedLearning):
        pass

    config = GuidedConfig(gamma=1.0)
    assert "start_epoch" in GuidedLearning.unread_fields(config)
    assert Own.unread_fields(config) == {"extra_metrics"}


@pytest.mark.parametrize(("method", "values"), VARIANTS)
def test_a_step_stays_on_its_device_and_reads_no_value_back(method, values):
    """The meta device refuses both a stray CPU tensor and any look at a value."""
    trainer = trainer_on_random_corpus(method, values, device=torch.device("meta"))
    trainer.epoch = trainer.config.epochs
    if trainer.head_start_inputs(trainer.config):
        trainer.head_start_steps(1)
    loss = trainer.train_step(next(trainer.data.batches(trainer.draws())))
    assert loss.is_meta
    assert all(weight.grad.is_meta for weight in trainer.detector.network.parameters())


def test_a_run_can_be_timed_before_its_encoder_has_run(corpus):
    trainer = trainer_on_random_corpus("crnn", CRNN | {"encoder": "given"})
    assert estimate_seconds(type(trainer), trainer.config, corpus, CPU) > 0
