from math import log

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from sedcore.data.features import FeatureSettings
from sedcore.data.listing import list_corpus
from sedcore.data.loading import load_corpus
from sedcore.training.averaging import ramp, warmed_up_decay
from sedcore.training.guided import GuidedConfig, GuidedLearning, guided_loss, trust_in_student
from sedcore.training.mean_teacher import consistency_loss
from tests.support.corpora import CPU, quick_trainer, tiny_corpus, trained

# One class. The first clip is labelled 1; the second has no label.
TAGS, LABELLED = torch.tensor([[1.0], [0.0]]), torch.tensor([True, False])


def logits(*probabilities):
    return torch.tensor(probabilities).logit()[:, None].requires_grad_()


def published_loss(student, teacher, trust):
    return guided_loss(student, teacher, TAGS, LABELLED, trust, teacher_tags=TAGS, guide=teacher)


@pytest.mark.parametrize("trust", [0, 0.25, 1])
def test_each_term_of_the_loss(trust):
    student_on_label, teacher_on_label = -log(0.8), -log(0.6)
    student_on_teachers_tag, teacher_on_students_tag = -log(0.3), -log(1 - 0.9)
    expected = student_on_label + teacher_on_label + student_on_teachers_tag
    expected += trust * teacher_on_students_tag
    loss = published_loss(logits(0.8, 0.3), logits(0.6, 0.9), trust)
    assert loss.item() == pytest.approx(expected / 2)


@pytest.mark.parametrize("trust", [0, 0.25])
def test_no_gradient_flows_through_pseudo_labels(trust):
    student, teacher = logits(0.8, 0.3), logits(0.6, 0.9)
    published_loss(student, teacher, trust).backward()
    # Cross-entropy's gradient is the probability minus the target, over the batch's size.
    assert_close(student.grad[:, 0], torch.tensor([0.8 - 1, 0.3 - 1]) / 2)
    assert_close(teacher.grad[:, 0], torch.tensor([0.6 - 1, trust * (0.9 - 0)]) / 2)


def test_the_ramp():
    weights = [trust_in_student(epoch, gamma=0.99, start_epoch=5) for epoch in (1, 5, 6, 7, 100)]
    assert weights == pytest.approx([0, 0, 0.01, 0.0199, 0.6151], abs=1e-4)
    assert trust_in_student(100, gamma=1, start_epoch=5) == 0


def test_the_paper_models_take_a_training_step(tmp_path):
    sizes = {"weak": 3, "unlabeled": 2, "strong": 0, "validation": 1, "test": 0, "seconds": 10}
    corpus = load_corpus(list_corpus(tiny_corpus(tmp_path, **sizes)), FeatureSettings())
    config = GuidedConfig(batch_size=4, labelled_share=0.5, steps_per_epoch=1, precision="float32")
    trainer = GuidedLearning(config, corpus, 0, CPU)
    before = {name: weight.clone() for name, weight in trainer.models.named_parameters()}
    trainer.epoch = 1
    assert 0 < trainer.train_epoch() < 10
    unmoved = [n for n, weight in trainer.models.named_parameters() if weight.equal(before[n])]
    assert all(name.endswith(("conv.bias", "frame_bias")) for name in unmoved)  # no gradient


def test_weak_only_starts_like_guided_learning_and_sees_the_same_labelled_clips(corpus):
    guided, weak = (quick_trainer(method, corpus) for method in ("guided_learning", "weak_only"))
    assert_close(weak.models["detector"].state_dict(), guided.models["detector"].state_dict())
    guided.epoch = weak.epoch = 3
    for ours, theirs in zip(weak.draws(), guided.draws(), strict=True):
        assert ours.tolist() == [window for window in theirs if window < 24]


@pytest.mark.parametrize(("same_budget", "steps"), [(True, 3), (False, 2)])
def test_an_epoch_is_one_pass(corpus, same_budget, steps):
    values = {"steps_per_epoch": None, "labelled_share": None, "same_budget": same_budget}
    trainer = quick_trainer("weak_only", corpus, batch_size=18, **values)
    trainer.epoch = 1
    assert len(trainer.draws()) == steps
    assert set(np.concatenate(trainer.draws())) == set(range(24))


@pytest.mark.parametrize(("strong_as_weak", "labelled"), [(False, 24), (True, 33)])
def test_strong_clips_count_only_on_request(corpus, strong_as_weak, labelled):
    trainer = quick_trainer("guided_learning", corpus, strong_as_weak=strong_as_weak)
    assert len(trainer.labelled) == labelled


def test_mean_teachers_schedules_and_loss():
    assert [warmed_up_decay(step, 0.999) for step in (1, 2, 4, 5000)] == [0, 0.5, 0.75, 0.999]
    assert [ramp(e, 10) for e in (0, 5, 10, 20)] == pytest.approx([np.exp(-5), np.exp(-1.25), 1, 1])
    assert consistency_loss(logits(0.8), logits(0.6)).item() == pytest.approx(0.2**2)


def test_mean_teacher_averages_the_students_weights(corpus):
    one, two = (
        trained(quick_trainer("mean_teacher", corpus, epochs=1, steps_per_epoch=steps)).models
        for steps in (1, 2)
    )
    students = [models["detector"].head.clip_weight for models in (one, two)]
    assert_close(two["average"].head.clip_weight, sum(students) / 2)
