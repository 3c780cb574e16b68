import random
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from examples.strong_crnn import SmallCrnn, StrongCrnn
from sedcore.errors import InputError
from sedcore.model_file import deserialise, serialise
from sedcore.models.network import Logits
from tests.stored_curves.recording import SHORT
from tests.support.corpora import CPU, trained
from tests.support.random_corpus import trainer_on_random_corpus

ROOT = Path(__file__).parents[3]
SIZES = {"bands": 12, "classes": 3, "units": 4}


def own(trainer=StrongCrnn, seed=0, **values):
    return trainer_on_random_corpus(trainer, SHORT | {"units": 8} | values, seed)


def but(base, **members):
    return type("Mine", (base,), members)


def building(network):
    return but(StrongCrnn, model_builders=lambda self: {"detector": network})


def returning(outputs):
    return building(lambda: but(SmallCrnn, forward=lambda *_: outputs)(**SIZES))


def test_the_page_shows_the_example_as_it_is():
    page = (ROOT / "docs/trainers.md").read_text()
    for suffix, language in (("py", "python"), ("yaml", "yaml")):
        assert f"```{language}\n{(ROOT / f'examples/strong_crnn.{suffix}').read_text()}```" in page


def test_the_example_learns_frame_labels_and_its_model_loads_again():
    trainer = trained(own(epochs=4, steps_per_epoch=20, learning_rate=0.02))
    [batch] = trainer.data.batches([trainer.data.strong])
    assert ((trainer.logits("detector", batch).frame > 0) == batch.frames).float().mean() > 0.95
    assert isinstance(deserialise(serialise(trainer.kept_detector()), CPU).network, SmallCrnn)


def test_an_optimiser_and_a_schedule_of_ones_own_are_used():
    trainer = trained(own(epochs=2, steps_per_epoch=2, learning_rate=0.01))
    assert isinstance(trainer.optimiser, torch.optim.AdamW)
    assert trainer.optimiser.param_groups[0]["lr"] == pytest.approx(0.01 * (1 - 0.5**0.5) / 2)


def test_numpy_and_random_repeat_with_the_seed_also_across_a_resume():
    class Noisy(StrongCrnn):
        def draws(self):
            return [np.random.permutation(draw) for draw in super().draws()]

        def loss(self, batch):
            return super().loss(batch) * (random.random() + np.random.random())

    first = own(Noisy)
    first.advance()
    undisturbed = trained(own(Noisy)).curve
    resumed = own(Noisy)
    np.random.seed(1)
    random.seed(1)
    resumed.restore(first.checkpoint())
    assert trained(resumed).curve == undisturbed != trained(own(Noisy, seed=1)).curve


class Forgetful(SmallCrnn):
    def __init__(self, *, depth, **sizes):
        super().__init__(**sizes)


@pytest.mark.parametrize(
    ("trainer", "message"),
    [
        (
            but(StrongCrnn, model_builders=lambda self: {"model": lambda: nn.Linear(1, 1)}),
            "must name a model 'detector'. It names 'model'.",
        ),
        (building(lambda: nn.Linear(1, 1)), "Linear, must subclass sedcore.models.network.Network"),
        (building(lambda: Forgetful(depth=2, **SIZES)), "missing a required argument: 'depth'"),
        (building(lambda: SmallCrnn(**SIZES | {"classes": np.int64(3)})), "as JSON values"),
        (
            building(lambda: but(SmallCrnn, reads_embeddings=True)(**SIZES)),
            "an EncoderConfig must name an encoder",
        ),
        (returning(torch.zeros(2, 3)), "Mine.forward must return Logits(clip, frame), got Tensor"),
        (
            returning(Logits(torch.zeros(2, 24, 3), torch.zeros(2, 3))),
            "clip logits of (clips, classes) = (2, 3), got (2, 24, 3)",
        ),
        (
            returning(Logits(torch.zeros(2, 3), torch.zeros(2, 12, 3))),
            "= (2, 24, 3), got (2, 12, 3). After pooling in time",
        ),
        (but(StrongCrnn, loss=lambda self, batch: None), "a tensor of one number, got NoneType"),
        (but(StrongCrnn, loss=lambda self, batch: batch.tags), "got the shape (8, 3)"),
        (but(StrongCrnn, loss=lambda self, batch: batch.tags.sum()), "no trainable weight"),
        (
            but(StrongCrnn, draws=lambda self: self.draw_pools(none=(self.data.weak[:0], 4))),
            "no clips for the pools none",
        ),
        (
            but(StrongCrnn, draws=lambda self: self.draw(self.data.weak[:0], self.data.weak[:0])),
            "draw() got no labelled clips",
        ),
        (
            but(StrongCrnn, draws=lambda self: self.data.weak),
            "draws() must return an array of window numbers for each batch",
        ),
        (
            but(StrongCrnn, draws=lambda self: [np.array([0, 38])]),
            "window numbers from 0 to 37",
        ),
    ],
)
def test_a_mistake_gets_a_message(trainer, message):
    with pytest.raises(InputError, match=re.escape(message)):
        own(trainer).advance()
