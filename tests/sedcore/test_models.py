import copy
from dataclasses import asdict

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from sedcore.data.clip_lists import read_tagged
from sedcore.models.block import ConvBlock
from sedcore.models.cnn import PS, PT, Cnn
from sedcore.models.head import DisentangledAttention, features_per_class
from sedcore.models.network import attention_over_time
from sedcore.models.winograd import convolve
from sedcore.training.tagging import QUICK_STUDENT

DCASE_CLIPS_ALONE = [127, 47, 152, 58, 176, 41, 30, 237, 0, 118]


def test_the_counts_behind_the_published_sizes_are_those_of_the_real_labels(real_data):
    tags = list(read_tagged(real_data / "dcase2019/metadata/train/weak.tsv").tags.values())
    assert [tags.count({label}) for label in sorted(set().union(*tags))] == DCASE_CLIPS_ALONE


def test_disentangled_sizes():
    assert features_per_class(DCASE_CLIPS_ALONE, 160) == [88, 36, 104, 43, 120, 32, 25, 160, 6, 82]
    assert features_per_class([0, 5], 10) == [1, 10]
    assert features_per_class([0, 0], 10) == [10, 10]


@pytest.mark.parametrize(("shape", "parameters"), [(PS, 877_380), (PT, 332_364)])
def test_the_paper_models_have_the_published_size(shape, parameters):
    model = Cnn(shape=asdict(shape), bands=64, clips_alone=DCASE_CLIPS_ALONE)
    assert sum(weight.numel() for weight in model.parameters()) == parameters


@pytest.mark.parametrize("shape", [PS, PT])
@pytest.mark.parametrize(("frames", "bands"), [(2, 1), (37, 20)])
def test_short_clips_and_few_bands_never_pool_to_nothing(shape, frames, bands):
    model = Cnn(shape=asdict(shape), bands=bands, clips_alone=[3])
    logits = model(torch.randn(2, frames, bands), torch.ones(2, frames, dtype=torch.bool))
    assert (logits.clip.shape, logits.frame.shape) == ((2, 1), (2, frames, 1))


@given(st.integers(1, 9), st.integers(0, 99))
def test_attention_sums_to_one_over_the_real_frames(length, seed):
    logits = 10 * torch.randn(2, 9, 3, generator=torch.Generator().manual_seed(seed))
    weights = attention_over_time(logits, torch.arange(9).expand(2, 9) < length)
    assert_close(weights[:, :length].sum(dim=1), torch.ones(2, 3))
    assert not weights[:, length:].any()


def test_the_head_follows_its_equations_class_by_class():
    torch.manual_seed(0)
    head, features = DisentangledAttention([2, 4], 4), torch.randn(5, 4)
    assert not head.frame_weight.any()
    for parameter in head.parameters():
        parameter.data.normal_()
    logits = head(features[None], torch.ones(1, 5, dtype=torch.bool))
    for c, (k, own) in enumerate([(2, slice(0, 2)), (4, slice(2, 6))]):
        z = features[:, :k] @ head.frame_weight[own] + head.frame_bias[c]
        pooled = (z / k).softmax(dim=0) @ features[:, :k]
        assert_close(logits.frame[0, :, c], z)
        assert_close(logits.clip[0, c], pooled @ head.clip_weight[own] + head.clip_bias[c])


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize(
    ("inputs", "outputs", "kernel", "pool"),
    [
        (1, 64, 5, (1, 4)),
        (1, 64, 3, (1, 1)),
        (1, 8, 3, (5, 4)),
        (64, 70, 5, (1, 4)),
        (8, 8, 3, (2, 2)),
    ],
)
def test_a_block_equals_the_plain_layers(inputs, outputs, kernel, pool, training):
    torch.manual_seed(0)
    block = ConvBlock(inputs, outputs, kernel, pool).double().train(training)
    for tensor in (block.norm.weight, block.norm.bias, block.norm.running_mean):
        tensor.data.normal_()  # negative scales too, which turn a maximum into a minimum
    plain = copy.deepcopy(block)
    maps = (torch.randn(3, inputs, 11, 10, dtype=torch.double) + 2).requires_grad_()
    fast = block(maps)
    slow = F.max_pool2d(F.relu(plain.norm(plain.conv(maps))), pool, ceil_mode=True)
    assert_close(fast, slow)
    assert_close(block.norm.state_dict(), plain.norm.state_dict())
    upstream = torch.randn_like(slow)
    gradients = [
        torch.autograd.grad(result, [maps, *layers.parameters()], upstream, materialize_grads=True)
        for result, layers in ((fast, block), (slow, plain))
    ]
    assert_close(*gradients)


def test_in_quick_a_rare_class_hears_every_band():
    torch.manual_seed(0)
    shape = asdict(PS) | QUICK_STUDENT
    network, features = Cnn(shape=shape, bands=24, clips_alone=[100, 20]), torch.randn(2, 8, 24)
    rare = network.eval()(features.requires_grad_(), torch.ones(2, 8, dtype=torch.bool)).clip[:, 1]
    [gradient] = torch.autograd.grad(rare.sum(), features)
    assert gradient.abs().sum(dim=(0, 1)).all()


def test_winograd_stays_accurate_in_float32():
    torch.manual_seed(0)
    maps, weight = torch.randn(2, 160, 50, 16).relu(), torch.randn(160, 160, 5, 5)
    exact = F.conv2d(maps.double(), weight.double(), padding=2)
    assert (convolve(maps, weight) - exact).std() < 2e-5 * exact.std()


def test_bfloat16_stays_close_to_float32():
    torch.manual_seed(0)
    model = Cnn(shape=asdict(PS), bands=16, clips_alone=[1, 1])
    arguments = torch.randn(4, 12, 16), torch.ones(4, 12, dtype=torch.bool)
    with torch.autocast("cpu", torch.bfloat16):
        rough = model(*arguments).clip
    assert rough.dtype == torch.float32
    assert_close(rough, model(*arguments).clip, atol=0.03, rtol=0)
