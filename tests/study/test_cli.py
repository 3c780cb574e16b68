import subprocess
import sys

import pytest

from search_spaces import BUNDLED
from study.cli import COMMANDS, main
from tests.support.studies import invoke


@pytest.mark.parametrize("name", COMMANDS)
def test_help_shows_an_example_and_loads_no_heavy_library(name):
    command = [sys.executable, "-X", "importtime", "-m", f"study.{name}", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert f"  sed-study {name} " in done.stdout.partition("Example")[2]
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "ray", "mlflow", "numpy", "pyarrow"}


def test_the_python_api_imports_torch_only_for_a_detector():
    script = (
        "import sys; from study.api import compare, load_runs, run_study; "
        "print('torch' in sys.modules); from study.api import load_detector; print(load_detector)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.startswith("False\n<function load_detector")


def test_the_overview_lists_commands_and_studies():
    assert set(invoke().stdout.split()) >= {*COMMANDS, *BUNDLED}
    assert invoke("--version").stdout.startswith("sed-study 0.")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["gl_gama"], "Did you mean 'gl_gamma'?"),
        (["gl_gamma", "--set", "epoch=3"], "Did you mean 'epochs'?"),
        (["gl_gamma", "--set", "gamma=1.5"], "gamma must be above 0 and at most 1, got 1.5"),
        (["gl_gamma", "--seeds", "0"], "--seeds 0: seeds must be"),
        (["gl_gamma", "--data", "nowhere"], "nowhere does not exist"),
        (["gl_gamma", "--data", "tiny"], "The weak split is empty"),
    ],
)
def test_bad_input_gets_one_message_and_status_2_before_ray_starts(
    own_corpus, monkeypatch, capsys, words, message
):
    (own_corpus / "metadata/train/weak.tsv").write_text("filename\tevent_labels\n")
    monkeypatch.chdir(own_corpus.parent)
    monkeypatch.setattr(sys, "argv", ["sed-study", *words])
    monkeypatch.delattr("study.execution.machines.Machines.start")
    with pytest.raises(SystemExit) as stop:
        main("run")
    printed = capsys.readouterr()
    assert (stop.value.code, printed.out, printed.err.count("Error: ")) == (2, "", 1)
    assert message in printed.err
    assert not (own_corpus.parent / "results").exists()
