import copy
import json
import pickle
import shutil

import numpy as np
import pytest
import soundfile

from sedcore import model_file
from sedcore.errors import InputError
from sedcore.model_file import load_detector, serialise
from sedcore.models.network import Network
from tests.support.corpora import easy_corpus, load, quick_trainer, trained, write_noise
from tests.support.studies import invoke


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A trained model, on a corpus whose test clips are short, usual and long."""
    folder = easy_corpus(tmp_path_factory.mktemp("predict") / "data")
    for number, repeats in ((0, 0.6), (1, 3.3)):
        samples, rate = soundfile.read(path := folder / f"audio/eval/public/test_0000{number}.wav")
        soundfile.write(path, np.resize(samples, round(len(samples) * repeats)), rate)
    trainer = trained(quick_trainer("weak_only", load(folder), epochs=30, steps_per_epoch=8))
    scores = trainer.conclude()["test"].overall
    (folder / "model.safetensors").write_bytes(serialise(trainer.detector))
    return folder, folder / "model.safetensors", scores, trainer


def test_predict_then_evaluate_gives_the_runs_own_test_score(run, tmp_path):
    folder, model, scores, _ = run
    (tmp_path / "found.tsv").write_text(
        invoke("predict", model, folder / "audio/eval/public").stdout
    )
    result = invoke(
        "evaluate", folder / "metadata/eval/public.tsv", tmp_path / "found.tsv", "--json"
    )
    assert json.loads(result.stdout)["event_macro_f1"] == scores["event_f1"] > 0.05


def test_frame_scores_give_the_runs_own_psds(run, tmp_path):
    pytest.importorskip("sed_scores_eval")
    folder, model, _, trainer = run
    # Any false alarm in so little audio makes PSDS 0, so the model's own events are the reference.
    own = shutil.copytree(folder, tmp_path / "own")
    labels, scores = own / "metadata/eval/public.tsv", tmp_path / "scores"
    labels.write_text(
        invoke("predict", model, own / "audio/eval/public", "--scores", scores).stdout
    )
    result = json.loads(invoke("evaluate", labels, scores, "--json").stdout)
    relabelled = copy.copy(trainer)
    relabelled.corpus = load(own)
    expected = relabelled.evaluate("test", ["psds1", "psds2"]).overall
    assert {name: result[name] for name in expected} == pytest.approx(expected, abs=1e-4)
    assert expected["psds2"] > 0


def test_namesakes_keep_their_folders_and_get_a_picture_each(run, tmp_path):
    files = [write_noise(tmp_path / folder / "x.wav") for folder in "ab"]
    output = invoke("predict", run[1], *files, "--plots", tmp_path / "plots").stdout
    assert {line.split("\t")[0] for line in output.splitlines()[1:]} == {"a/x.wav", "b/x.wav"}
    assert (tmp_path / "plots/b/x.png").read_bytes().startswith(b"\x89PNG")


def test_an_unreadable_file_is_reported_after_the_others_are_done(run, tmp_path):
    (tmp_path / "a.wav").write_text("no audio")
    write_noise(tmp_path / "b.wav")
    with pytest.raises(InputError, match="1 file of 2 could not be read"):
        invoke("predict", run[1], tmp_path, "--scores", tmp_path)
    assert (tmp_path / "b.tsv").exists()


@pytest.mark.parametrize("damage", [lambda _: pickle.dumps({}), lambda content: content[:-9]])
def test_other_files_are_no_models(run, tmp_path, damage):
    (tmp_path / "model").write_bytes(damage(run[1].read_bytes()))
    with pytest.raises(InputError, match="not a sed-study model"):
        load_detector(tmp_path / "model")


def test_a_later_format_and_an_unknown_network_are_explained(run, monkeypatch):
    monkeypatch.delitem(Network.known, "cnn")
    with pytest.raises(InputError, match="Import its module first"):
        load_detector(run[1])
    monkeypatch.setattr(model_file, "FORMAT_VERSION", 0)
    with pytest.raises(InputError, match="later sed-study"):
        load_detector(run[1])
