import shutil
import subprocess

import pytest

from search_spaces.loader import load_study
from search_spaces.source import parse_assignment
from study.execution.remote import _fetching, _stored_by
from study.execution.sending import stage_study


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def test_a_program_is_the_same_method_on_the_head(tmp_path, monkeypatch):
    study = """
        command: python ../train.py {config} {seed} {folder}
        template: ../confs/default.yaml
        code: ["*"]
        settings: {a: {}, b: {opt.lr: 0.1}}
        metric: f1
    """
    files = {
        "studies/mine.yml": study,
        "studies/local/helper.py": "x = 1",
        "train.py": "import net",
    }
    write(tmp_path / "lab", files | {"net.py": "y = 2", "confs/default.yaml": "opt: {lr: 0.5}"})
    here = load_study(
        tmp_path / "lab/studies/mine.yml", "quick", dict([parse_assignment("seeds=3")])
    )
    home, (file, preset, *changes) = stage_study(here, tmp_path / "staged")
    shutil.copytree(tmp_path / "staged", tmp_path / "head", ignore=shutil.ignore_patterns("*.pyc"))
    shutil.rmtree(tmp_path / "lab")

    monkeypatch.chdir(tmp_path / "head" / home)
    given = dict(parse_assignment(change.removeprefix("--set=")) for change in changes)
    there = load_study(file, preset.removeprefix("--preset="), given)
    [ours], [theirs] = here.methods, there.methods
    assert len(ours.files) == 3
    assert (theirs.identity, theirs.files, there.spec.seeds) == (ours.identity, ours.files, 3)


@pytest.mark.skipif(not shutil.which("rsync"), reason="needs rsync")
@pytest.mark.parametrize("name", ["mine", "my study [2]"])
def test_the_store_travels_without_locks_reports_or_other_studies(tmp_path, name):
    travels = {"ledger/runs/a.parquet", "ledger/evaluations/b.zip", "models/a.safetensors"}
    travels |= {f"ledger/studies/{study}/manifest.json" for study in (name, f"{name}@1")}
    stays = {f"ledger/studies/{name}/running", "ledger/claims/a", "ledger/runs/.a.parquet.tmp"}
    stays |= {"ledger/studies/other/manifest.json", f"{name}/report.html", "mlflow.db"}
    write(tmp_path / "from", dict.fromkeys(travels | stays, ""))
    target = tmp_path / "to"
    subprocess.run(["rsync", "-a", *_stored_by(name), f"{tmp_path}/from/", target], check=True)
    assert {str(f.relative_to(target)) for f in target.rglob("*") if f.is_file()} == travels


@pytest.mark.skipif(not shutil.which("rsync"), reason="needs rsync")
def test_all_that_a_program_left_comes_home_at_the_end(tmp_path):
    left = {"program-runs/a/output.log", "program-runs/a/folder/.hydra/config.yaml"}
    write(tmp_path / "head", dict.fromkeys([*left, "mlflow.db"], ""))

    def fetch(*rules):
        subprocess.run(["rsync", "-a", *rules, f"{tmp_path}/head/", home], check=True)

    home = tmp_path / "home"
    with _fetching(fetch, _stored_by("mine")):
        pass
    assert {str(f.relative_to(home)) for f in home.rglob("*") if f.is_file()} == left


@pytest.mark.parametrize("words", ["description=Birds 🐦", "labels.a=🐦", "tiny=0.00001"])
def test_a_change_reaches_the_head_as_it_was_given(tmp_path, words):
    study = "command: echo {tiny} {folder}\nconfig: {tiny: 1}\nsettings: {a: {}}\nmetric: f1"
    write(tmp_path, {"mine.yaml": study})
    key, given = parse_assignment(words)
    here = load_study(tmp_path / "mine.yaml", "quick", {key: given})
    _, (_, _, change) = stage_study(here, tmp_path / "staged")
    assert parse_assignment(change.removeprefix("--set="))[1].value == given.value
