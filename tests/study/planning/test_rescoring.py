"""What a change redoes: nothing, the scoring, or the training."""

import pytest

from study.ledger.results import Results
from study.ledger.store import Ledger
from study.planning import data as planning_data
from study.planning.inputs import what_changed
from tests.support.corpora import move_an_onset
from tests.support.playing import real_work
from tests.support.studies import SEARCH, TWO_SETTINGS

STUDENTS = {"method": "distillation", "settings": {"student": {}}, "seeds": 2}
STUDENTS["ensemble"] = {"method": "cheap:Cheap", "members": [{}, {"quality": 0.6}]}


def test_a_changed_test_label_scores_the_test_split_again_with_the_same_decoders(play, own_corpus):
    first = play(SEARCH, data=own_corpus)
    move_an_onset(own_corpus / "metadata/eval/public.tsv")
    played = play(SEARCH, data=own_corpus)
    assert (played.trained, sorted(played.scored)) == ([], sorted(first.trained))
    assert {(job.splits, bool(job.decoders)) for job in played.jobs} == {(("test",), True)}
    assert "Scoring again: the test split changed." in played.said
    assert played.results.missing == 0


def test_a_changed_validation_label_trains_again_and_says_so(play, own_corpus):
    play(TWO_SETTINGS, data=own_corpus)
    move_an_onset(own_corpus / "metadata/validation/validation.tsv")
    said = play(TWO_SETTINGS, data=own_corpus).said
    assert "8 runs must train again: the validation labels changed." in said


def test_a_new_metric_is_the_only_thing_computed_and_only_where_verdicts_need_it(play):
    pytest.importorskip("sed_scores_eval")
    play(SEARCH)
    played = play(SEARCH, metric="psds1")
    assert (played.trained, len(played.scored)) == ([], 2 * 3)
    assert {job.metrics for job in played.jobs} == {("psds1",)}
    assert "Scoring again: they have no psds1 yet." in played.said
    row = played.results.run_rows()[-1]
    assert None not in (row["test_psds1"], row["test_event_f1"])
    assert played.results.manifest.protocol.covers == "seeds"


def test_new_scoring_code_scores_runs_and_the_ensemble_again(play, monkeypatch):
    first = play(STUDENTS)
    evaluations = first.results.ledger.folder / "evaluations"
    before = len(list(evaluations.iterdir()))
    monkeypatch.setattr(planning_data, "SCORING_BEHAVIOUR", -1)
    played = play(STUDENTS)
    assert (played.trained, len(played.scored)) == ([], 4)
    assert len(list(evaluations.iterdir())) == 2 * before == 2 * 2 * (4 + 1)
    assert "Scoring again: the scoring code changed." in played.said


def test_rescoring_a_real_model_gives_the_scores_that_its_training_gave(play):
    content = {"method": "weak_only", "settings": {"one": {}}, "seeds": 1}
    content["config"] = {"epochs": 2, "steps_per_epoch": 5}
    first = play(content, work=real_work).results
    for evaluation in first.ledger.folder.glob("evaluations/*"):
        evaluation.unlink()
    played = play(content, work=real_work)
    assert (played.trained, played.scored) == ([], [("one", 0)])
    assert played.results.runs[0].evaluations == first.runs[0].evaluations


def test_a_real_run_that_goes_on_from_a_rung_equals_an_unbroken_one(play):
    content = {"method": "weak_only", "config": {"epochs": 3, "steps_per_epoch": 2}, "seeds": 1}
    content["search"] = {"space": {"learning_rate": [0.01]}, "trials": 1, "confirm": 1}
    whole = play(content, out="whole", work=real_work).results.runs[0].record
    played = play(content, work=real_work, search__rungs=[1])
    assert [job.until for job in played.jobs[:2]] == [1, None]
    halved = played.results.runs[0].record
    assert (halved.id, halved.model, halved.curve) == (whole.id, whole.model, whole.curve)


def test_a_new_config_field_and_a_reworded_message_retrain_nothing(play, monkeypatch):
    from dataclasses import field, make_dataclass

    from sedcore.training.weak_only import WeakOnly

    content = {"method": "weak_only", "settings": {"one": {}}, "seeds": 2}
    play(content)
    added = [("smoothing", float, field(default=0.0))]
    later = make_dataclass("Later", added, bases=(WeakOnly.config_type,), frozen=True, kw_only=True)
    monkeypatch.setattr(WeakOnly, "config_type", later)
    # A bundled method's source is no part of its name: only its behaviour number is.
    assert {run.slot.record.code for run in play(content).results.runs} == {"v1"}
    assert play(content).trained == []
    assert "2 runs must train again: smoothing changed." in play(content, smoothing=0.1).said


def test_a_reworded_comment_in_a_users_trainer_retrains_nothing(play, tmp_path):
    play(TWO_SETTINGS)
    code = tmp_path / "cheap.py"
    code.write_text(code.read_text().replace("learns nothing", "does not learn") + "# Why.\n")
    assert play(TWO_SETTINGS).trained == []


def test_accepting_old_code_never_accepts_its_other_defaults(play, tmp_path):
    content = {"settings": {"default": {}, "set": {"quality": 0.9}}, "seeds": 1}
    play(content)
    code = tmp_path / "cheap.py"
    code.write_text(code.read_text().replace("quality: float = 0.5", "quality: float = 0.7"))
    assert play(content, stale="accept").trained == [("default", 0)]


def test_earlier_results_stay_current_until_a_changed_study_has_one_and_then_get_a_name(play):
    first = play(TWO_SETTINGS).results
    first.folder.mkdir()
    (first.folder / "seeds.png").write_text("the old picture")
    play(TWO_SETTINGS, epochs=7, stop_after=0)
    assert Results.load(Ledger(first.ledger.out), "trial_study").run_rows() == first.run_rows()

    played = play(TWO_SETTINGS, epochs=7, stop_after=1)
    archived = Results.load(Ledger(first.ledger.out), "trial_study@1")
    assert (archived.run_rows(), archived.comparisons) == (first.run_rows(), first.comparisons)
    assert [path.parent.name for path in first.ledger.out.glob("*/*.png")] == ["trial_study@1"]
    assert f"Its earlier results are now {archived.folder}." in played.said[-1]

    for changes in ({"epochs": 7}, {}, {"epochs": 7}):  # going back and forth adds no copies
        played = play(TWO_SETTINGS, **changes)
    assert played.results.ledger.studies() == ["trial_study", "trial_study@1", "trial_study@2"]


@pytest.mark.parametrize(
    ("changed", "said"),
    [
        (["config.epochs"], "epochs changed"),
        (["config.features.hop_ms", "clip length"], "features.hop_ms changed"),
        (["config.gamma", "ensemble"], "gamma and the ensemble changed"),
        (["weak audio", "weak labels", "strong audio", "classes"], "the data changed"),
    ],
)
def test_a_reason_names_what_changed(changed, said):
    assert what_changed({"seed": 0}, {"seed": 0} | dict.fromkeys(changed, 1)) == said
