import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from sedcore.assessing import assess
from sedcore.model_file import serialise
from sedcore.training.distillation import Distillation
from sedcore.training.methods import METHODS
from sedcore.training.sampling import draw_batches, labelled_and_unlabelled, shuffled_passes
from sedcore.training.timing import estimate_seconds
from sedcore.training.trainer import DivergedError
from tests.support.corpora import CPU, easy_corpus, load, quick_trainer, tiny_corpus, trained


def scores_of(trainer):
    splits = [split for split in ("validation", "test") if split in trainer.corpus.splits]
    found = assess(trainer.kept_detector(), trainer.corpus, splits, ["event_f1", "tagging_f1"])
    return {split: scores.per_class for split, scores in found.scores.items()}


def outcome(trainer):
    return trained(trainer).curve, scores_of(trainer), serialise(trainer.kept_detector())


@pytest.mark.parametrize("method", METHODS)
def test_a_resumed_run_equals_an_undisturbed_one_bit_for_bit(corpus, method):
    values = {"epochs": 7, "validate_every": 2}
    first_half = quick_trainer(method, corpus, **values)
    for _ in range(3):
        first_half.advance()
    undisturbed = outcome(quick_trainer(method, corpus, **values))
    resumed = quick_trainer(method, corpus, **values)
    resumed.restore(first_half.checkpoint())
    assert outcome(resumed) == undisturbed
    assert outcome(quick_trainer(method, corpus, seed=1, **values)) != undisturbed


def test_draws_see_the_same_progress_after_a_resume(corpus, monkeypatch):
    first, resumed = (quick_trainer("weak_only", corpus, epochs=3) for _ in "ab")
    first.advance()
    resumed.restore(first.checkpoint())
    seen, draws = [], type(first).draws
    monkeypatch.setattr(type(first), "draws", lambda t: seen.append(t.progress) or draws(t))
    first.advance()
    resumed.advance()
    assert seen == [1, 1]


def test_training_learns_and_keeps_the_best_epoch(tmp_path):
    corpus = load(easy_corpus(tmp_path))
    trainer = trained(
        quick_trainer("guided_learning", corpus, epochs=30, steps_per_epoch=5, validate_every=3)
    )
    validated = [point["val_event_f1"] for point in trainer.curve if "val_event_f1" in point]
    scores = {k: np.mean(list(of.values())) for k, of in scores_of(trainer)["validation"].items()}
    assert len(validated) == 10
    assert scores["event_f1"] == pytest.approx(max(validated))
    assert max(validated) > 0.1
    assert scores["tagging_f1"] > 0.5


def test_scrambled_test_labels_change_nothing_but_test_scores(corpus, own_corpus):
    labels = own_corpus / "metadata/eval/public.tsv"
    labels.write_text(labels.read_text().replace("siren", "spray").replace("chirp", "siren"))
    (curve, scores, model), (same_curve, other_scores, same_model) = (
        outcome(quick_trainer("guided_learning", data, epochs=20, validate_every=2))
        for data in (corpus, load(own_corpus))
    )
    assert (curve, scores["validation"], model) == (
        same_curve,
        other_scores["validation"],
        same_model,
    )
    assert scores["test"] != other_scores["test"]


def test_taking_the_kept_detector_early_does_not_disturb_the_run(corpus):
    values = {"epochs": 6, "validate_every": 2}
    trainer = quick_trainer("weak_only", corpus, **values)
    trainer.advance()
    assert serialise(trainer.kept_detector()) == serialise(trainer.detector)  # none is validated
    trainer.advance()
    validated = serialise(trainer.detector)
    trainer.advance()
    assert serialise(trainer.kept_detector()) == validated != serialise(trainer.detector)
    assert outcome(trainer) == outcome(quick_trainer("weak_only", corpus, **values))


def test_the_learning_rate_decays_after_each_tenth_epoch(corpus):
    trainer = quick_trainer("weak_only", corpus, epochs=21, learning_rate=0.0018, decay=0.8)
    rates = []
    while not trainer.finished:
        trainer.advance()
        rates.append(trainer.optimiser.param_groups[0]["lr"])
    assert rates == pytest.approx([0.0018] * 10 + [0.00144] * 10 + [0.001152])


def test_a_loss_that_is_no_number_is_divergence(corpus):
    with pytest.raises(DivergedError):
        trained(quick_trainer("weak_only", corpus, learning_rate=1e30, epochs=5))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("classes", "seconds"), [(("siren",), 0.5), (("bell", "knock"), 33)])
def test_quick_fits_any_class_count_and_clip_length(tmp_path, method, classes, seconds):
    sizes = {"weak": 3, "unlabeled": 2, "strong": 0, "validation": 2, "test": 0}
    corpus = load(tiny_corpus(tmp_path / "odd", classes, seconds=seconds, **sizes))
    scores = scores_of(trained(quick_trainer(method, corpus)))
    assert list(scores) == ["validation"]
    assert tuple(scores["validation"]["event_f1"]) == classes


@pytest.mark.parametrize("method", METHODS)
def test_bfloat16_follows_float32(corpus, method):
    plain, rough = (
        trained(quick_trainer(method, corpus, precision=precision, learning_rate=0.001)).curve[-1]
        for precision in ("float32", "bfloat16")
    )
    assert plain["loss"] != rough["loss"] == pytest.approx(plain["loss"], rel=0.05)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@pytest.mark.parametrize("method", METHODS)
def test_a_run_on_cuda_resumes_and_is_scored(corpus, method):
    first, second = (
        quick_trainer(method, corpus, device=torch.device("cuda"), precision="auto") for _ in "ab"
    )
    first.advance()
    second.restore(first.checkpoint())
    assert len(outcome(second)[0]) == 2


@given(st.integers(1, 9), st.integers(0, 30), st.integers(1, 30))
def test_the_stream_of_clips_is_the_same_from_wherever_it_is_read(size, first, count):
    pool = np.arange(size) + 100
    whole = shuffled_passes(pool, 0, 63, 0, "name")
    assert shuffled_passes(pool, first, count, 0, "name").tolist() == whole[first:][:count].tolist()
    assert sorted(whole[size : 2 * size]) == pool.tolist()


def test_a_fixed_share_of_each_batch_is_labelled():
    pools = np.arange(5), np.arange(5, 99)
    draws = draw_batches(labelled_and_unlabelled(*pools, 8, 0.25), range(4), seed=0)
    assert [(len(draw), int((draw < 5).sum())) for draw in draws] == [(8, 2)] * 4


def test_a_curriculum_that_never_takes_every_clip_can_be_timed(corpus):
    config = quick_trainer("distillation", corpus, stages=[0.2, 0.5]).config
    assert estimate_seconds(Distillation, config, corpus, CPU) > 0
