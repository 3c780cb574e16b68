import numpy as np
import pytest
import torch
from torch.testing import assert_close

from sedcore.training.methods import METHODS, trainer_class
from tests.stored_curves.recording import CASES, PS
from tests.support.corpora import trained
from tests.support.random_corpus import WINDOW, trainer_on_random_corpus

LONG_AND_SHORT = {"strong": [3 * WINDOW + 6, WINDOW - 10, WINDOW], "validation": [WINDOW]}


def test_frame_labels_and_embeddings_lie_where_the_features_sound():
    values = PS | {"model": "teacher", "encoder": "given"}
    data = trainer_on_random_corpus("weak_only", values, lengths=LONG_AND_SHORT, noise=0).data
    [batch] = data.batches([data.strong])
    assert batch.valid.sum(dim=1).tolist() == [WINDOW] * 4 + [WINDOW - 10, WINDOW]
    assert batch.frames.equal((batch.features[..., :3] == 0).float())
    assert batch.tags.equal(batch.frames.amax(dim=1))
    assert_close(batch.embeddings[:, :, 0], batch.features.unflatten(1, (-1, 2)).mean(dim=2))


def test_only_strong_clips_have_frame_labels():
    data = trainer_on_random_corpus("weak_only", PS).data
    [batch] = data.batches([np.array([data.weak[0], data.strong[0], data.unlabeled[0]])])
    assert batch.strong.tolist() == batch.frames.any(dim=(1, 2)).tolist() == [False, True, False]
    assert (batch.labelled.tolist(), batch.labelled_count) == ([True, True, False], 2)
    assert batch.embeddings is None


@pytest.mark.parametrize("method", METHODS)
def test_every_method_trains_without_weak_clips(method):
    unlabelled = {"unlabeled": [WINDOW] * 3} if trainer_class(method).needs_unlabeled else {}
    values = next(iter(CASES[method].values())) | {"epochs": 1, "steps_per_epoch": 4}
    trainer = trained(trainer_on_random_corpus(method, values, lengths=LONG_AND_SHORT | unlabelled))
    assert set(np.concatenate(trainer.draws())) >= set(trainer.data.strong)
    assert trainer.curve[0]["loss"] > 0


@pytest.mark.parametrize("method", ["weak_only", "crnn"])
def test_one_very_long_weak_recording_does_not_fill_the_batches(method):
    lengths = {"weak": [WINDOW] * 30 + [300 * WINDOW], "validation": [WINDOW]}
    values = next(iter(CASES[method].values())) | {"steps_per_epoch": 20}
    trainer = trainer_on_random_corpus(method, values, lengths=lengths)
    drawn = []
    for trainer.epoch in range(1, 31):
        drawn.extend(np.concatenate(trainer.draws()))
    of_long = torch.tensor([window for window in drawn if window >= 30])
    assert len(of_long) / len(drawn) < 0.25
    assert len(of_long.unique()) > 50  # other parts of it in each epoch
