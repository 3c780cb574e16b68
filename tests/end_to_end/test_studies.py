"""Real trainers through the command line, on a tiny corpus."""

import shutil

import pytest

from study import api
from tests.support.auditing import read_csv, records
from tests.support.corpora import move_an_onset
from tests.support.encoders import random_whisper
from tests.support.studies import ROOT, assert_each_run_once, call

SHORT = ["--preset", "quick", "--set", "epochs=3", "--seeds", 2]
BRIEF_HEAD_START = ["--set", "head_start.steps=5"]


@pytest.fixture(scope="module")
def main_job(tmp_path_factory, corpus_folder):
    out = tmp_path_factory.mktemp("main_job")
    words = ["gl_gamma", "--data", corpus_folder, "--trials", 5, *SHORT, *BRIEF_HEAD_START]
    return out, words, call("run", *words, "--out", out)


def test_the_main_job_shows_plan_tables_and_next_steps_and_no_noise(main_job):
    out, _, done = main_job
    labels = [line.split()[0] for line in done.stderr.splitlines() if line[:1].strip()]
    known = ["Runs", "Study", "Data", "Each", "Runs", "Answer", "Report", "Model", "Next"]
    assert [label for label in labels if label not in ("Extracting", "Training")] == known
    assert "Verdicts on tuned test event F1" in done.stdout
    rows = assert_each_run_once(out, "gl_gamma")
    assert [row["stage"] for row in rows] == ["search"] * 5 + ["confirm"] * 8
    assert all(0.99 <= float(row["gamma"]) <= 0.999 for row in rows[:5])
    assert len(read_csv(out / "gl_gamma/comparisons.csv")) == 5
    assert api.load_detector(out / "gl_gamma/best_model.safetensors").decoder.classes


def test_a_second_call_trains_nothing(main_job):
    out, words, first = main_job
    second = call("run", *words, "--out", out)
    assert "13 already done and reused, 0 to train" in second.stderr
    assert second.stdout == first.stdout
    assert_each_run_once(out, "gl_gamma")


@pytest.mark.slow
def test_a_changed_test_label_and_a_new_metric_train_nothing(main_job, corpus_folder, tmp_path):
    pytest.importorskip("sed_scores_eval")
    out, words, _ = main_job
    out, corpus = (
        shutil.copytree(out, tmp_path / "out"),
        shutil.copytree(corpus_folder, tmp_path / "tiny"),
    )
    move_an_onset(corpus / "metadata/eval/public.tsv")
    trained = {record.id: record.ended for record in records(out)}
    shown = call("run", *words, "--data", corpus, "--out", out, "--set", "metric=psds1").stderr
    assert "Scoring again: the test split changed." in shown
    assert {record.id: record.ended for record in records(out)} == trained
    assert all(row["test_psds1"] for row in read_csv(out / "gl_gamma/runs.csv")[5:])
    assert read_csv(out / "gl_gamma@1/runs.csv") == read_csv(main_job[0] / "gl_gamma/runs.csv")


@pytest.mark.slow
def test_the_pretrained_study_runs_with_an_encoder_in_a_folder(corpus_folder, tmp_path):
    pytest.importorskip("transformers")
    encoder = random_whisper(tmp_path / "encoder")
    changes = {f"settings.{name}.encoder": str(encoder) for name in ("crnn_encoder", "gl_encoder")}
    changes |= {"settings.gl_encoder.head_start.steps": 5, "epochs": 2, "steps_per_epoch": 2}
    words = [word for change in changes.items() for word in ("--set", "=".join(map(str, change)))]
    words += ["--data", corpus_folder, "--preset", "quick", "--seeds", 2, "--out", tmp_path]
    assert "Time      about " in call("run", "pretrained", *words, "--dry-run").stderr
    call("run", "pretrained", *words)
    assert len(assert_each_run_once(tmp_path, "pretrained")) == 8


def test_a_dry_run_estimates_and_writes_nothing(main_job, tmp_path):
    shown = call("run", *main_job[1], "--out", tmp_path / "out", "--dry-run").stderr
    assert "13 to train" in shown
    assert "Time      about " in shown
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_a_seed_gives_the_same_model_whichever_worker_runs_it(main_job, tmp_path):
    out, words, _ = main_job
    call("run", *words, "--out", tmp_path, prefix=["taskset", "-c", "0"])  # one worker for all
    first, second = (
        {r.id: (r.curve, r.model) for r in records(folder)} for folder in (out, tmp_path)
    )
    assert first == second


@pytest.mark.slow
def test_distillation_studies_share_their_teacher_and_take_saved_models(corpus_folder, tmp_path):
    words = [
        "--data",
        corpus_folder,
        "--out",
        tmp_path,
        *SHORT,
        "--set",
        "ensemble.config={epochs: 2, head_start.steps: 5}",
    ]
    assert "teacher (mean of 6 models)" in call("run", "distill_ablation", *words).stdout
    assert len(assert_each_run_once(tmp_path, "distill_ablation")) == 6 + 8 * 2
    assert len(read_csv(tmp_path / "distill_ablation/comparisons.csv")) == 16

    shown = call("run", "distill_search", *words, "--trials", 3).stderr
    assert "8 already done and reused (among them 6 teachers)" in shown
    assert len(records(tmp_path)) == 22 + 3 + 2 * 2
    assert len(list(tmp_path.glob("ledger/ensembles/*"))) == 1

    member = next(r for r in records(tmp_path) if r.method == "guided_learning")
    shutil.copy(tmp_path / f"models/{member.id}.safetensors", tmp_path / "mine.safetensors")
    (tmp_path / "saved.yaml").write_text(
        "method: distillation\nsettings: {one: {}}\nensemble: {models: [mine.safetensors]}"
    )
    assert "teacher (mean of 1 model)" in call("run", tmp_path / "saved.yaml", *words[:-2]).stdout


@pytest.mark.slow
def test_every_baseline_trains(corpus_folder, tmp_path):
    call(
        "run", "gl_baselines", "--data", corpus_folder, "--out", tmp_path, *SHORT, *BRIEF_HEAD_START
    )
    assert len(assert_each_run_once(tmp_path, "gl_baselines")) == 16


@pytest.mark.slow
def test_the_example_trainer_runs_through_the_python_api(corpus_folder, tmp_path):
    results = api.run_study(
        ROOT / "examples/self_training.yaml",
        data=corpus_folder,
        preset="quick",
        out=tmp_path,
        changes={"epochs": 2, "seeds": 2, "search.trials": 2},
    )
    assert (results.missing, [c.b for c in results.comparisons]) == (0, ["weak_only"])
    runs = api.load_runs("self_training", tmp_path)
    assert (runs.num_rows, runs["confidence"].null_count) == (6, 2)
