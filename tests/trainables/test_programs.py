"""Commands and functions, really run, with this process for their worker."""

import json
import shutil
import subprocess
import sys
import time

import psutil
import pytest
import yaml

from search_spaces.loader import load_study
from sedcore.errors import InputError
from study.errors import StudyError
from study.ledger.names import Column
from tests.support.corpora import move_an_onset
from tests.support.killing import is_alive, wait_until
from tests.support.playing import real_work, simulate
from tests.support.studies import ROOT
from trainables.methods.program_code import listed_code

PYTHON = [sys.executable, "-S"]
ECHO = """
import json, os, sys
folder, *words = sys.argv[1:]
print("heard", words)
json.dump([words, os.listdir(folder), os.getcwd()], open(folder + "/heard.json", "w"))
json.dump({"val_f1": 0.5, "test_f1": 0.4, "epochs": 3}, open(folder + "/scores.json", "w"))
"""
ONE = {"settings": {"one": {}}, "seeds": 1, "metric": "f1"}


@pytest.fixture
def play(tmp_path):
    def play(script, *words, data=None, **content):
        (tmp_path / "train.py").write_text(script)
        line = {} if "method" in content else {"command": [*PYTHON, "train.py", "{folder}", *words]}
        options = {name: content.pop(name) for name in ("stale",) if name in content}
        (tmp_path / "mine.yaml").write_text(yaml.safe_dump(line | ONE | content, sort_keys=False))
        return simulate(tmp_path / "mine.yaml", data, tmp_path / "out", work=real_work, **options)

    return play


def folder_of(played, index=0):
    return played.results.ledger.program_folder(played.results.runs[index].slot.record)


def heard(played):
    return json.loads((folder_of(played) / "files/heard.json").read_text())


@pytest.mark.parametrize("value", ["two words", 'it\'s "quoted"', "$(touch x); `id`", "{lr} *", ""])
def test_a_value_reaches_the_program_as_one_unchanged_word(play, tmp_path, value):
    played = play(ECHO, "{note}", "--note={note}", config={"note": value})
    assert heard(played) == [[value, f"--note={value}"], [], str(tmp_path)]
    assert not (tmp_path / "x").exists()


def test_placeholders_are_spelt_as_the_study_file_spells_them(play):
    config = {"lr": "1e-3", "on": True, "sizes": [1, 2], "none": None}
    words = "{seed}", "{seed_plus_1}", "{lr}", "{on}", "{sizes}", "{none}", "{{x}}"
    played = play(ECHO, *words, config=config)
    assert heard(played)[0] == ["0", "1", "1e-3", "true", "[1, 2]", "null", "{x}"]
    assert played.results.runs[0].scores == {
        Column("validation", "f1"): 0.5,
        Column("test", "f1"): 0.4,
    }
    assert (folder_of(played) / "output.log").read_text().startswith("heard ['0'")


def test_the_template_is_copied_with_the_runs_fields(play, tmp_path):
    template = {"training": {"seed": 42, "lr": 0.1, "out": ""}, "net": {"sizes": [1, 2]}}
    (tmp_path / "conf.yaml").write_text(yaml.safe_dump(template))
    config = {"training.seed": "{seed_plus_1}", "training": {"lr": "1e-3", "out": "{folder}/logs"}}
    played = play(ECHO, "{config}", template="conf.yaml", config=config)
    [path] = heard(played)[0]
    training = {"seed": 1, "lr": 0.001, "out": f"{folder_of(played)}/files/logs"}
    assert yaml.safe_load((tmp_path / path).read_text()) == template | {"training": training}

    (tmp_path / "conf.yaml").write_text(yaml.safe_dump(template | {"net": {"sizes": [3]}}))
    assert play(ECHO, "{config}", template="conf.yaml", config=config).trained == [("one", 0)]


def test_a_lower_score_wins_a_study_that_minimises(play):
    script = """
import json, sys
loss = abs(float(sys.argv[2]) - 0.3) + int(sys.argv[3]) % 7 / 1000 * float(sys.argv[2])
json.dump({"val_loss": loss, "test_loss": loss}, open(sys.argv[1] + "/scores.json", "w"))
"""
    search = {"space": {"lr": [0.1, 0.3, 0.9]}, "trials": 3, "confirm": 1}
    study = {"search": search, "config": {"lr": 0.9}, "seeds": 3, "metric": "loss"}
    results, _ = play(script, "{lr}", "{seed}", direction="minimize", **study)
    assert results.best.slot.values == {"lr": 0.3}
    assert [comparison.verdict for comparison in results.comparisons] == ["better"]


def writing(text):
    return (
        f"import sys; print('last words'); open(sys.argv[1] + '/scores.json', 'w').write({text!r})"
    )


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("print('last words')", "The program left no scores. It must write {folder}/scores.json"),
        (writing("{'val_f1': 1}"), "scores.json is not valid JSON"),
        (writing('{"f1": 0.4}'), "names no score that starts with val_ or test_"),
        (writing("0.4"), "names no score that starts with val_ or test_"),
        (writing('{"val_f1": "41 %"}'), 'val_f1 must be a number, got "41 %"'),
    ],
)
def test_bad_scores_fail_the_run_once_with_the_cause_and_the_last_lines(play, script, message):
    results, trained = play(script)
    assert (trained, results.runs[0].status) == ([("one", 0)], "failed")
    assert message in results.runs[0].record.error
    assert results.runs[0].record.error.endswith("\n  last words")


def test_a_score_that_is_no_number_is_a_diverged_run(play):
    [run] = play(writing('{"val_f1": NaN}')).results.runs
    assert (run.status, run.record.error) == ("diverged", "val_f1 was nan")


def test_one_undefined_score_among_others_costs_nothing(play):
    [run] = play(writing('{"val_f1": 0.4, "test_f1": 0.3, "test_dog": NaN}')).results.runs
    assert (run.status, run.score(Column("test", "f1")), len(run.scores)) == ("finished", 0.3, 2)


def test_a_program_that_is_taught_the_missing_metric_goes_on(play):
    with pytest.raises(InputError, match="has only val_acc"):
        play(writing('{"val_acc": 0.4}'))
    assert play(writing('{"val_f1": 0.4}'), stale="retrain").results.missing == 0


@pytest.mark.parametrize("how", ["absolute", "field"])
def test_a_script_is_code_however_it_is_named(play, tmp_path, how):
    script = str(tmp_path / "train.py") if how == "absolute" else "{script}"
    study = {"command": [*PYTHON, script, "{folder}", "train.log"]}
    study |= {"config": {"script": "train.py", "notes": "all.csv"}} if how == "field" else {}
    study["command"] += ["{notes}"] if how == "field" else []
    play(writing('{"val_f1": 0.1}'), **study)
    for written in ("train.log", "all.csv"):
        (tmp_path / written).write_text("is no code")
    assert play(writing('{"val_f1": 0.1}'), **study).trained == []
    with pytest.raises(StudyError, match=r"code has changed .*that code is train.py"):
        play(writing('{"val_f1": 0.9}'), **study)


def test_listed_code_leaves_out_what_changes_by_itself(tmp_path):
    wanted = ["a.py", "src/b.py", ".env"]
    others = [".git/c.py", "venv/pyvenv.cfg", "venv/d.py", "results/ledger/studies/e.py", "x.log"]
    for name in wanted + others:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    for pattern in ("*", "**/*.py", "."):
        assert {*map(str, listed_code([pattern, ".env"], tmp_path / "mine.yaml"))} == {*wanted}


def test_a_mistaken_metric_is_named_and_costs_no_run(play):
    with pytest.raises(
        InputError, match=r"needs val_f2, and one, seed 0, has only val_f1, test_f1"
    ):
        play(ECHO, metric="f2")
    assert play(ECHO).trained == []


def test_a_program_that_fails_is_tried_again_in_the_same_folder(play):
    script = f"""
import os, sys
if not os.listdir(sys.argv[1]):
    open(sys.argv[1] + "/checkpoint", "w").close()
    sys.exit("out of luck")
{ECHO}"""
    played = play(script)
    assert played.said[-1] == (
        "one, seed 0, failed. Trying again. The program ended with exit status 1. "
        "Its last line: out of luck"
    )
    assert (played.results.missing, heard(played)[1]) == (0, ["checkpoint"])


def test_a_program_that_does_not_exist_is_named(play):
    results, _ = play("", command="no-such-program {folder}")
    assert (
        results.runs[0].record.error == "Cannot start no-such-program: No such file or directory."
    )


def test_an_edit_of_the_script_or_of_what_it_imports_is_a_change_of_code(play, tmp_path):
    (tmp_path / "helper.py").write_text("RATE = 1")
    play(f"import helper\n{ECHO}")
    assert play(f"import helper  # the rate\n{ECHO}").trained == []
    (tmp_path / "helper.py").write_text("RATE = 2")
    assert play(f"import helper\n{ECHO}", stale="retrain").trained == [("one", 0)]


def test_a_script_edited_during_the_study_still_runs_as_it_was(tmp_path):
    (tmp_path / "data.txt").write_text("0.25")
    script = (
        "import sys; open(sys.argv[1] + '/scores.json', 'w').write(%r %% open('data.txt').read())"
    )
    (tmp_path / "train.py").write_text(script % '{"val_f1": %s}')
    study = ONE | {"command": [*PYTHON, "train.py", "{folder}"]}
    (tmp_path / "mine.yaml").write_text(yaml.safe_dump(study))

    def edit_then_work(planned, job):
        (tmp_path / "train.py").write_text("raise SystemExit('half an edit')")
        return job.reports()

    results, _ = simulate(tmp_path / "mine.yaml", None, tmp_path / "out", work=edit_then_work)
    assert results.runs[0].scores == {Column("validation", "f1"): 0.25}


FRAME_SCORES = """
import csv, pathlib, sys
folder, data = map(pathlib.Path, sys.argv[1:])
for split, table in (("validation", "validation/validation.tsv"), ("test", "eval/public.tsv")):
    (folder / split).mkdir()
    rows = list(csv.reader(open(data / "metadata" / table), delimiter="\\t"))[1:]
    for clip in {row[0] for row in rows}:
        lines = ["onset\\toffset\\tchirp\\tsiren\\tspray"]
        for t in range(100):
            on = {r[3] for r in rows if r[0] == clip and float(r[1]) <= t / 50 < float(r[2])}
            levels = [0.3 if label in on else 0.05 for label in ("chirp", "siren", "spray")]
            lines.append("\\t".join(map(str, [t / 50, (t + 1) / 50, *levels])))
        (folder / split / clip).with_suffix(".tsv").write_text("\\n".join(lines))
"""


def test_frame_scores_get_tuned_decoding_counts_and_rescoring(play, own_corpus):
    def call():
        return play(FRAME_SCORES, "{data}", data=own_corpus, metric="tuned_event_f1")

    results, _ = call()
    [row] = results.run_rows()
    assert row["test_event_f1"] == 0  # nothing reaches 0.5
    assert row["test_tuned_event_f1"] > 0.9
    assert results.manifest.protocol.covers != "seeds"
    move_an_onset(own_corpus / "metadata/eval/public.tsv")
    played = call()
    assert (played.trained, played.scored) == ([], [("one", 0)])


def test_outputs_that_cannot_be_scored_are_named_and_kept(play, corpus_folder):
    script = FRAME_SCORES + "next((folder / 'test').iterdir()).unlink()"
    played = play(script, "{data}", data=corpus_folder, metric="event_f1")
    assert "one, seed 0, could not be scored. Giving up. {folder}/test" in played.said[-1]
    assert (played.results.missing, played.results.runs[0].record.status) == (1, "finished")


@pytest.mark.parametrize(
    "function",
    [
        "def train(lr, seed, depth=2): return {'val_f1': lr * depth + seed}",
        "def train(config, seed): return {'val_f1': config['lr'] * 2 + seed}",
        "def train(**fields): return {'val_f1': fields['lr'] * 2 + fields['seed']}",
        "import numpy\ndef train(lr, seed, folder): return {'val_f1': numpy.array(2 * lr + seed)}",
    ],
)
def test_a_function_gets_the_fields_and_a_seed(play, function):
    results, _ = play(function, method="train:train", config={"lr": "1e-1"}, seeds=2)
    assert [row["val_f1"] for row in results.run_rows()] == [0.2, 1.2]


def test_a_functions_exception_is_shown(play):
    results, _ = play("def train(seed): return 1 / 0", method="train:train")
    assert results.runs[0].record.error.endswith("ZeroDivisionError: division by zero")


COMMAND = "command: python train.py {folder} {lr}\nsettings: {a: {lr: 1}}\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (COMMAND.replace("{lr}", "{lrr}"), r"line 1 .*unknown placeholder \{lrr\}.* mean 'lr'"),
        (COMMAND.replace("{folder} ", ""), "never told its {folder}"),
        (COMMAND + "config: {wd: 1}", "line 3: unknown key 'wd'"),
        (COMMAND.replace("lr: 1", "lr: 1, wd: 1"), "unknown key 'wd'.* would never see it"),
        (COMMAND.replace("{lr}", "{lr} > log"), "no shell reads the command"),
        (COMMAND.replace("{lr}", "{lr} 'open"), "cannot be split into words"),
        (COMMAND.replace("{lr}", "{lr} {config}"), "Name that file under 'template'"),
        (COMMAND + "template: mine.yaml", "no command has {config}"),
        (COMMAND + "code: [nowhere]", "nothing in .* matches nowhere"),
        (COMMAND + "code: [../up.py]", "must lie under the study file's folder"),
        (COMMAND + "method: weak_only", "either a method or a command"),
        (COMMAND + "search: {space: {lr: [1, 2]}, rungs: [1]}", "rungs need a Trainer"),
        ("method: train:no_seed\nsettings: {a: }", "must take a parameter named seed"),
        ("method: train:train\nsettings: {a: }", "needs a value for lr"),
        ("method: train.py:train\nsettings: {a: }", "cannot import train.py:train"),
        ("method: __main__:train\nsettings: {a: }", "Save it in a .py file"),
    ],
    ids=lambda value: value[-25:],
)
def test_a_mistake_is_named_before_anything_runs(tmp_path, text, message):
    (tmp_path / "train.py").write_text("def no_seed(lr): ...\ndef train(lr, seed): ...")
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_study(tmp_path / "mine.yaml", "quick")


def test_a_program_and_its_children_end_when_its_worker_is_killed(tmp_path):
    (tmp_path / "train.sh").write_text("sleep 600 & echo $$ $! > pids.tmp; mv pids.tmp pids; wait")
    script = (
        "from pathlib import Path; from trainables.methods.program import _running\n"
        "with _running(['sh', 'train.sh'], Path(), Path('log'), 1) as p: p.wait()"
    )
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path) as worker:
        wait_until((tmp_path / "pids").exists)
        family = [psutil.Process(int(pid)) for pid in (tmp_path / "pids").read_text().split()]
        wait_until(lambda: len(psutil.Process(worker.pid).children()) == 2)  # and its watchdog
        time.sleep(0.1)
        worker.kill()
    wait_until(lambda: not any(map(is_alive, family)), seconds=20)


BASELINE = """
import argparse, yaml
parser = argparse.ArgumentParser()
parser.add_argument("--conf_file")
parser.add_argument("--log_dir")
training = yaml.safe_load(open(parser.parse_args().conf_file))["training"]
assert training["seed"]
score = 0.3 + 0.05 * bool(training["mixup"]) + training["seed"] / 1000
print(f"│ test/student/psds_score_scenario1 │ {score} │")
"""


def test_the_dcase_example_drives_a_script_of_the_baselines_shape(tmp_path):
    recipe = shutil.copytree(ROOT / "examples/dcase_baseline", tmp_path / "recipe")
    (recipe / "train_sed.py").write_text(BASELINE)
    for folder, file in (("local", "sed_trainer.py"), ("confs", "default.yaml")):
        (recipe / folder).mkdir()
        (recipe / folder / file).write_text("training: {seed: 42, mixup: soft, const_max: 2}")
    results, _ = simulate(recipe / "mixup.yaml", None, tmp_path / "out", work=real_work, seeds=1)
    assert [row["test_psds1"] for row in results.run_rows()] == pytest.approx([0.351, 0.301, 0.351])
