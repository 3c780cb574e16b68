import subprocess
import sys

import numpy as np
import pytest
import soundfile

from sedcore.data.audio import read_audio
from sedcore.data.features import FeatureSettings
from sedcore.data.listing import list_corpus
from sedcore.data.loading import load_corpus
from sedcore.encoders import resolve, with_embeddings
from sedcore.encoders.corpora import run_here
from sedcore.encoders.frozen import Weights
from sedcore.encoders.pieces import Piece
from sedcore.errors import InputError
from tests.support.corpora import load
from tests.support.encoders import DIMS, random_whisper


def test_every_clip_has_its_own_steps_and_only_new_audio_is_computed(own_corpus, tmp_path):
    corpus = load(own_corpus)
    encoder, pieces = resolve(str(random_whisper(tmp_path / "whisper")), corpus), []

    def counting(weights, jobs):
        for job, vectors in run_here(weights, jobs):
            pieces.extend(job)
            yield job, vectors

    with_embeddings(corpus, encoder)
    path = corpus.splits["strong"].paths[4]
    samples, rate = soundfile.read(path)
    soundfile.write(path, np.concatenate([samples[::-1], samples, samples[:rate]]), rate)
    corpus = load(own_corpus)
    embeddings = with_embeddings(corpus, encoder, run=counting).embeddings
    other_view = load_corpus(list_corpus(own_corpus), FeatureSettings(hop_ms=16))
    with_embeddings(other_view, encoder, run=counting)

    assert [piece.repeated_steps for piece in pieces] == [0, 0, 12]
    assert (embeddings.step_seconds, embeddings.shape) == (0.08, (2, DIMS))
    clips = [(split, 4) for split in corpus.splits.values()]
    job = [Piece(read_audio(split.paths[n], 16_000)[:32_000], 0, True) for split, n in clips]
    _, expected = next(run_here(Weights.read(encoder), iter([job])))
    for (split, n), vectors in zip(clips, expected, strict=True):
        rows = embeddings.rows(split.starts[n : n + 1], np.array([corpus.window]), corpus.window)
        np.testing.assert_allclose(embeddings.vectors[rows[0]], vectors, atol=0.1)


def test_other_decoding_computes_the_embeddings_again(corpus_folder, tmp_path, monkeypatch):
    corpus = load(corpus_folder)
    encoder = resolve(str(random_whisper(tmp_path / "whisper")), corpus)

    def embedded_as(value):
        def run(_, jobs):
            return ((job, [np.full((1, 1, 1), value, np.float16)] * len(job)) for job in jobs)

        return with_embeddings(corpus, encoder, run=run).embeddings.vectors.max()

    assert (embedded_as(1), embedded_as(2)) == (1, 1)
    monkeypatch.setattr("sedcore.encoders.corpora.DECODING_CODE", [])
    assert embedded_as(3) == 3


def test_finding_an_encoder_does_not_import_transformers(tmp_path):
    program = (
        "import sys, sedcore.encoders, study.execution.embedding;"
        "from types import SimpleNamespace;"
        "sedcore.encoders.resolve(sys.argv[1], SimpleNamespace(splits={}));"
        "sys.exit(bool({'transformers', 'huggingface_hub', 'h5py'} & set(sys.modules)))"
    )

    subprocess.run([sys.executable, "-c", program, random_whisper(tmp_path)], check=True)


def tones(folder, **hertz):
    """Three recordings at 48 kHz, with a second of each class."""
    folder.mkdir()
    time = np.arange(48_000) / 48_000
    sound = np.concatenate([np.sin(2 * np.pi * pitch * time) for pitch in hertz.values()])
    for number in range(3):
        soundfile.write(folder / f"r{number}.wav", sound / (number + 2), 48_000)
        rows = (f"{at + 0.1}\t{at + 0.9}\t{label}\n" for at, label in enumerate(hertz))
        (folder / f"r{number}.txt").write_text("".join(rows))
    return load_corpus(list_corpus(folder), FeatureSettings(sample_rate=48_000))


def test_classes_above_an_encoders_band_are_named_and_if_all_are_it_is_refused(tmp_path, caplog):
    name = str(random_whisper(tmp_path / "whisper"))
    resolve(name, tones(tmp_path / "low", owl=500))
    assert "hears nothing" not in caplog.text
    resolve(name, tones(tmp_path / "both", owl=500, bat=20_000))
    assert "the energy of 'bat' lies there. Only the log-mel frames" in caplog.text
    with pytest.raises(InputError, match=r"nothing above 8,000 Hz.*'bat'.* Set encoder to null"):
        resolve(name, tones(tmp_path / "high", bat=20_000))
