"""What an earlier release wrote must open in this one. Add a folder for each new format.

Each `out` was written by running the two studies in `stored/study` on the corpus beside them.
"""

import shutil

import pytest

from search_spaces.loader import load_study
from study.errors import StudyError
from study.ledger.names import Column
from study.ledger.results import Results
from study.ledger.store import Ledger
from tests.support.auditing import read_csv
from tests.support.corpora import move_an_onset
from tests.support.playing import real_work, simulate
from tests.support.studies import ROOT

STORED = ROOT / "tests/stored"
ADVICE = ("detectable_difference", "seeds_needed", "note")
FORMATS = sorted(path.name for path in STORED.glob("format_*"))


@pytest.fixture
def desk(tmp_path):
    return shutil.copytree(STORED, tmp_path / "stored")


@pytest.fixture
def run(desk):
    def run(version, study="whole", **options):
        path, corpus = desk / f"study/{study}.yaml", desk / "study/corpus"
        out = desk / version / "out"
        return simulate(path, corpus, out, preset="paper", work=real_work, **options)

    return run


def assert_same(then, now):
    """But for the last digits, which another library may round otherwise."""
    assert len(then) == len(now)
    for old, new in zip(then, now, strict=True):
        for column, text in old.items():
            if column in ADVICE:
                continue
            if isinstance(new[column], float):
                assert new[column] == pytest.approx(float(text), rel=1e-6), column
            else:
                assert ("" if new[column] is None else str(new[column])) == text, column


@pytest.mark.parametrize("version", FORMATS)
def test_the_ledger_gives_the_scores_and_verdicts_that_it_gave_then(version):
    results = Results.load(Ledger(STORED / version / "out"), "whole")
    assert_same(read_csv(STORED / version / "then/runs.csv"), results.run_rows())
    comparisons = [comparison.as_row() for comparison in results.comparisons]
    assert_same(read_csv(STORED / version / "then/comparisons.csv"), comparisons)


def test_a_ledger_without_its_models_still_reports():
    results = Results.load(Ledger(STORED / "format_1"), "sample")
    assert_same(read_csv(STORED / "format_1/runs_then.csv"), results.run_rows())
    study = load_study(STORED / "format_1/sample.yaml", "quick")
    assert [setting.name for setting in study.named] == ["control"]


@pytest.mark.parametrize("version", FORMATS)
def test_its_runs_and_its_search_are_reused_with_no_flag(run, desk, version):
    then = Results.load(Ledger(desk / version / "out"), "whole")
    played = run(version)
    assert played.trained == []
    assert bool(played.scored) == (version == "format_1")
    for old, new in zip(then.runs, played.results.runs, strict=True):
        assert (new.slot.setting, new.slot.record) == (old.slot.setting, old.slot.record)
        assert not new.slot.older_code
        assert new.score(Column("test", "tuned_event_f1")) is not None
        assert {column: new.score(column) for column in old.scores} == pytest.approx(old.scores)


def test_format_1s_results_stay_whole_and_count_as_the_first_analysis(run, desk):
    then = Results.load(Ledger(desk / "format_1/out"), "whole")
    now = run("format_1").results
    kept = Results.load(now.ledger, "whole@1")
    assert (kept.run_rows(), kept.comparisons) == (then.run_rows(), then.comparisons)
    assert now.manifest.protocol.analysis == "revised"
    as_then = run("format_1", metric="event_f1", covers="seeds").results
    assert as_then.manifest.protocol.analysis == "planned"
    assert [c.p_adjusted for c in as_then.comparisons] == [c.p_adjusted for c in then.comparisons]


def test_format_1s_runs_outlive_a_changed_test_label_once_they_are_found(run, desk):
    run("format_1")
    move_an_onset(desk / "study/corpus/test.tsv")
    played = run("format_1")
    assert (played.trained, {job.splits for job in played.jobs}) == ([], {("test",)})


def test_format_1s_runs_do_not_answer_for_another_config(run):
    played = run("format_1", max_gradient_norm=5.0, stop_after=1)
    assert any("must train again: max_gradient_norm changed" in line for line in played.said)


def test_format_1s_runs_of_a_users_trainer_are_accepted_once(run):
    with pytest.raises(StudyError, match="--stale accept"):
        run("format_1", "own")
    assert run("format_1", "own", stale="accept").trained == []
    assert run("format_1", "own").trained == []
