"""Models that read embeddings, once they are saved."""

import shutil
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import soundfile

from sedcore.data.embeddings import Encoder
from sedcore.data.gathering import WindowReader, shared_tensor
from sedcore.encoders import resolve, with_embeddings
from sedcore.errors import InputError
from sedcore.model_file import deserialise, load_detector, serialise
from sedcore.model_header import encoder_in, read_header
from sedcore.training.ensemble import predict_member
from tests.support.corpora import CPU, load, quick_trainer, tiny_corpus, trained, write_noise
from tests.support.encoders import random_whisper
from tests.support.studies import invoke


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A corpus whose first test clips are short and long, a detector, and the detector's file."""
    folder = tmp_path_factory.mktemp("reads")
    paths = load(tiny_corpus(folder / "data")).splits["test"].paths
    for path, repeats in zip(paths, (0.6, 3.3), strict=False):
        samples, rate = soundfile.read(path)
        soundfile.write(path, np.resize(samples, round(len(samples) * repeats)), rate)
    corpus, name = load(folder / "data"), str(random_whisper(folder / "whisper"))
    corpus = with_embeddings(corpus, resolve(name, corpus))
    detector = trained(quick_trainer("weak_only", corpus, model="teacher", encoder=name)).detector
    (folder / "model.safetensors").write_bytes(serialise(detector))
    return corpus, detector, folder / "model.safetensors"


@pytest.mark.parametrize("clip", [0, 1, 2])
def test_a_recording_gets_the_probabilities_that_it_got_in_the_corpus(run, clip):
    corpus, detector, model = run
    loaded, split, windows = (
        load_detector(model, CPU),
        corpus.splits["test"],
        corpus.windows("test"),
    )
    expected = detector.probabilities_in(corpus, windows)[1][windows.clip == clip]
    own = type(windows)(*(column[windows.clip == clip] for column in windows))
    own = own._replace(start=own.start - split.starts[clip])
    frames = shared_tensor(corpus.frames[split.starts[clip] :], CPU)
    reader = WindowReader(frames, own, corpus.window, loaded.embedder(split.paths[clip]))

    assert np.ptp(expected) > 0.1
    np.testing.assert_allclose(loaded.probabilities(reader)[1], expected, atol=0.005)
    assert loaded.detect(split.paths[clip]).duration == split.durations[clip]


def test_a_longer_recording_takes_no_more_memory(run, tmp_path):
    embedder, peaks = load_detector(run[2], CPU).embedder, []
    for seconds in (130, 390):
        path = write_noise(tmp_path / "long.wav", seconds)
        tracemalloc.start()
        assert len(embedder(path).vectors) == seconds / 0.08
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()

    assert peaks[1] < 1.3 * peaks[0]


def test_a_member_of_an_ensemble_finds_its_encoder_and_takes_no_other(run, tmp_path):
    corpus, detector, model = run
    bare, member = replace(corpus, embeddings=None), load_detector(model, CPU)
    own = resolve(encoder_in(read_header(model.read_bytes())), bare)
    other = resolve(str(random_whisper(tmp_path, seed=1)), bare)

    np.testing.assert_array_equal(
        predict_member(member, with_embeddings(bare, own), ["test"])["test"].tags,
        detector.probabilities_in(corpus, corpus.windows("test"))[0],
    )
    for wrong, message in (bare, "none"), (with_embeddings(bare, other), "those from"):
        with pytest.raises(InputError, match=f"reads embeddings from .* corpus has {message}"):
            predict_member(member, wrong, ["test"])


def test_a_student_needs_no_encoder(run):
    student = quick_trainer("guided_learning", run[0], encoder=run[1].encoder.name).detector

    assert deserialise(serialise(student), CPU).embedder is None


def test_predict_takes_the_new_folder_of_an_encoder_that_moved(run, tmp_path):
    corpus, detector, _ = run
    audio, model = corpus.splits["test"].paths[2], tmp_path / "model.safetensors"
    moved = shutil.copytree(detector.encoder.name, tmp_path / "moved")
    gone = detector.encoder._replace(name=str(tmp_path / "gone"))
    model.write_bytes(serialise(replace(detector, encoder=gone)))

    with pytest.raises(InputError, match=r"gone does not hold the encoder .* with --encoder"):
        invoke("predict", model, audio)
    invoke("predict", model, audio, "--encoder", moved, "--scores", tmp_path / "scores")
    (table,) = (tmp_path / "scores").iterdir()
    expected = detector.detect(audio).frame_scores[1]
    assert expected.any()
    np.testing.assert_allclose(np.loadtxt(table, skiprows=1)[:, 2:], expected, atol=0.001)


def test_given_embeddings_cannot_be_made_for_new_audio(run):
    detector = replace(run[1], encoder=Encoder("given", "(2, 16)"))

    with pytest.raises(
        InputError, match=r"came with its corpus .* cannot make those for new audio"
    ):
        detector.detect(run[0].splits["test"].paths[0])
