"""The commands and the code that the README and the docs show, with training cut short."""

import re
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import soundfile

from search_spaces import schema
from search_spaces.loader import load_study
from search_spaces.source import parse_assignment
from sedcore.errors import InputError
from sedcore.mappings import field_types
from sedcore.mixing.synthesis import SAMPLE_RATE, SOUNDS, ambience
from sedcore.training.methods import METHODS, trainer_class
from tests.support.corpora import raven_recordings, tiny_corpus, write_noise
from tests.support.encoders import whisper_tiny
from tests.support.studies import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SHORT = [
    *("epochs=1", "steps_per_epoch=2", "head_start.steps=2", "seeds=2", "search.trials=2"),
    "ensemble.config={epochs: 1, head_start.steps: 2}",
]
TESTED_APART = ("sed-study ui", "--cluster")


def blocks(language, pages=PAGES):
    for page in pages:
        yield from re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def test_every_key_and_field_is_documented():
    def named_in(page):
        return set(
            re.findall(r"[\w]+", " ".join(re.findall("`[^`\n]+`", (ROOT / page).read_text())))
        )

    sections = [
        x for x in vars(schema).values() if isinstance(x, type) and issubclass(x, schema.Section)
    ]
    assert {key for section in sections for key in section.model_fields} <= named_in(
        "docs/studies.md"
    )
    fields = {field for name in METHODS for field in field_types(trainer_class(name).config_type)}
    assert {field.rpartition(".")[2] for field in fields} <= named_in("docs/methods.md")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (path or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


@pytest.fixture
def desk(tmp_path):
    """What the pages take their reader to have."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    write_noise(tmp_path / "recording.wav", seconds=12)
    raven_recordings(tmp_path / "recordings")
    backgrounds = dict.fromkeys(["rain", "sea_waves", "fire_crackling"], ambience)
    for number, (name, make) in enumerate((SOUNDS | backgrounds).items()):
        (tmp_path / "esc10" / name).mkdir(parents=True)
        for take in range(5):
            sound = make(np.random.default_rng([number, take])) / 20
            soundfile.write(tmp_path / "esc10" / name / f"{take}.wav", sound, SAMPLE_RATE)
    labels = tiny_corpus(tmp_path / "dcase2019") / "metadata/validation"
    header, *rows = (labels / "validation.tsv").read_text().splitlines(keepends=True)
    for name, is_early in (("test", True), ("eval", False)):
        half = [row for row in rows if (row < "validation_00006") == is_early]
        (labels / f"{name}_dcase2018.tsv").write_text("".join([header, *half]))
    for block in [*blocks("yaml"), *blocks("csv")]:
        if named := re.match(r"# (\S+)\n", block):
            (tmp_path / named[1]).write_text(block)
    return tmp_path


def shortened(words):
    """The changes that cut this study's training short: those of SHORT that it takes."""
    taken = []
    for change in SHORT:
        if change.startswith("seeds=") and "--seeds" in words:
            continue
        with suppress(InputError):
            load_study(words[2], "quick", dict([parse_assignment(change)]))
            taken += ["--set", change]
    return ["--preset", "quick", *taken]


@pytest.mark.slow
def test_the_shown_commands_and_code_run(desk, monkeypatch):
    pytest.importorskip("sed_scores_eval")
    whisper_tiny()
    monkeypatch.chdir(desk)
    program, done = shlex.quote(str(Path(sys.executable).with_name("sed-study"))), []
    for page in PAGES:
        lines = [line for block in blocks("sh", [page]) for line in re.split(r"\n| && ", block)]
        lines = [line.replace("python -m study.", "sed-study ") for line in lines]
        for line in [line for line in lines if line.startswith("sed-study ") and line not in done]:
            if not any(words in line for words in TESTED_APART):
                short = shortened(shlex.split(line)) if line.startswith("sed-study run") else []
                shell_line = f"{line.replace('sed-study', program, 1)} {shlex.join(short)}"
                subprocess.run(shell_line, shell=True, check=True)
                done.append(line)
    assert len(done) > 25
    changes = map(parse_assignment, shortened(["sed-study", "run", "gl_gamma"])[3::2])
    short = {key: given.value for key, given in changes}
    for code in blocks("python"):
        brief = re.sub(r"changes=\{.*?\}", f"changes={short}", code)
        subprocess.run([sys.executable, "-c", brief], check=True)
