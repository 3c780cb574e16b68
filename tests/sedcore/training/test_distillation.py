from math import log

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from sedcore.training.augmentation import class_lengths, place_masks, random_lengths
from sedcore.training.curriculum import difficulty, select, share_in_use
from sedcore.training.masking import loss_mask, masked_frame_loss
from tests.support.corpora import quick_trainer


def generator(seed=0):
    return torch.Generator().manual_seed(seed)


def test_difficulty_is_the_largest_disagreement():
    teacher, student = (
        torch.tensor([[0.9, 0.1], [0.5, 0.2]]),
        torch.tensor([[0.6, 0.2], [0.5, 0.9]]),
    )
    assert_close(difficulty(teacher, student), torch.tensor([0.3, 0.7]))


def test_each_stage_takes_a_third_of_the_run():
    shares = [share_in_use(epoch, 30, (0.2, 0.4, 1)) for epoch in range(1, 31)]
    assert shares == [0.2] * 10 + [0.4] * 10 + [1] * 10


@pytest.mark.parametrize(
    ("order", "stages"),
    [("easy", [[3], [1, 3], [0, 1, 2, 3, 4]]), ("hard", [[2], [0, 2], [0, 1, 2, 3, 4]])],
)
def test_the_stages_of_both_orders(order, stages):
    mu = torch.tensor([0.7, 0.2, 0.9, 0.1, 0.5])
    assert [select(mu, order, share).tolist() for share in (0.2, 0.4, 1)] == stages


def test_clips_are_ranked_each_generation_and_every_order_takes_the_same_steps(corpus):
    values = {"epochs": 12, "generation_epochs": 2, "steps_per_epoch": None}
    easy, everything = (
        quick_trainer("distillation", corpus, order=o, **values) for o in ("easy", "all")
    )
    rankings, pools = [], []
    while not easy.finished:
        easy.advance()
        everything.advance()
        rankings.append(tuple(easy.memory["difficulty"].tolist()))
        pools.append(len(easy.curriculum()))
    assert pools == [6] * 4 + [12] * 4 + [30] * 4
    assert rankings[1] != rankings[3] != rankings[5] != rankings[7]
    assert easy.step == everything.step == 12 * 8


TAGS = torch.tensor([[0.9, 0.2]])
FRAMES = torch.tensor([[[0, 0], [0, 0], [0.8, 0], [0.3, 0], [0, 0]]])


@pytest.mark.parametrize(
    ("kind", "buffer", "first_class", "second_class"),
    [
        ("none", 1, [1, 1, 1, 1, 1], [1, 1, 1, 1, 1]),
        ("event", 1, [1, 1, 1, 1, 1], [0, 0, 0, 0, 0]),
        ("segment", 0, [0, 0, 1, 0, 0], [0, 0, 1, 0, 0]),
        ("segment", 1, [0, 1, 1, 1, 0], [0, 1, 1, 1, 0]),
        ("segment", 9, [1, 1, 1, 1, 1], [1, 1, 1, 1, 1]),
    ],
)
def test_each_mask(kind, buffer, first_class, second_class):
    assert loss_mask(kind, TAGS, FRAMES, buffer)[0].T.int().tolist() == [first_class, second_class]


def test_the_strong_loss_is_a_mean_over_the_kept_cells():
    logits, targets = torch.tensor([0.8, 0.4, 0.01]).logit(), torch.tensor([1.0, 0, 1])
    loss = masked_frame_loss(logits, targets, torch.tensor([True, True, False]))
    assert loss.item() == pytest.approx(-(log(0.8) + log(0.6)) / 2)


@pytest.mark.parametrize("kind", ["event", "segment"])
def test_an_empty_mask_gives_no_loss_and_no_gradient(kind):
    logits, silence = torch.ones(1, 5, 2, requires_grad=True), torch.zeros(1, 5, 2)
    loss = masked_frame_loss(logits, silence, loss_mask(kind, torch.zeros(1, 2), silence, 1))
    loss.backward()
    assert loss.item() == 0
    assert not logits.grad.any()


def test_custom_masks_take_the_lengths_of_the_two_highest_present_classes():
    tags = torch.tensor([[0.6, 0.9, 0.7], [0.1, 0.2, 0.5], [0.0, 0.4, 0.1]])
    lengths = class_lengths(tags, torch.tensor([2, 5, 9]), generator())
    assert lengths.tolist() == [[5, 9], [9, 0], [0, 0]]


def test_ties_between_classes_are_broken_at_random():
    lengths = class_lengths(torch.ones(200, 3), torch.tensor([2, 5, 9]), generator())
    assert {tuple(sorted(pair)) for pair in lengths.tolist()} == {(2, 5), (2, 9), (5, 9)}


def test_a_custom_mask_is_a_quarter_of_the_median_event(corpus):
    events = [e for clip in corpus.splits["strong"].events for e in clip if e.label == "siren"]
    median = np.median([event.offset - event.onset for event in events])
    assert quick_trainer("distillation", corpus).custom_mask_frames[1] == round(median / 4 / 0.08)


def test_standard_lengths_are_uniform_up_to_the_longest():
    assert set(random_lengths(torch.full((100,), 3), generator()).flatten().tolist()) == {
        0,
        1,
        2,
        3,
    }


@given(st.integers(0, 12), st.integers(1, 10), st.integers(0, 99))
def test_a_mask_is_one_stretch_of_its_length_within_the_clip(length, extent, seed):
    mask = place_masks(torch.tensor([[length]]), torch.tensor([extent]), 10, generator(seed))[0]
    where = mask.nonzero().flatten()
    assert len(where) == min(length, extent)
    assert (where.diff() == 1).all()
    assert not mask[extent:].any()


def test_augmentation_moves_nothing_and_both_variants_share_their_frequency_masks(corpus):
    features = torch.arange(6 * 25 * 20.0).view(6, 25, 20)
    valid, tags = torch.ones(6, 25, dtype=torch.bool), torch.ones(6, 3)
    changed = {}
    for kind in ("custom", "standard", "none"):
        trainer = quick_trainer("distillation", corpus, augmentation=kind, order="all")
        trainer.epoch = 1
        trainer.draws()
        augmented = trainer.augment(features, valid, tags)
        changed[kind] = augmented != features
        means = features.mean(dim=(1, 2), keepdim=True).expand_as(features)
        assert augmented[changed[kind]].equal(means[changed[kind]])
    assert not changed["none"].any()
    assert changed["custom"].all(dim=1).any()
    assert changed["custom"].all(dim=1).equal(changed["standard"].all(dim=1))
    assert not changed["custom"].all(dim=2).equal(changed["standard"].all(dim=2))


def test_targets_are_true_labels_where_they_exist_and_the_teachers_elsewhere(corpus):
    trainer = quick_trainer("distillation", corpus)
    tags, frames = (target.numpy() for target in trainer.targets)
    data, teacher = trainer.data, trainer.ensemble
    weak_tags = [[label in on for label in corpus.classes] for on in corpus.splits["weak"].tags]
    np.testing.assert_array_equal(tags[data.weak], weak_tags)
    np.testing.assert_array_equal(tags[data.unlabeled], teacher.tags[data.unlabeled])
    for part in (data.weak, data.unlabeled):
        np.testing.assert_array_equal(
            frames[part], teacher.frames[part] * (tags[part] >= 0.5)[:, None]
        )
    centres = (np.arange(25) + 0.5) * 0.08
    for target, events in zip(frames[data.strong], corpus.splits["strong"].events, strict=True):
        for column, label in enumerate(corpus.classes):
            inside = [any(a <= t < b for a, b, name in events if name == label) for t in centres]
            np.testing.assert_array_equal(target[:, column], inside)


def test_a_batchs_features_are_those_of_its_targets_clips(corpus):
    trainer = quick_trainer("distillation", corpus)
    [batch] = trainer.data.batches([trainer.data.strong[[4]]])
    start = corpus.splits["strong"].starts[4]
    np.testing.assert_array_equal(batch.features[0], corpus.frames[start : start + 25])
    assert batch.windows.tolist() == [24 + 30 + 4]
