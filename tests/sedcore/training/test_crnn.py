from dataclasses import asdict, replace
from math import exp, log

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

from sedcore.model_file import deserialise, serialise
from sedcore.models.crnn import Crnn, CrnnShape, scaled_decibels
from sedcore.models.gated_block import GatedBlock, dropped_out
from sedcore.models.gru import BidirectionalGru
from sedcore.models.network import Logits
from sedcore.training.crnn import CrnnConfig, CrnnTrainer, consistency_loss, supervised_loss
from tests.stored_curves.recording import CRNN
from tests.support.corpora import CPU, trained
from tests.support.random_corpus import WINDOW, random_corpus, trainer_on_random_corpus


def crnn(lengths=None, **values):
    return trainer_on_random_corpus("crnn", CRNN | values, lengths=lengths)


def logits(clip, frame):
    return Logits(torch.tensor(clip).logit()[..., None], torch.tensor(frame).logit()[..., None])


def test_the_published_network_has_its_parameters():
    network = Crnn(shape=asdict(CrnnShape()), bands=128, classes=10)
    assert sum(weight.numel() for weight in network.parameters()) == 1_112_420


def test_the_published_network_takes_a_step_on_ten_second_clips():
    config = CrnnConfig(batch_size=4, steps_per_epoch=1, precision="float32")
    lengths = {"weak": [626], "unlabeled": [626], "strong": [626], "validation": [626]}
    trainer = CrnnTrainer(
        config, replace(random_corpus(config.features, lengths), window=626), 0, CPU
    )
    trainer.epoch = 60
    before = [weight.clone() for weight in trainer.detector.network.parameters()]
    assert 0 < trainer.train_epoch() < 10
    after = trainer.detector.network.named_parameters()
    unmoved = [name for (name, new), old in zip(after, before, strict=True) if new.equal(old)]
    assert all(name.endswith("conv.bias") for name in unmoved)  # batch norm cancels those
    assert trainer.detector.decoder.median_windows == (29,) * 3  # 7 pools of 4 frames, made odd
    assert CrnnConfig().pool_sizes == (12, 12, 24)


def test_decibels_are_clamped_and_each_clip_is_scaled():
    magnitudes = torch.tensor([[[1e-4, 10**-0.5, 10**1.5]], [[1, 100, 1e5]], [[1, 1, 1]]])
    expected = torch.tensor([[[-1.0, 0, 1]], [[-1, 0, 1]], [[-1, -1, -1]]])
    assert_close(scaled_decibels(magnitudes.log()), expected)


def test_the_gru_equals_torchs_in_states_and_gradients():
    gru = BidirectionalGru(5, 4, layers=2).double()
    steps = torch.randn(3, 7, 5, dtype=torch.float64, requires_grad=True)
    ours, theirs = gru.states(steps), gru(steps)[0]
    assert_close(ours, theirs)
    inputs, direction = [steps, *gru.parameters()], torch.randn_like(ours)
    assert_close(*(torch.autograd.grad(states, inputs, direction) for states in (ours, theirs)))


def test_the_gate_is_a_linear_layer_times_the_sigmoid_of_its_input():
    block, maps = GatedBlock(2, 3, (2, 2), dropout=0.5).eval(), torch.randn(2, 2, 6, 4)
    normed = block.norm(block.conv(maps))
    linear = F.conv2d(normed, block.gate.weight[..., None, None], block.gate.bias)
    assert_close(block(maps), F.avg_pool2d(linear * normed.sigmoid(), 2))


@pytest.mark.parametrize("share", [0.25, 0.5])
def test_dropout_drops_its_share_in_each_of_a_draws_eight_places_and_keeps_the_mean(share):
    torch.manual_seed(0)
    values = dropped_out(torch.ones(20_000, 8), share)
    assert values.unique().tolist() == pytest.approx([0, 1 / (1 - share)])
    assert (values == 0).float().mean(dim=0).tolist() == pytest.approx([share] * 8, abs=0.015)


def test_frames_count_for_strong_clips_and_tags_for_weak_ones():
    trainer = crnn()
    batch = next(trainer.data.batches([np.arange(3)]))._replace(
        valid=torch.tensor([[True, True, False]] * 3),
        frames=torch.tensor([[1.0, 0, 1]] * 3)[..., None],
        tags=torch.ones(3, 1),
    )
    outputs = logits([0.1, 0.7, 0.2], [[0.8, 0.4, 0.01], [0.5] * 3, [0.5] * 3])
    of_frames, of_tags = -(log(0.8) + log(0.6)) / 2, -log(0.7)
    both = supervised_loss(outputs, batch, strong=slice(0, 1), weak=slice(1, 2))
    assert both.item() == pytest.approx(of_frames + of_tags)
    assert supervised_loss(outputs, batch, slice(0, 0), slice(1, 2)).item() == pytest.approx(
        of_tags
    )


def test_consistency_covers_real_frames_and_clips():
    student, average = logits([0.8], [[0.5, 0.9, 0.1]]), logits([0.6], [[0.4, 0.6, 0.9]])
    loss = consistency_loss(student, average, torch.tensor([[True, True, False]]))
    assert loss.item() == pytest.approx((0.1**2 + 0.3**2) / 2 + 0.2**2)


def test_one_ramp_raises_the_consistency_weight_and_the_learning_rate():
    trainer = trained(crnn(epochs=2, ramp_epochs=3, mixup_chance=0, consistency_weight=2000.0))
    ramp = exp(-5 * 0.5**2)  # the last step began after an epoch and a half
    assert trainer.optimiser.param_groups[0]["lr"] == pytest.approx(0.005 * ramp)
    trainer.models.eval()
    batch = next(trainer.data.batches(trainer.draws()))
    student, average = (trainer.logits(name, batch) for name in ("detector", "average"))
    supervised = supervised_loss(student, batch, slice(0, 2), slice(2, 4))
    consistency = consistency_loss(student, average, batch.valid)
    assert consistency > 1e-6
    assert_close(trainer.loss(batch), supervised + 2000 * ramp * consistency)


@pytest.mark.parametrize(
    ("splits", "layout"),
    [
        (("strong", "weak", "unlabeled"), "sswwuuuu"),
        (("weak", "unlabeled"), "wwuuuu"),
        (("strong", "unlabeled"), "ssssuuuu"),
        (("strong",), "ssss"),
        (("weak",), "ww"),
    ],
)
def test_it_trains_from_whichever_splits_exist(splits, layout):
    lengths = {name: [WINDOW] * 4 for name in (*splits, "validation")}
    trainer = trained(crnn(lengths, epochs=1, mixing=True))
    batch = next(trainer.data.batches(trainer.draws()))
    kinds = zip(batch.strong, batch.labelled, strict=True)
    assert "".join("s" if strong else "w" if tagged else "u" for strong, tagged in kinds) == layout
    strong, weak = trainer.groups
    assert batch.strong[strong].all()
    assert batch.labelled[weak].tolist() == [True, True]


def test_mixup_stays_within_each_labelled_group_and_spares_the_unlabelled_clips():
    trainer = trained(crnn(epochs=1, batch_size=16, mixup_chance=1))
    batch = next(trainer.data.batches(trainer.draws()))._replace(tags=torch.eye(16))
    shares = trainer.mixed_up(batch).tags
    allowed = torch.block_diag(torch.ones(4, 4), torch.ones(4, 4), torch.eye(8))
    assert not shares[allowed == 0].any()
    assert (shares.diagonal() < 1).any()


def test_mixing_stays_within_each_labelled_group_and_spares_the_unlabelled_clips():
    trainer = trained(crnn(epochs=1, batch_size=16, mixing=True, mixing_chance=1, mixing_shift=2))
    batch = next(trainer.data.batches(trainer.draws()))._replace(tags=torch.eye(16))
    mixed = trainer.mixed(batch)
    pairs = torch.eye(4) + torch.eye(4).roll(-1, dims=1)
    assert mixed.tags.equal(torch.block_diag(pairs, pairs, torch.eye(8)))
    assert mixed.strong.equal(batch.strong)
    assert mixed.features[8:].equal(batch.features[8:])


def test_with_an_encoder_it_reads_the_embeddings_and_loads_again():
    trainer = trained(crnn(encoder="given", epochs=1))
    network = deserialise(serialise(trainer.kept_detector()), CPU).network.eval()
    [batch] = trainer.data.batches([np.arange(2)])
    own = network(batch.features, batch.valid, batch.embeddings)
    assert_close(own, trainer.logits("detector", batch))
    assert not own.frame.allclose(
        network(batch.features, batch.valid, batch.embeddings.flip(0)).frame
    )
