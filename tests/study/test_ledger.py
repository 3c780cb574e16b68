import errno
import json

import pyarrow.parquet as pq
import pytest

from sedcore.errors import InputError
from study.api import load_runs
from study.errors import StudyError
from study.ledger import store
from study.ledger.results import Results
from study.ledger.store import Ledger
from tests.support.auditing import cheap_study
from tests.support.playing import simulate
from tests.support.studies import TWO_SETTINGS


@pytest.fixture
def play(tmp_path, corpus_folder):
    return lambda: (
        simulate(cheap_study(tmp_path, TWO_SETTINGS), corpus_folder, tmp_path / "out").results
    )


def test_records_read_back_whole_and_form_one_parquet_dataset(play):
    results = play()
    assert Results.load(Ledger(results.ledger.out), "trial_study").run_rows() == results.run_rows()
    assert pq.read_table(results.ledger.folder / "runs").num_rows == 8
    assert load_runs("trial_study", results.ledger.out)["seed"].to_pylist() == [0, 1, 2, 3] * 2


def test_a_second_writer_is_refused(tmp_path):
    with (
        Ledger(tmp_path).locked(),
        pytest.raises(StudyError, match="Another sed-study is writing"),
        Ledger(tmp_path).locked(),
    ):
        pass


def test_a_full_disk_is_waited_for(play, monkeypatch):
    refusals, write = [errno.ENOSPC] * 3, store.write_whole

    def write_or_refuse(path, content):
        if path.suffix == ".parquet" and refusals:
            raise OSError(refusals.pop(), "No space left on device")
        write(path, content)

    monkeypatch.setattr(store, "write_whole", write_or_refuse)
    monkeypatch.setattr(store, "FULL_DISK_RETRY_SECONDS", 0)
    out = play().ledger.out
    assert (refusals, Results.load(Ledger(out), "trial_study").missing) == ([], 0)


def test_a_damaged_record_is_named(play):
    ledger = play().ledger
    damaged = next((ledger.folder / "runs").iterdir())
    damaged.write_bytes(damaged.read_bytes()[:100])
    with pytest.raises(InputError, match=f"{damaged.name} is damaged"):
        Results.load(Ledger(ledger.out), "trial_study")


def test_a_later_format_is_refused(play):
    ledger = play().ledger
    path = ledger.folder / "studies/trial_study/manifest.json"
    path.write_text(json.dumps({"format_version": 99}))
    with pytest.raises(InputError, match="Upgrade sed-study"):
        ledger.manifest("trial_study")
