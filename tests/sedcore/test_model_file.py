import pickle
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch

from sedcore import model_header
from sedcore.errors import InputError
from sedcore.model_file import deserialise, load_detector, serialise
from sedcore.model_header import read_header, with_decoders
from sedcore.models.network import Network

FORMAT_1 = Path(__file__).parents[1] / "stored/format_1/model.safetensors"
CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def decoders():
    published = load_detector(FORMAT_1, CPU).decoder
    return {"published": published.as_json(), "tuned": published.at_threshold(0.02).as_json()}


@pytest.fixture(scope="module")
def sweeps(tmp_path_factory):
    noise, t = np.random.RandomState(0), np.arange(6 * 16_000) / 16_000
    samples = 0.3 * np.sin(2 * np.pi * (300 + 400 * t) * t) * (t % 1.5 < 0.7)
    samples += noise.normal(0, 0.01, len(t)) + noise.normal(0, 0.2, len(t)) * (abs(t - 4) < 0.4)
    soundfile.write(path := tmp_path_factory.mktemp("audio") / "sweeps.wav", samples, 16_000)
    return path


def test_format_1_finds_the_events_that_it_found_then(sweeps):
    then = [(0.0, 0.8, "siren"), (2.08, 2.16, "chirp"), (2.8, 4.56, "spray")]
    assert load_detector(FORMAT_1, CPU).detect(sweeps).events == then


def test_a_file_holds_both_decoders_and_uses_its_default(decoders, sweeps):
    old = load_detector(FORMAT_1, CPU)
    for default, threshold in (("published", None), ("tuned", 0.02)):
        written = deserialise(with_decoders(FORMAT_1.read_bytes(), decoders, default), CPU)
        detector = deserialise(serialise(written), CPU)
        assert (detector.decoder, detector.tuned) == (old.decoder, old.decoder.at_threshold(0.02))
        found = detector.detect(sweeps)
        assert found.events == old.detect(sweeps, old.choose_decoder(threshold=threshold)).events
        assert (found.events == old.detect(sweeps).events) == (default == "published")
        assert (found.frame_scores.scores == old.detect(sweeps).frame_scores.scores).all()


def test_new_decoders_give_the_same_bytes_whatever_was_there_before(decoders):
    direct = with_decoders(FORMAT_1.read_bytes(), decoders, "tuned")
    swapped = {"tuned": decoders["published"], "published": decoders["tuned"]}
    earlier = with_decoders(FORMAT_1.read_bytes(), swapped, "published")
    assert with_decoders(earlier, dict(reversed(decoders.items())), "tuned") == direct
    assert read_header(direct)["decoders"] == decoders


@pytest.mark.parametrize(
    "damage", [lambda _: pickle.dumps({}), lambda content: content[:-9], lambda _: b""]
)
def test_other_files_are_no_models(damage, decoders):
    content = damage(FORMAT_1.read_bytes())
    with pytest.raises(InputError, match="not a sed-study model"):
        deserialise(content, CPU)
    with pytest.raises(InputError, match="not a sed-study model"):
        with_decoders(content, decoders, "tuned")


def test_a_later_format_and_an_unknown_network_are_explained(monkeypatch, decoders):
    monkeypatch.delitem(Network.known, "cnn")
    with pytest.raises(InputError, match="Import its module first"):
        load_detector(FORMAT_1)
    monkeypatch.setattr(model_header, "FORMAT_VERSION", 1)
    with pytest.raises(InputError, match="later sed-study"):
        load_detector(FORMAT_1)
