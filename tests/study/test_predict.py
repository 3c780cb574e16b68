import json
import shutil
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

from sedcore.assessing import assess
from sedcore.errors import InputError
from sedcore.model_file import load_detector, serialise
from sedcore.model_header import with_decoders
from sedcore.scoring.metrics import STANDARD_METRICS
from tests.support.corpora import easy_corpus, load, quick_trainer, trained, write_noise
from tests.support.studies import ROOT, invoke


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A trained model, on a corpus whose test clips are short, usual and long."""
    folder = easy_corpus(tmp_path_factory.mktemp("predict") / "data")
    for number, repeats in ((0, 0.6), (1, 3.3)):
        samples, rate = soundfile.read(path := folder / f"audio/eval/public/test_0000{number}.wav")
        soundfile.write(path, np.resize(samples, round(len(samples) * repeats)), rate)
    trainer = trained(quick_trainer("weak_only", load(folder), epochs=30, steps_per_epoch=8))
    assessment = assess(trainer.detector, trainer.corpus, ["test"], STANDARD_METRICS)
    model = folder / "model.safetensors"
    model.write_bytes(with_decoders(serialise(trainer.detector), assessment.decoders, "tuned"))
    scores, audio = assessment.scores["test"].overall, folder / "audio/eval/public"
    return SimpleNamespace(folder=folder, audio=audio, model=model, scores=scores)


def event_f1(run, detections):
    result = invoke("evaluate", run.folder / "metadata/eval/public.tsv", detections, "--json")
    return json.loads(result.stdout)["event_macro_f1"]


@pytest.mark.parametrize(
    ("options", "metric"), [([], "tuned_event_f1"), (["--decoding", "published"], "event_f1")]
)
def test_predict_then_evaluate_gives_the_runs_own_test_score(run, tmp_path, options, metric):
    (tmp_path / "found.tsv").write_text(invoke("predict", run.model, run.audio, *options).stdout)
    assert event_f1(run, tmp_path / "found.tsv") == run.scores[metric] > 0.05


def test_frame_scores_give_the_runs_own_psds(run, tmp_path):
    pytest.importorskip("sed_scores_eval")
    # Any false alarm in so little audio makes PSDS 0, so the model's own events are the reference.
    own = shutil.copytree(run.folder, tmp_path / "own")
    labels, scores = own / "metadata/eval/public.tsv", tmp_path / "scores"
    labels.write_text(
        invoke("predict", run.model, own / "audio/eval/public", "--scores", scores).stdout
    )
    result = json.loads(invoke("evaluate", labels, scores, "--json").stdout)
    again = assess(load_detector(run.model), load(own), ["test"], ["psds1", "psds2"])
    expected = again.scores["test"].overall
    assert {name: result[name] for name in expected} == pytest.approx(expected, abs=1e-4)
    assert expected["psds2"] > 0


def test_namesakes_keep_their_folders_and_get_a_picture_each(run, tmp_path):
    files = [write_noise(tmp_path / folder / "x.wav") for folder in "ab"]
    output = invoke("predict", run.model, *files, "--plots", tmp_path / "plots").stdout
    assert {line.split("\t")[0] for line in output.splitlines()[1:]} == {"a/x.wav", "b/x.wav"}
    assert (tmp_path / "plots/b/x.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("options", [["--format", "raven", "--out"], ["--scores"], ["--plots"]])
def test_two_formats_of_one_name_do_not_overwrite_each_others_files(tmp_path, options):
    files = [write_noise(tmp_path / name) for name in ("x.wav", "x.flac")]
    with pytest.raises(InputError, match=r"x\.wav and .*x\.flac would have one name"):
        invoke("predict", "model.safetensors", *files, *options, tmp_path / "out")


@pytest.mark.parametrize("module", ["far_net", "far_package.net"])
def test_a_networks_file_is_imported_from_any_folder(tmp_path, monkeypatch, module):
    monkeypatch.setattr(sys, "path", [*sys.path])
    (tmp_path / "far_package").mkdir()
    (tmp_path / "far_package/__init__.py").touch()
    (file := tmp_path / f"{module.replace('.', '/')}.py").touch()
    command = "predict", tmp_path / "absent", write_noise(tmp_path / "x.wav"), "--import"
    with pytest.raises(InputError, match=r"give the path of its \.py file"):
        invoke(*command, module)
    with pytest.raises(InputError, match="Cannot read the model"):
        invoke(*command, file)
    assert sys.modules.pop(module).__file__ == str(file)


def test_an_unreadable_file_is_reported_after_the_others_are_done(run, tmp_path):
    (tmp_path / "a.wav").write_text("no audio")
    write_noise(tmp_path / "b.wav")
    with pytest.raises(InputError, match="1 file of 2 could not be read"):
        invoke("predict", run.model, tmp_path, "--scores", tmp_path)
    assert (tmp_path / "b.tsv").exists()


def test_a_lower_threshold_finds_more_and_a_senseless_one_is_refused(run):
    def seconds_found(threshold):
        output = invoke("predict", run.model, run.audio, "--threshold", threshold).stdout
        rows = [line.split("\t") for line in output.splitlines()[1:]]
        return sum(float(offset) - float(onset) for _, onset, offset, label in rows if label)

    assert seconds_found(0.05) > seconds_found(0.95)
    with pytest.raises(InputError, match="between 0 and 1, got 50"):
        seconds_found(50)


def test_a_model_without_a_tuned_decoder_says_so(run):
    with pytest.raises(InputError, match="has no tuned decoder"):
        invoke(
            "predict",
            ROOT / "tests/stored/format_1/model.safetensors",
            run.audio,
            "--decoding=tuned",
        )


@pytest.mark.parametrize("tool", ["raven", "audacity"])
def test_label_files_score_as_the_table_does_and_are_never_overwritten(run, tmp_path, tool):
    command = "predict", run.model, run.audio, "--format", tool, "--out", tmp_path
    assert invoke(*command).stdout == ""
    assert event_f1(run, tmp_path) == run.scores["tuned_event_f1"]
    with pytest.raises(InputError, match="exists, and is left as it is"):
        invoke(*command)
