"""A piece that is damaged or gone is work to do, and nothing else is."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sedcore.archives import pack, unpack
from study.ledger.record import RunRecord
from tests.support.playing import made_up_work
from tests.support.studies import TWO_SETTINGS
from trainables.messages import Report

STUDENTS = {"method": "distillation", "settings": {"student": {}}, "seeds": 1}
STUDENTS["ensemble"] = {"method": "cheap:Cheap", "members": [{}, {"quality": 0.6}]}


def truncate(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def delete(path):
    path.unlink()


@pytest.mark.parametrize("harm", [truncate, delete])
def test_a_model_is_trained_again(play, harm):
    results, _ = play(TWO_SETTINGS)
    harm(results.ledger.model_path(results.runs[5].slot.record))
    played = play(TWO_SETTINGS)
    assert played.trained == [("poor", 1)]
    assert "1 run must train again: the model file went missing or got damaged." in played.said
    assert played.results.run_rows() == results.run_rows()


def test_a_record_is_trained_again(play):
    results, _ = play(TWO_SETTINGS)
    truncate(results.ledger.record_path(results.runs[0].slot.record))
    played = play(TWO_SETTINGS)
    assert played.trained == [("good", 0)]
    assert "1 run must train again: the record got damaged." in played.said


@pytest.mark.parametrize("harm", [truncate, delete])
def test_an_evaluation_is_scored_again(play, harm):
    results, _ = play(TWO_SETTINGS)
    harm(results.ledger.piece_path("evaluations", results.runs[0].keys["test"]))
    played = play(TWO_SETTINGS)
    assert (played.trained, played.scored) == ([], [("good", 0)])
    assert played.results.comparisons == results.comparisons


@pytest.mark.parametrize("harm", [None, truncate])
def test_a_run_goes_on_from_a_checkpoint_only_if_that_is_whole(play, harm):
    content = {"settings": {"one": {}}, "seeds": 1}
    cut_short = play(content, stop_after=1, work=lambda *_: [Report(checkpoint=b"state" * 99)])
    [checkpoint] = cut_short.results.ledger.folder.glob("checkpoints/*")
    if harm:
        harm(checkpoint)
    [job] = play(content).jobs
    assert job.checkpoint == (None if harm else b"state" * 99)
    assert not checkpoint.exists()


def test_a_head_start_is_made_again(play):
    content = {"method": "guided_learning", "settings": {"one": {}}, "seeds": 1}
    [head_start] = play(content).results.ledger.folder.glob("head_starts/*")
    truncate(head_start)
    assert [job.head_start for job in play(content, gamma=0.9).jobs] == [None]
    assert [job.head_start for job in play(content, gamma=0.8).jobs] == [b"a head start"]


def test_the_ensembles_predictions_are_made_again_once_a_student_needs_them(play):
    [predictions] = play(STUDENTS).results.ledger.folder.glob("ensembles/*")
    whole = predictions.read_bytes()
    truncate(predictions)
    assert play(STUDENTS, seeds=2).trained == [("student", 1)]
    assert unpack(predictions.read_bytes()).keys() == unpack(whole).keys()


def test_a_deleted_member_is_trained_again_and_its_students_are_kept(play):
    results, _ = play(STUDENTS)
    delete(results.ledger.model_path(results.runs[1].slot.record))
    played = play(STUDENTS)
    assert played.trained == [("teacher_2", 200_001)]
    assert played.results.ledger.studies() == ["trial_study"]


@pytest.mark.parametrize("name", ["manifest.json", "choices.json"])
def test_a_studys_own_files_are_made_again(play, name):
    results, _ = play(TWO_SETTINGS)
    truncate(results.ledger.study_path("trial_study", name))
    played = play(TWO_SETTINGS)
    assert (played.trained, played.results.run_rows()) == ([], results.run_rows())


FILES = {"scores.json": b'{"a": 1}' * 9, "state": bytes(range(64))}


@given(st.integers(0, len(pack(FILES)) - 1), st.integers(1, 255))
def test_no_changed_byte_of_an_archive_gives_other_files(place, change):
    content = bytearray(pack(FILES))
    content[place] ^= change
    assert unpack(bytes(content)) in (None, FILES)
    assert unpack(pack(FILES)[:place]) is None


def test_a_changed_score_in_a_record_is_noticed(play):
    def work(planned, job):
        for report in made_up_work(planned, job):
            if report.outcome:
                report.outcome.seconds["training"] = 1.2345678
            yield report

    results, _ = play({"settings": {"one": {}}, "seeds": 1}, work=work)
    path = results.ledger.record_path(results.runs[0].slot.record)
    number = b"]\x1d[*\xca\xc0\xf3?"  # 1.2345678
    assert number in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(number, b"\0" + number[1:]))
    assert RunRecord.read(path) is None
