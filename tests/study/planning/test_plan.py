import shutil

import pytest

from search_spaces.loader import load_study
from sedcore.errors import InputError
from sedcore.progress import silently
from study.errors import StudyError
from study.ledger.results import Results
from study.ledger.store import Ledger
from study.planning.data import study_data
from study.planning.plan import make_plan
from study.planning.planner import Planner
from tests.support.corpora import move_an_onset, raven_recordings
from tests.support.studies import SEARCH, TWO_SETTINGS


def test_a_second_call_trains_nothing(play):
    assert len(play(SEARCH).trained) == 4 + 2 * 3
    assert play(SEARCH).trained == []


def test_more_seeds_train_only_the_new_ones_and_widen_the_correction(play):
    play(TWO_SETTINGS, covers="seeds")
    for new in ([("good", 4), ("good", 5), ("poor", 4), ("poor", 5)], []):  # a restart adds no look
        results, trained = play(TWO_SETTINGS, seeds=6, covers="seeds")
        assert sorted(trained) == new
        [comparison] = results.comparisons
        assert comparison.sample_a.n == 6
        assert comparison.p_adjusted == pytest.approx(2 * comparison.result.p)
        assert comparison.as_row()["analysis"] == "revised"
    assert results.ledger.studies() == ["trial_study", "trial_study@1"]


def test_another_study_reuses_a_setting_under_any_name(play):
    play(TWO_SETTINGS)
    other = {"settings": {"same": {"quality": 0.6}, "new": {"quality": 0.7}}, "seeds": 4}
    assert {setting for setting, _ in play(other, name="other").trained} == {"new"}


def test_changed_labels_are_trained_again_and_a_moved_corpus_is_not(play, own_corpus):
    play(TWO_SETTINGS, data=own_corpus)
    moved = shutil.move(own_corpus, own_corpus.with_name("moved"))
    assert play(TWO_SETTINGS, data=moved).trained == []
    weak = moved / "metadata/train/weak.tsv"
    weak.write_text(weak.read_text().replace("chirp", "siren", 1))
    played = play(TWO_SETTINGS, data=moved)
    assert len(played.trained) == 8
    assert "8 runs must train again: the weak labels changed." in played.said


def test_a_study_on_a_folder_of_recordings_covers_seeds_and_recordings(play, tmp_path):
    recordings = raven_recordings(tmp_path / "recordings", count=10, seconds=4)
    [comparison] = play(TWO_SETTINGS, data=recordings).results.comparisons
    assert comparison.as_row()["covers"] == "seeds and recordings"


def test_a_study_keeps_its_precision_on_other_hardware(play):
    play(TWO_SETTINGS, precision="bfloat16", stop_after=3)
    results, _ = play(TWO_SETTINGS, precision="float32")
    assert {run.record.config["precision"] for run in results.runs} == {"bfloat16"}


def test_sequential_seeds_stop_each_setting_once_it_is_decided(play):
    qualities = {"far": 0.9, "equal": 0.500001, "control": 0.5}
    settings = {name: {"quality": quality} for name, quality in qualities.items()}
    content = {"settings": settings, "control": "control", "seeds": 15, "sequential": 5}
    content["covers"] = "seeds"  # the tiny corpus has too few recordings to decide anything early
    results, _ = play(content)
    assert [len(runs) for runs in results.settings().values()] == [5, 15, 15]
    assert [comparison.verdict for comparison in results.comparisons] == ["better", "inconclusive"]
    again, trained = play(content)
    assert (trained, again.comparisons, again.missing) == ([], results.comparisons, 0)


def test_a_diverged_seed_is_kept_and_gives_no_verdict(play):
    content = TWO_SETTINGS | {"settings": {"good": {"diverging_seed": 1}, "poor": {}}}
    results, _ = play(content)
    [comparison] = results.comparisons
    assert (comparison.verdict, comparison.result, results.missing) == ("incomplete", None, 0)
    assert "good 3/4" in comparison.note
    assert play(content).trained == []


def test_a_failing_seed_is_retried_twice_and_again_by_the_next_call(play):
    content = TWO_SETTINGS | {"settings": {"good": {"failing_seed": 1}, "poor": {}}}
    results, trained = play(content)
    assert (trained.count(("good", 1)), results.missing) == (3, 1)
    assert results.comparisons[0].verdict == "incomplete"
    assert set(play(content).trained) == {("good", 1)}


@pytest.mark.parametrize(("choice", "retrained"), [("accept", 0), ("retrain", 8)])
def test_changed_code_stops_the_study_until_the_user_chooses(play, tmp_path, choice, retrained):
    earlier, _ = play(TWO_SETTINGS)
    with (tmp_path / "cheap.py").open("a") as code:
        code.write("NEWER = True\n")
    with pytest.raises(StudyError, match=r"changed since 8 .* --stale retrain .* --stale accept"):
        play(TWO_SETTINGS)
    assert Results.load(Ledger(earlier.ledger.out), "trial_study").run_rows() == earlier.run_rows()
    results, trained = play(TWO_SETTINGS, stale=choice)
    assert len(trained) == retrained
    assert {run.slot.older_code for run in results.runs} == {choice == "accept"}
    assert play(TWO_SETTINGS).trained == []


def test_without_a_test_split_the_scores_are_called_validation(play, own_corpus):
    shutil.rmtree(own_corpus / "metadata/eval")
    shutil.rmtree(own_corpus / "audio/eval")
    results, _ = play(TWO_SETTINGS, data=own_corpus)
    assert results.comparisons[0].metric == "val_tuned_event_f1"


def test_an_unknown_study_is_not_in_the_ledger(play):
    with pytest.raises(InputError, match="Did you mean 'trial_study'"):
        Results.load(play(TWO_SETTINGS).results.ledger, "trial_stud")


def test_a_diverged_teacher_is_named(play):
    ensemble = {"method": "cheap:Cheap", "members": [{"diverging_seed": 200_000}]}
    with pytest.raises(StudyError, match="teacher_1 diverged"):
        play({"method": "distillation", "settings": {"student": {}}, "ensemble": ensemble})


def test_planning_writes_nothing_and_gives_the_same_plan_twice(play, tmp_path, corpus_folder):
    ledger = play(SEARCH, stop_after=5).results.ledger
    study = load_study(tmp_path / "trial_study.yaml", "quick")
    planner = Planner(study, study_data(study, corpus_folder, silently), ledger, "float32")

    def state():
        files = {path: path.read_bytes() for path in ledger.out.rglob("*") if path.is_file()}
        return files, planner.choices.model_dump()

    before = state()
    assert make_plan(study, planner.lookup) == make_plan(study, planner.lookup)
    assert state() == before


THREE = {"settings": {name: {"quality": q} for name, q in [("a", 0.5), ("b", 0.51), ("c", 0.52)]}}


@pytest.mark.parametrize(
    "revision",
    [
        {"comparisons": [["c", "a"]]},
        {"comparisons": [["c", "a"]], "name": "renamed"},
        {"metric": "segment_f1"},
        {"seeds": 3},
    ],
    ids=str,
)
def test_a_revised_analysis_says_so_and_leaves_the_first_its_answer(play, revision):
    first = play(THREE).results
    revised = play(THREE, **revision).results
    assert first.manifest.protocol.analysis == "planned"
    assert revised.manifest.protocol.analysis == "revised"
    assert "3 comparisons of test_tuned_event_f1" in revised.manifest.protocol.came_first
    smallest = min(revised.comparisons, key=lambda comparison: comparison.result.p)
    assert smallest.p_adjusted >= min(1, 3 * smallest.result.p)
    kept = Results.load(revised.ledger, "trial_study" if "name" in revision else "trial_study@1")
    assert kept.comparisons == play(THREE).results.comparisons == first.comparisons


def test_fewer_test_clips_are_a_revision_and_a_mended_label_is_none(play, own_corpus):
    play(THREE, data=own_corpus)
    move_an_onset(table := own_corpus / "metadata/eval/public.tsv")
    assert play(THREE, data=own_corpus).results.manifest.protocol.analysis == "planned"
    rows = table.read_text().splitlines()
    table.write_text("\n".join(row for row in rows if "00003" not in row))
    assert play(THREE, data=own_corpus).results.manifest.protocol.analysis == "revised"


def test_every_analysis_that_is_shown_is_recorded_though_a_run_fails(play):
    content = {"settings": THREE["settings"] | {"d": {"failing_seed": 0}}}
    shown = [play(content, metric=m).results for m in ("event_f1", "segment_f1", "tagging_f1")]
    assert [results.manifest.protocol.attempts for results in shown] == [1, 2, 3]


def test_a_changed_study_whose_runs_all_fail_keeps_the_earlier_results(play):
    first = play(TWO_SETTINGS, seeds=1).results
    failed = play(TWO_SETTINGS, seeds=1, failing_seed=0).results
    assert Results.load(failed.ledger, "trial_study@1").run_rows() == first.run_rows()


def test_a_new_study_takes_nothing_from_another_studys_version_of_the_code(play, tmp_path):
    play(TWO_SETTINGS)
    with (tmp_path / "cheap.py").open("a") as code:
        code.write("OTHER = True\n")
    assert len(play(TWO_SETTINGS, name="other").trained) == 8


def test_settings_of_one_seed_share_one_head_start(play):
    settings = {"fast": {"gamma": 0.99}, "never": {"gamma": 1}}
    played = play({"method": "guided_learning", "settings": settings, "seeds": 2}, order=1)
    assert sorted((job.seed, bool(job.head_start)) for job in played.jobs) == [
        (0, False),
        (0, True),
        (1, False),
        (1, True),
    ]
    assert len(list(played.results.ledger.folder.glob("head_starts/*"))) == 2
