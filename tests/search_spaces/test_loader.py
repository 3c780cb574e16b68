from pathlib import Path

import pytest

from search_spaces import BUNDLED
from search_spaces.loader import load_study
from search_spaces.source import parse_assignment
from sedcore.errors import InputError
from sedcore.models.cnn import PS, PT
from tests.support.studies import ROOT

TWO = "settings:\n  a: {gamma: 0.99}\n  b: {gamma: 1}\n"


@pytest.fixture
def load(tmp_path):
    def load(text, *assignments, preset="quick"):
        (tmp_path / "mine.yaml").write_bytes(text.encode())
        return load_study(tmp_path / "mine.yaml", preset, dict(map(parse_assignment, assignments)))

    return load


@pytest.mark.parametrize("preset", ["quick", "paper"])
@pytest.mark.parametrize("name", [*BUNDLED, ROOT / "examples/self_training.yaml"])
def test_the_shipped_studies_load(name, preset):
    study = load_study(name, preset)
    assert study.name == Path(name).stem
    assert study.pairs(["trial_1"] if study.spec.search else [])


def test_the_paper_preset_has_the_published_protocol():
    study = load_study("gl_baselines", "paper")
    config = {setting.name: setting.config for setting in study.named}["gl_0.997"]
    assert (len(study.named), study.spec.seeds) == (8, 30)
    assert (config.student, config.teacher, config.select_by) == (PS, PT, "tagging_f1")
    assert (config.batch_size, config.epochs, config.start_epoch) == (64, 100, 5)
    assert (config.learning_rate, config.decay, config.decay_every) == (0.0018, 0.8, 10)


def test_the_ablation_has_the_published_ensemble_and_eight_comparisons():
    study = load_study("distill_ablation", "paper")
    gammas = [member.config.gamma for member in study.members]
    assert gammas == [0.99, 0.99, 0.996, 0.996, 0.996, 1]
    assert (len(study.pairs([])), study.spec.seeds) == (8, 10)


def test_a_setting_outranks_the_command_line_which_outranks_the_preset_and_the_file(load):
    text = """
config: {epochs: 1, decay_every: 1, validate_every: 1, start_epoch: 1}
presets:
  quick: {config: {decay_every: 2, validate_every: 2, start_epoch: 2}}
settings:
  a: {start_epoch: 4}
  b:
"""
    a, b = (s.config for s in load(text, "validate_every=3", "start_epoch=3").named)
    assert (a.epochs, a.decay_every, a.validate_every, a.start_epoch) == (1, 2, 3, 4)
    assert b.start_epoch == 3


def test_a_grid_is_enumerated_and_every_pair_is_compared(load):
    study = load("grid: {gamma: [0.99, 1], features.mel_bands: [8, 16]}")
    points = [(s.config.gamma, s.config.features.mel_bands) for s in study.named]
    assert points == [(0.99, 8), (0.99, 16), (1, 8), (1, 16)]
    assert len(study.pairs([])) == 6


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TWO.replace("\n", "\r\n"),
        f"---\n# a title\n\n{TWO}\n\n",
        TWO.replace("0.99", "99e-2"),
        TWO.replace("0.99", "'0.99'"),
    ],
)
def test_ordinary_ways_of_saving_give_the_same_study(load, text):
    assert [s.config for s in load(text).named] == [s.config for s in load(TWO).named]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TWO + "seedz: 3", r"line 4: unknown key 'seedz'. Did you mean 'seeds'\?"),
        (TWO.replace("gamma: 1", "gama: 1"), r"line 3: unknown key 'gama'. Did you mean 'gamma'"),
        (TWO.replace("0.99", "1.5"), "line 2: gamma must be above 0 and at most 1, got 1.5"),
        (TWO.replace("0.99", "yes"), "line 2: gamma must be a number"),
        (TWO.replace("0.99", "'0,99'"), "line 2: gamma must be a valid number"),
        (TWO + "  a: {}", "line 4: 'a' is given twice"),
        (TWO + "seeds: 0", "line 4: seeds must be greater than or equal to 1"),
        (TWO + "control: c", "line 4: there is no setting 'c'"),
        (TWO + "metric: event_f", "Did you mean 'event_f1'"),
        (TWO + "direction: minimize", "line 4: a higher tuned_event_f1 is better"),
        (TWO + "labels: {c: Ours}", "line 4: there is no setting 'c'"),
        (TWO + "labels: {a: b}", "two settings would be shown as 'b'"),
        (TWO + "margin: 0", "margin must be greater than 0"),
        ("search: {space: {gamma: [1]}, rungs: [5, 2]}", "rungs that rise"),
        (TWO + "method: guided", "line 4: unknown method 'guided'"),
        (TWO + "method: nowhere:Trainer", "line 4: cannot import nowhere:Trainer"),
        (TWO + "method: pathlib:Path", "must be a subclass"),
        (TWO + "config: {features: 3}", "features is a group of fields"),
        (TWO + "presets: {paper: {sedes: 3}}", "unknown key 'sedes'"),
        (TWO + "presets: {paper: {config: {epohcs: 3}}}", "unknown key .epohcs."),
        (TWO.replace("  ", "\t"), "line 2: not valid YAML"),
        ("search: {space: {gamma: {low: 0.9, high: 1.5}}}", "gamma must be above 0 and at most 1"),
        ("search: {space: {gamma: {low: 1, high: 0.9}}}", "a low below a high"),
        ("search: {space: {gamma: {low: 0.9, high: 1, when: {x: 1}}}}", "listed above"),
        (f"grid: {{epochs: {[*range(1, 400)]}, start_epoch: {[*range(400)]}}}", "100,000 runs"),
        ("seeds: 3", "needs settings, a grid or a search"),
        ("", "must hold lines of the form"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_mistake_is_named_with_its_place(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("epoch=3", "--set epoch=3: unknown key 'epoch'. Did you mean 'epochs'"),
        ("epochs=-1", "--set epochs=-1: epochs must be above 0"),
        ("epochs", "write it as KEY=VALUE"),
        ("gamma=0.5", "changes nothing"),
        ("search.trials=3", "has no search"),
    ],
)
def test_a_mistake_on_the_command_line_is_named(load, assignment, message):
    with pytest.raises(InputError, match=message):
        load(TWO, assignment)


def test_a_member_outranks_the_ensembles_config(load):
    text = "method: distillation\nsettings: {a: }\n"
    text += "ensemble: {config: {epochs: 5}, members: [{epochs: 9}, {}]}"
    assert [member.config.epochs for member in load(text).members] == [9, 5]


def test_a_field_that_no_setting_reads_is_refused(load):
    text = "method: distillation\nsettings: {a: {mask: event}}"
    with pytest.raises(InputError, match="no setting of this study reads segment_buffer_ms"):
        load(text, "segment_buffer_ms=100")
    assert load(text.replace("event", "segment"), "segment_buffer_ms=100")


TRAINER = """
from sedcore.training.weak_only import WeakOnly
from my_parts import RATE

class Mine(WeakOnly):
    quick = {**WeakOnly.quick, "learning_rate": RATE}
"""


def test_an_edited_trainer_is_read_again_in_the_same_process(load, tmp_path):
    (tmp_path / "my_trainer.py").write_text(TRAINER)
    seen = []
    for rate in (0.1, 0.2):  # the same size, within the same second
        (tmp_path / "my_parts.py").write_text(f"RATE = {rate}")
        study = load("method: my_trainer:Mine\nsettings: {a: }")
        assert study.named[0].config.learning_rate == rate
        assert study.shipped_files[Path("my_parts.py")] == f"RATE = {rate}".encode()
        seen.append(study.named[0].method.code)
    assert seen[0] != seen[1]


def test_two_folders_may_each_have_a_trainer_of_one_name(tmp_path):
    for folder, rate in (("first", 0.1), ("second", 0.2), ("first", 0.1)):
        (home := tmp_path / folder).mkdir(exist_ok=True)
        (home / "my_trainer.py").write_text(TRAINER)
        (home / "my_parts.py").write_text(f"RATE = {rate}")
        (home / "mine.yaml").write_text("method: my_trainer:Mine\nsettings: {a: }")
        assert load_study(home / "mine.yaml", "quick").named[0].config.learning_rate == rate


def test_a_package_with_a_bare_subfolder_is_read_again(load, tmp_path):
    (tmp_path / "lab/recipes").mkdir(parents=True)
    (tmp_path / "lab/__init__.py").touch()
    for field in ("lr", "depth"):
        (tmp_path / "lab/recipes/a.py").write_text(f"def train(seed, {field}=1): ...")
        [setting] = load("method: lab.recipes.a:train\nsettings: {a: }").named
        assert list(setting.method.field_types) == [field]
