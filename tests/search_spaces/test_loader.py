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
