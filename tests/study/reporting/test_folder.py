import sys
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import pytest

from sedcore.model_header import read_header
from study.reporting.best_model import BEST_MODEL
from tests.support.playing import made_up_score, made_up_work
from tests.support.studies import SEARCH, TWO_SETTINGS, call

pytestmark = pytest.mark.usefixtures("without_pictures")


def stamps(folder):
    return {path.name: path.stat().st_mtime_ns for path in folder.iterdir()}


def stored_model(results, setting, seed):
    return results.ledger.model_path(results.settings()[setting][seed].slot.record)


def test_the_model_is_from_the_best_mean_on_validation_and_not_the_luckiest_run(play, report):
    def score(planned, split, metric):
        if split == "test":
            return 1 - made_up_score(planned, split, metric)
        by_seed = {"good": [0.5, 0.5, 0.6, 0.5], "poor": [0.1, 0.9, 0.1, 0.1]}
        return by_seed[planned.slot.setting][planned.slot.seed]

    played = play(TWO_SETTINGS, work=partial(made_up_work, score=score))
    shown, stored = report(played), stored_model(played.results, "good", 2)
    assert (shown.folder / BEST_MODEL).read_bytes()[-4:] == stored.read_bytes()[-4:]
    assert shown.err.endswith("RECORDING.wav\n")
    for text in (shown.err, shown.markdown):
        assert f"{BEST_MODEL} is seed 2 of good" in text
        assert f"models/{stored.name}" in text


@pytest.mark.parametrize(
    ("metric", "decoding"),
    [("tuned_event_f1", "tuned"), ("event_f1", "published"), ("tagging_f1", "tuned")],
)
def test_the_model_predicts_with_the_studys_decoding(play, report, metric, decoding):
    header = read_header(
        (report(play(TWO_SETTINGS, metric=metric)).folder / BEST_MODEL).read_bytes()
    )
    assert (header["decoding"], set(header["decoders"])) == (decoding, {"published", "tuned"})


def test_the_predict_line_imports_a_network_of_ones_own(play, report, monkeypatch, tmp_path):
    def work(planned, job):
        *early, last = made_up_work(planned, job)
        model = last.outcome.model.replace(b"lstm", b"my:N")  # the architecture, in the header
        last.outcome = replace(last.outcome, model=model)
        return [*early, last]

    played = play(TWO_SETTINGS, work=work)
    assert report(played).err.endswith("RECORDING.wav --import my\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "my", SimpleNamespace(__file__=tmp_path / "code/my.py"))
    assert report(played).err.endswith("RECORDING.wav --import code/my.py\n")


def truncate_the_best(results):
    path = results.ledger.model_path(results.best.slot.record)
    path.write_bytes(path.read_bytes()[:-10])


def test_a_truncated_model_never_replaces_the_good_copy(play, report):
    played = play(TWO_SETTINGS)
    good = (report(played).folder / BEST_MODEL).read_bytes()
    truncate_the_best(played.results)
    for _ in range(2):
        shown = report(played)
        assert (shown.folder / BEST_MODEL).read_bytes() == good
        assert "is damaged or gone" in shown.err
        assert "is a good copy of it, and is kept" in shown.err


def test_an_earlier_reports_model_is_kept_but_not_offered_for_a_damaged_one(play, report):
    def score(planned, split, metric):  # the last seed is the best
        return made_up_score(planned, split, metric) + planned.slot.seed / 20

    work = partial(made_up_work, score=score)
    begun = play(TWO_SETTINGS, work=work, stop_after=2)
    with begun.results.ledger.locked("trial_study"):
        earlier = (report(begun).folder / BEST_MODEL).read_bytes()
    played = play(TWO_SETTINGS, work=work)
    truncate_the_best(played.results)
    shown = report(played)
    assert (shown.folder / BEST_MODEL).read_bytes() == earlier
    assert "is an earlier report's model" in shown.markdown
    assert "sed-study predict" not in shown.err


def test_our_outdated_files_go_and_the_users_stay(play, report):
    folder = report(play(TWO_SETTINGS | {"also_on_validation": True})).folder
    (folder / "search.png").write_text("the user's own")
    (folder / "table-tests.tex").write_text("ours, but edited")
    assert {"table-verdicts.tex", "table-validation-tests.tex"} < stamps(folder).keys()
    report(play(TWO_SETTINGS), "--rows", "good")
    assert not {"table-verdicts.tex", "table-validation-tests.tex"} & stamps(folder).keys()
    assert (folder / "search.png").read_text() == "the user's own"
    assert (folder / "table-tests.tex").read_text() == "ours, but edited"


def test_only_what_is_missing_or_outdated_is_written(play, report, mirrored):
    played = play(TWO_SETTINGS)
    first = report(played)
    before = stamps(first.folder)
    assert report(played).out == first.out
    assert stamps(first.folder) == before
    assert mirrored[0][1:] == mirrored[1][1:]

    (first.folder / "report.md").write_text("cut sh")
    assert report(played).markdown == first.markdown
    assert stamps(first.folder)["runs.csv"] == before["runs.csv"]
    assert "| 5 |" in report(play(TWO_SETTINGS, seeds=5)).markdown


@pytest.mark.parametrize("done", [1, 5, 8])
def test_a_running_study_is_reported_as_far_as_it_is_and_mlflow_is_left_to_it(
    play, report, mirrored, done
):
    played = play(SEARCH, stop_after=done)
    with played.results.ledger.locked("trial_study"):
        shown = report(played)
    assert "The study is still running, with " in shown.out
    assert "sed-study status trial_study" in shown.err
    assert mirrored == []
    assert "running" not in report(play(SEARCH)).markdown


def test_earlier_results_are_mentioned_and_can_be_reported(play, report):
    first = report(play(TWO_SETTINGS))
    played = play({"settings": {"other": {"quality": 0.7}}, "seeds": 2})
    now = report(played)
    assert "sed-study report trial_study@1 --out" in now.err
    assert "table-verdicts.tex" not in stamps(now.folder)
    assert report(played, name="trial_study@1").out == first.out


@pytest.mark.slow
def test_a_finished_study_is_reported_again_without_the_heavy_libraries(play, tmp_path):
    play(TWO_SETTINGS)

    def imported():
        words = "trial_study", "--out", tmp_path / "out"
        log = call("report", *words, PYTHONPROFILEIMPORTTIME="1").stderr
        names = {line.rpartition("| ")[2].strip() for line in log.splitlines()}
        return names & {"matplotlib", "jinja2", "mlflow", "torch", "ray", "optuna"}

    assert imported() >= {"matplotlib", "jinja2"}
    assert imported() == set()
