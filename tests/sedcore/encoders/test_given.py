from dataclasses import replace

import numpy as np
import pytest
import torch

from sedcore.data.gathering import WindowReader, shared_tensor
from sedcore.encoders import resolve, with_embeddings
from sedcore.encoders.given import GivenClip, step_length
from sedcore.errors import InputError
from tests.support.corpora import CPU

STEPS, DIMS = 20, 6


def array_of(split, number):
    """Dimension 0 counts the steps, and dimension 1 tells the clip."""
    array = np.tile(np.arange(DIMS, dtype=np.float32) * 50, (STEPS, 1))
    array[:, 0], array[:, 1] = np.arange(STEPS), 100 * len(split) + number
    return array


def bringing(corpus, paths):
    splits = {name: replace(split, embeddings=paths(name)) for name, split in corpus.splits.items()}
    return replace(corpus, splits=splits)


def with_npy(corpus, folder, change=lambda array: array, suffix=".npy"):
    for name, split in corpus.splits.items():
        (folder / name).mkdir(parents=True)
        for number, clip in enumerate(split.clips):
            np.save(folder / name / f"{clip}{suffix}", change(array_of(name, number)))
    return bringing(corpus, lambda name: folder / name)


def with_hdf5(corpus, folder, change=np.transpose):
    h5py = pytest.importorskip("h5py")
    for name, split in corpus.splits.items():
        with h5py.File(folder / f"{name}.hdf5", "w") as file:
            file["filenames"] = split.clips[::-1]
            file["frame_embeddings"] = [change(array_of(name, n)) for n in range(len(split))][::-1]
    return bringing(corpus, lambda name: folder / f"{name}.hdf5")


@pytest.mark.parametrize("bring", [with_npy, with_hdf5])
def test_each_window_reads_its_own_clips_steps(corpus, tmp_path, bring):
    corpus = bring(corpus, tmp_path)
    embeddings = with_embeddings(corpus, resolve("given", corpus)).embeddings

    assert (embeddings.step_seconds, embeddings.shape) == (0.1, (1, DIMS))
    for name, split in corpus.splits.items():
        frames = shared_tensor(corpus.frames, CPU)
        reader = WindowReader(frames, corpus.windows(name), corpus.window, embeddings)
        read = reader.embeddings(torch.arange(len(split)))[:, :, 0].numpy()
        np.testing.assert_array_equal(read, [array_of(name, n) for n in range(len(split))])


def test_the_identity_follows_the_values_and_not_their_form(corpus, tmp_path):
    forms = [
        with_npy(corpus, tmp_path / "plain"),
        with_npy(corpus, tmp_path / "batch", lambda array: array[None].astype(float)),
        with_npy(corpus, tmp_path / "layers", lambda array: array[:, None], ".wav.npy"),
        with_hdf5(corpus, tmp_path),
    ]
    (identity,) = {resolve("given", form).identity for form in forms}
    with_embeddings(forms[0], resolve("given", forms[0]))
    np.save(tmp_path / "plain/test" / corpus.splits["test"].clips[0], array_of("test", 0) + 1000)
    edited = resolve("given", forms[0])

    assert edited.identity != identity
    assert with_embeddings(forms[0], edited).embeddings.vectors.max() == 1400


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.zeros(DIMS), r"the shape must be \(steps, dims\) .* got \(6,\)"),
        (np.zeros((STEPS, 7)), r"a step has \(layers, dims\) of \(1, 7\), but \(1, 6\)"),
        (np.zeros((9, DIMS)), "9 steps of 0.1 s, .* cover 0.9 s, but the audio lasts 2 s"),
        (np.full((STEPS, DIMS), np.nan), "every value must be a number"),
        (np.full((STEPS, DIMS), 1e6), "every value must be a number between"),
        (np.array([{}]), "this is no array of numbers"),
    ],
)
def test_a_wrong_array_is_named(corpus, tmp_path, array, message):
    corpus, clip = with_npy(corpus, tmp_path), corpus.splits["test"].clips[3]
    np.save(tmp_path / "test" / clip, array)

    with pytest.raises(InputError, match=f"test, '{clip}': {message}"):
        resolve("given", corpus)


def test_swapped_axes_and_too_many_steps_are_refused(corpus, tmp_path):
    padded = with_npy(corpus, tmp_path / "padded", lambda array: array.repeat(50, axis=0))

    for swapped in with_npy(corpus, tmp_path, np.transpose), with_hdf5(corpus, tmp_path, np.copy):
        with pytest.raises(InputError, match="the axes look swapped"):
            resolve("given", swapped)
    with pytest.raises(InputError, match="1,000 steps are too many for 2 s"):
        resolve("given", padded)


def test_whispers_padding_to_30_seconds_is_cut_off(corpus, tmp_path):
    corpus = with_npy(corpus, tmp_path, lambda array: array.repeat(75, axis=0))
    embeddings = with_embeddings(corpus, resolve("given", corpus)).embeddings

    assert (embeddings.step_seconds, set(np.diff(embeddings.edges))) == (0.02, {100})


def test_missing_embeddings_are_named(corpus, tmp_path):
    with pytest.raises(InputError, match=r"the weak split has none. In corpus.yaml"):
        resolve("given", corpus)
    corpus, clip = with_npy(corpus, tmp_path), corpus.splits["weak"].clips[2]
    file = tmp_path / "weak" / f"{clip}.npy"
    with pytest.raises(InputError, match=r"neither a folder of .npy files nor an HDF5 file"):
        resolve("given", bringing(corpus, lambda _: file))
    file.unlink()
    with pytest.raises(InputError, match=f"has no embeddings for 1 clip, such as '{clip}'"):
        resolve("given", corpus)


def test_the_step_comes_from_the_usual_clip_if_arrays_are_padded_and_else_from_each():
    clips = [GivenClip("here", duration, None) for duration in (10.0, 10.0, 4.0)]

    assert step_length(clips, [250] * 3, usual_clip=10.0) == 0.04
    assert step_length(clips[2:], [496], usual_clip=4.0) == 10 / 496
    assert step_length([GivenClip("here", 60.0, None)], [1500], usual_clip=60.0) == 0.04
    assert step_length(clips, [250, 250, 99], usual_clip=10.0) == 0.04
    with pytest.raises(InputError, match="cover 10 s, but the audio lasts 60 s"):
        step_length([*clips, GivenClip("here", 60.0, None)], [496] * 4, usual_clip=10.0)
