import json
from math import log

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from sedcore.training.guided import guided_loss
from sedcore.training.schedules import one_cycle
from sedcore.training.timing import head_start_seconds
from sedcore.training.trainer import DivergedError
from tests.stored_curves.recording import BOTH, HEAD_START
from tests.support.corpora import CPU, trained
from tests.support.random_corpus import trainer_on_random_corpus


def started(method="guided_learning", seed=0, **values):
    return trainer_on_random_corpus(method, BOTH | HEAD_START | values, seed)


def inputs(trainer):
    return json.dumps(trainer.head_start_inputs(trainer.config))


def test_a_run_is_the_same_whether_it_made_or_loaded_its_head_start():
    maker, loader, alone = started(), started(), started()
    maker.train_head_start()
    loader.load_head_start(started(gamma=0.5, epochs=9).train_head_start())
    assert trained(maker).curve == trained(loader).curve == trained(alone).curve
    assert_close(loader.models.state_dict(), alone.models.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("change", "is_shared"),
    [
        ({"gamma": 0.5, "start_epoch": 0, "learning_rate": 0.1, "batch_size": 4}, True),
        ({"student.channels": [3, 3], "head_start.rate_after": 0.5}, True),
        ({"method": "weak_only", "model": "teacher"}, True),
        ({"teacher_architecture": "student"}, False),
        ({"teacher.dropout": 0.1}, False),
        ({"mixing_gain": 0.1}, False),
        ({"mixing_shift": 1}, False),
        ({"mixing_tilt": 0.5}, False),
        ({"mixing": False}, False),
        ({"strong_as_weak": True}, False),
        ({"disentangle": False}, False),
        ({"head_start.weight_decay": 0.5}, False),
        ({"encoder": "given"}, False),
    ],
)
def test_head_starts_are_equal_exactly_where_their_inputs_are(change, is_shared):
    one, other = started(), started(**change)
    assert (inputs(one) == inputs(other)) == is_shared
    assert (one.train_head_start() == other.train_head_start()) == is_shared


def test_the_published_method_has_no_head_start():
    trainer = trainer_on_random_corpus("guided_learning", BOTH)
    assert trainer.head_start_inputs(trainer.config) is None
    assert head_start_seconds(type(trainer), trainer.config, trainer.corpus, CPU) == 0


def test_ps_alone_gets_no_head_start():
    trainer = started("weak_only")
    assert trainer.head_start_inputs(trainer.config) is None


def test_the_head_start_teaches_pt_and_leaves_ps_alone():
    trainer, fresh = (
        started(**{"head_start.steps": 120, "teacher.dropout": 0.0, "mixing": False}),
        started(),
    )
    trainer.train_head_start()
    [batch] = trainer.data.batches([trainer.data.weak])
    trainer.models.eval()
    assert ((trainer.logits("teacher", batch).clip > 0) == batch.tags).float().mean() > 0.9
    assert_close(trainer.models["detector"].state_dict(), fresh.models["detector"].state_dict())


def test_pt_alone_is_the_pt_of_guided_learning_at_gamma_1():
    steady = {"teacher.dropout": 0.0, "teacher.input_noise": 0.0, "labelled_share": 0.5}
    guided = trained(started(gamma=1.0, **steady)).models["teacher"]
    alone = trained(started("weak_only", model="teacher", **steady)).models["detector"]
    assert_close(alone.head.clip_weight, guided.head.clip_weight, rtol=0, atol=1e-5)


def test_after_its_head_start_pt_learns_at_a_tenth_of_the_rate_with_its_statistics_kept():
    trainer = started(learning_rate=0.02)
    trainer.train_head_start()
    before = {name: value.clone() for name, value in trainer.models["teacher"].state_dict().items()}
    trainer.advance()
    after = trainer.models["teacher"].state_dict()
    assert [group["lr"] for group in trainer.optimiser.param_groups] == pytest.approx([0.02, 0.002])
    assert all(after[name].equal(before[name]) for name in before if "running" in name)
    assert not after["head.clip_weight"].equal(before["head.clip_weight"])


def test_a_frozen_pt_stays_as_it_is_and_ps_learns_its_tags():
    trainer = started(**{"head_start.rate_after": 0, "encoder": "given"})
    content = trainer.train_head_start()
    trained(trainer)
    untouched = started(encoder="given")
    untouched.load_head_start(content)
    assert_close(trainer.models["teacher"].state_dict(), untouched.models["teacher"].state_dict())
    assert not trainer.kept_detector().network.reads_embeddings

    [batch] = trainer.data.batches([np.array([0, 12])])  # a weak and an unlabelled clip
    trainer.models.eval()
    student, teacher = (trainer.logits(name, batch).clip.sigmoid() for name in trainer.models)
    targets = torch.stack([batch.tags[0], teacher[1].round()])
    assert_close(trainer.loss(batch), -(1 - (targets - student).abs()).log().mean())


def test_pt_learns_the_mixed_tags_and_ps_the_guides():
    student, teacher, guide = torch.tensor([[0.8, 0.3], [0.6, 0.9], [0.5, 0.2]]).logit()[..., None]
    tags, mixed, labelled = torch.zeros(2, 1), torch.ones(2, 1), torch.tensor([True, False])
    loss = guided_loss(student, teacher, tags, labelled, 0, teacher_tags=mixed, guide=guide)
    assert loss.item() == pytest.approx(-(log(1 - 0.8) + log(0.6) + log(1 - 0.3)) / 2)


@pytest.mark.parametrize("windows", [[0], [12], [0, 1], [12, 13]])
def test_a_batch_may_hold_clips_of_one_kind_alone(windows):
    trainer = started()
    trainer.advance()
    assert trainer.train_step(next(trainer.data.batches([np.array(windows)]))).isfinite()


def test_one_cycle():
    shares = [one_cycle(progress) for progress in (0, 0.15, 0.3, 0.65, 1)]
    assert shares == pytest.approx([0.04, 0.52, 1, 0.5, 0])


def test_a_head_start_can_diverge():
    with pytest.raises(DivergedError, match="after the head start"):
        started(**{"head_start.learning_rate": 1e30}).train_head_start()
