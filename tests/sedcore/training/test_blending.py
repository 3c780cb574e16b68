import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

from sedcore.models.embedding_tagger import pooled_to
from sedcore.models.network import at_frame_rate
from sedcore.training.augmentation import shifted_bands, tilted_bands
from sedcore.training.blending import mix, mixup, rolled
from sedcore.training.data import Batch

QUIET, FRAMES = -20.0, 12


def sounding(onsets, frames_a_step=1):
    """Clip c holds class c for four frames. It shows in band c and in dimension c."""
    clips = len(onsets)
    labels = torch.zeros(clips, FRAMES, clips)
    for clip, onset in enumerate(onsets):
        labels[clip, onset : onset + 4, clip] = 1
    everything = torch.ones(clips, dtype=torch.bool)
    return Batch(
        features=QUIET * (1 - labels),
        valid=torch.ones(clips, FRAMES, dtype=torch.bool),
        tags=torch.eye(clips),
        labelled=everything,
        windows=torch.arange(clips),
        frames=labels,
        strong=everything,
        embeddings=labels.unflatten(1, (-1, frames_a_step)).mean(dim=2, keepdim=True),
        labelled_count=clips,
    )


def generator(seed):
    return torch.Generator().manual_seed(seed)


onsets = st.lists(st.integers(0, FRAMES - 4), min_size=1, max_size=5)


def test_each_clip_rolls_by_its_own_shift():
    values = torch.tensor([[1, 2, 3], [4, 5, 6]])
    assert rolled(values, torch.tensor([1, 2])).tolist() == [[3, 1, 2], [5, 6, 4]]


@given(onsets, st.integers(0, 999))
def test_features_embeddings_and_labels_stay_aligned_through_mixing(onsets, seed):
    mixed = mix(sounding(onsets), 0.7, 0.7, generator(seed))
    assert (mixed.features > QUIET / 2).equal(mixed.frames == 1)
    assert (mixed.embeddings[:, :, 0] > 0).equal(mixed.frames == 1)
    assert mixed.tags.equal(mixed.frames.amax(dim=1))


@settings(max_examples=20)
@given(onsets, st.integers(0, 999))
def test_slower_embeddings_roll_to_the_nearest_step(onsets, seed):
    mixed = mix(sounding(onsets, frames_a_step=3), 0, 0, generator(seed))
    of_labels = mixed.frames.unflatten(1, (-1, 3)).mean(dim=2)
    assert (mixed.embeddings[:, :, 0] - of_labels).abs().max() <= 1 / 3 + 1e-6


def test_sounds_add_in_power_at_the_stated_chance_and_gain():
    batch = sounding([0] * 400)._replace(features=torch.zeros(400, FRAMES, 1))
    overlaid = mix(batch, 0.7, 0, generator(0))
    two = overlaid.tags.sum(dim=1) == 2
    assert two.float().mean() == pytest.approx(0.7, abs=0.07)
    assert_close(overlaid.features[:, 0, 0], two * float(np.log(2**0.5)))
    levels = mix(batch, 0, 0.7, generator(0)).features
    assert -0.7 <= levels.min() < -0.65 < 0.65 < levels.max() <= 0.7


def test_each_clip_moves_whole_by_up_to_the_stated_bands():
    moved = shifted_bands(torch.arange(4.0).expand(60, FRAMES, 4), 1, generator(0))
    assert moved.equal(moved[:, :1].expand_as(moved))
    assert moved[:, 0].unique(dim=0).tolist() == [[0, 0, 1, 2], [0, 1, 2, 3], [1, 2, 3, 3]]


def test_a_tilt_is_steady_in_time_and_straight_between_its_knots():
    gains = tilted_bands(torch.zeros(200, FRAMES, 9), 0.7, generator(0))
    assert gains.equal(gains[:, :1].expand_as(gains))
    assert_close(gains[..., 1::2], (gains[..., :-1:2] + gains[..., 2::2]) / 2)
    assert -0.7 <= gains.min() < -0.65 < 0.65 < gains.max() <= 0.7


def test_mixup_blends_magnitudes_embeddings_and_labels_by_one_weight():
    mixed = mixup(sounding([0, 2, 8]), torch.tensor([1, 0, 2]), torch.tensor([0.25, 0.25, 0.9]))
    assert_close(mixed.tags, torch.tensor([[0.75, 0.25, 0], [0.25, 0.75, 0], [0, 0, 1]]))
    assert mixed.frames[0, :7, 1].tolist() == [0, 0, 0.25, 0.25, 0.25, 0.25, 0]
    assert_close(mixed.features.exp(), mixed.frames)
    assert_close(mixed.embeddings[:, :, 0], mixed.frames)


@pytest.mark.parametrize(
    ("steps", "frames", "stride", "pools"),
    [
        ([0, 2, 4, 6], 4, 1, [0, 2, 4, 6]),
        ([0, 2, 4, 6], 8, 4, [1, 5]),
        ([0, 6], 4, 1, [0, 0, 6, 6]),
        ([0, 3, 6], 6, 3, [1, 5]),
        ([0, 2, 4, 6, 8], 5, 2, [1, 5, 8]),
    ],
)
def test_a_pool_takes_the_embeddings_of_its_own_frames(steps, frames, stride, pools):
    pooled = pooled_to(torch.tensor(steps).float()[None, :, None], frames, stride)
    assert pooled.flatten().tolist() == pytest.approx(pools)


def test_a_frame_takes_the_logits_of_its_own_pool():
    assert at_frame_rate(torch.tensor([[7, 8, 9]]), 2, 5).tolist() == [[7, 7, 8, 8, 9]]
