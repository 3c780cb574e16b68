"""Each family beside transformers' own processor and model."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from sedcore.encoders.family import kept_layers
from sedcore.encoders.frozen import Frozen, Weights
from sedcore.encoders.pieces import Piece
from sedcore.encoders.pretrained import find_pretrained
from sedcore.mixing.synthesis import SOUNDS
from tests.support.corpora import CPU
from tests.support.encoders import DIMS, random_ast, random_whisper, whisper_tiny

transformers = pytest.importorskip("transformers")


def sound(samples, seed=0):
    rng = np.random.default_rng(seed)
    return (0.1 * np.resize(SOUNDS["chirp"](rng), samples) + rng.normal(0, 0.01, samples)).astype(
        np.float32
    )


def frozen(name, precision="float32"):
    return Frozen(Weights.read(find_pretrained(str(name))), CPU, precision)


def embed(encoder, *sounds):
    return encoder.embed([Piece(samples, 0, True) for samples in sounds])


@pytest.mark.parametrize(
    ("count", "kept"), [(2, [0, 1]), (4, [0, 1, 2, 3]), (12, [2, 5, 8, 11]), (32, [7, 15, 23, 31])]
)
def test_kept_layers_are_evenly_spaced(count, kept):
    assert kept_layers(count) == kept


@torch.no_grad()
def test_whisper_tiny_is_transformers_model_with_its_positions_cut():
    name, samples = whisper_tiny(), sound(32_000)
    folder = find_pretrained(name).folder
    extractor = transformers.WhisperFeatureExtractor.from_pretrained(folder)
    features = extractor(samples, sampling_rate=16_000, max_length=32_000, return_tensors="pt")
    model = transformers.WhisperModel.from_pretrained(folder).encoder
    model.config.max_source_positions = 100
    model.embed_positions = torch.nn.Embedding.from_pretrained(model.embed_positions.weight[:100])
    model.layer_norm = torch.nn.Identity()
    layers = torch.cat(model(features.input_features, output_hidden_states=True).hidden_states[1:])
    expected = F.avg_pool1d(F.layer_norm(layers, (384,)).mT, 4).permute(2, 0, 1).numpy()

    (exact,), (fast,) = embed(frozen(name), samples), embed(frozen(name, "bfloat16"), samples)

    assert exact.shape == (25, 4, 384)
    np.testing.assert_allclose(exact, expected, atol=0.01)
    assert np.linalg.norm(fast - expected) < 0.03 * np.linalg.norm(expected)


@torch.no_grad()
def test_ast_is_the_mean_of_each_column_of_transformers_patches(tmp_path):
    folder, samples = random_ast(tmp_path), sound(16_000)
    extractor = transformers.ASTFeatureExtractor.from_pretrained(folder)
    features = extractor(np.pad(samples, 600), sampling_rate=16_000, return_tensors="pt")
    model = transformers.ASTForAudioClassification.from_pretrained(folder)
    layers = model(**features, output_hidden_states=True).hidden_states
    patches = F.layer_norm(torch.cat([layers[n] for n in (1, 3, 4, 6)])[:, 2:], (DIMS,))
    expected = [patches[:, [step, 15 + step, 30 + step]].mean(1) for step in range(10)]

    np.testing.assert_allclose(embed(frozen(folder), samples)[0], np.stack(expected), atol=0.005)


@pytest.mark.parametrize("make", [random_whisper, random_ast])
def test_a_sound_changes_the_step_in_which_it_falls_most(make, tmp_path):
    encoder = frozen(make(tmp_path))
    step = encoder.family.step_samples
    plain = sound(12 * step)
    loud = plain.copy()
    loud[7 * step : 8 * step] += np.random.default_rng(1).normal(0, 0.3, step)
    before, after = embed(encoder, plain, loud)

    assert np.abs(after - before)[:, 0].mean(axis=1).argmax() == 7


def test_a_piece_does_not_depend_on_its_batch(tmp_path):
    encoder = frozen(random_whisper(tmp_path))
    sounds = [sound(1280 * steps, n) * 10**-n for n, steps in enumerate([5, 1, 5, 9, 5, 5, 5])]

    for samples, together in zip(sounds, embed(encoder, *sounds), strict=True):
        np.testing.assert_allclose(together, embed(encoder, samples)[0], atol=0.005)
