import shutil
from functools import partial

import pytest

from sedcore.errors import InputError
from study.errors import StudyError
from study.ledger.names import Column
from study.ledger.results import Results
from study.ledger.store import Ledger
from study.reporting.contents import study_tables, view_of
from tests.support.auditing import cheap_study
from tests.support.playing import made_up_score, made_up_work, simulate
from tests.support.studies import SEARCH, TWO_SETTINGS


@pytest.fixture
def play(tmp_path, corpus_folder):
    def play(content, out="out", name="trial_study", data=corpus_folder, **options):
        return simulate(cheap_study(tmp_path, content, name), data, tmp_path / out, **options)

    return play


def chosen(results):
    trials = {name: runs[0].slot.values for name, runs in results.settings("search").items()}
    return trials, list(results.settings())


def test_a_second_call_trains_nothing(play):
    assert len(play(SEARCH).trained) == 4 + 2 * 3
    assert play(SEARCH).trained == []


def test_more_seeds_train_only_the_new_ones_and_widen_the_correction(play):
    play(TWO_SETTINGS)
    for _ in range(2):  # a restart adds no look
        results, trained = play(TWO_SETTINGS, seeds=6)
        assert sorted(trained) in ([], [("good", 4), ("good", 5), ("poor", 4), ("poor", 5)])
        [comparison] = results.comparisons
        assert comparison.sample_a.n == 6
        assert comparison.p_adjusted == pytest.approx(2 * comparison.result.p)
    assert any(
        "2 seed plans" in table.caption for table in study_tables(results, None, view_of(results))
    )


def test_more_trials_are_distinct_and_the_confirmation_follows_the_new_best(play):
    content = SEARCH | {"search": SEARCH["search"] | {"sampler_seed": 2}}  # leaves room above
    before, _ = chosen(play(content).results)
    results, trained = play(content, search__trials=8)
    trials, [finalist, _] = chosen(results)
    assert len({values["quality"] for values in trials.values()}) == 8
    assert trials.items() >= before.items()
    assert not {setting for setting, _ in trained} & {*before, "control"}
    scores = {
        n: r[0].score(Column("validation", "tuned_event_f1"))
        for n, r in results.settings("search").items()
    }
    assert finalist == max(scores, key=scores.get) not in before


@pytest.mark.parametrize("order", [1, 2, 3])
def test_neither_restarts_nor_the_order_of_endings_change_what_is_chosen(play, order):
    undisturbed, trained = play(SEARCH, out="calm", search__trials=9)
    in_pieces = []
    while len(in_pieces) < len(trained):
        results, piece = play(SEARCH, order=order, stop_after=order, search__trials=9)
        in_pieces += piece
    assert chosen(results) == chosen(undisturbed)
    assert sorted(in_pieces) == sorted(trained)


def test_confirmation_seeds_are_shared_and_fresh(play):
    results, _ = play(SEARCH)
    searched = {run.slot.seed for runs in results.settings("search").values() for run in runs}
    finalist, control = ({run.slot.seed for run in runs} for runs in results.settings().values())
    assert finalist == control
    assert not finalist & searched


def test_test_scores_change_no_choice(play):
    def upended_score(planned, split, metric):
        score = made_up_score(planned, split, metric)
        return 1 - score if split == "test" else score

    honest, _ = play(SEARCH, out="honest", search__trials=8)
    upended, _ = play(SEARCH, search__trials=8, work=partial(made_up_work, score=upended_score))
    assert chosen(upended) == chosen(honest)
    assert upended.best.slot == honest.best.slot
    assert upended.comparisons[0].verdict != honest.comparisons[0].verdict


def test_a_conditional_field_exists_under_its_choice_alone(play):
    space = {"kind": ["a", "b"], "width": {"low": 1, "high": 50, "when": {"kind": "b"}}}
    space["quality"] = {"low": 0.001, "high": 0.01, "log": True, "one_minus": True}
    trials, _ = chosen(play(SEARCH | {"search": {"space": space, "trials": 12}}).results)
    assert {(v["kind"], type(v.get("width"))) for v in trials.values()} == {
        ("a", type(None)),
        ("b", int),
    }
    assert all(0.99 <= values["quality"] <= 0.999 for values in trials.values())


def test_a_small_space_is_used_up_and_not_repeated(play):
    results, _ = play(SEARCH | {"search": {"space": {"kind": ["a", "b"]}, "trials": 5}})
    assert sorted(values["kind"] for values in chosen(results)[0].values()) == ["a", "b"]
    assert results.missing == 0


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
    assert len(play(TWO_SETTINGS, data=moved).trained) == 8


def test_a_study_keeps_its_precision_on_other_hardware(play):
    play(TWO_SETTINGS, precision="bfloat16", stop_after=3)
    results, _ = play(TWO_SETTINGS, precision="float32")
    assert {run.record.config["precision"] for run in results.runs} == {"bfloat16"}


def test_sequential_seeds_stop_each_setting_once_it_is_decided(play):
    qualities = {"far": 0.9, "equal": 0.500001, "control": 0.5}
    settings = {name: {"quality": quality} for name, quality in qualities.items()}
    content = {"settings": settings, "control": "control", "seeds": 15, "sequential": 5}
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
    assert len(play(TWO_SETTINGS, stale=choice).trained) == retrained
    assert play(TWO_SETTINGS).trained == []


def test_without_a_test_split_the_scores_are_called_validation(play, own_corpus):
    shutil.rmtree(own_corpus / "metadata/eval")
    shutil.rmtree(own_corpus / "audio/eval")
    results, _ = play(TWO_SETTINGS, data=own_corpus)
    assert results.comparisons[0].metric == "val_tuned_event_f1"
    assert "no test split" in study_tables(results, None, view_of(results))[0].caption


def test_an_unknown_study_is_not_in_the_ledger(play):
    with pytest.raises(InputError, match="Did you mean 'trial_study'"):
        Results.load(play(TWO_SETTINGS).results.ledger, "trial_stud")


def test_a_search_skips_combinations_that_break_a_rule(play):
    space = {"features.hop_ms": [40, 100], "features.window_ms": [90, 128]}
    trials, _ = chosen(play(SEARCH | {"search": {"space": space, "trials": 4}}).results)
    assert sorted(tuple(v.values()) for v in trials.values()) == [(40, 90), (40, 128), (100, 128)]


def test_a_diverged_teacher_is_named(play):
    ensemble = {"method": "cheap:Cheap", "members": [{"diverging_seed": 200_000}]}
    with pytest.raises(StudyError, match="teacher_1 diverged"):
        play({"method": "distillation", "settings": {"student": {}}, "ensemble": ensemble})
