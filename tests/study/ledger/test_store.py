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
from tests.support.studies import TWO_SETTINGS


def test_records_read_back_whole_and_form_one_parquet_dataset(play):
    results = play(TWO_SETTINGS).results
    assert Results.load(Ledger(results.ledger.out), "trial_study").run_rows() == results.run_rows()
    assert pq.read_table(results.ledger.folder / "runs").num_rows == 8
    assert load_runs("trial_study", results.ledger.out)["seed"].to_pylist() == [0, 1, 2, 3] * 2


def test_a_study_runs_once_at_a_time_beside_others(tmp_path, monkeypatch):
    monkeypatch.setattr("study.ledger.layout.GLANCE_SECONDS", 0.01)
    with Ledger(tmp_path).locked("one"), Ledger(tmp_path).locked("another"):
        assert Ledger(tmp_path).is_running("one")
        with (
            pytest.raises(StudyError, match="one is already running"),
            Ledger(tmp_path).locked("one"),
        ):
            pass
    assert not Ledger(tmp_path).is_running("one")


def test_a_full_disk_is_waited_for(play, monkeypatch):
    refusals, write = [errno.ENOSPC] * 3, store.write_whole

    def write_or_refuse(path, content):
        if path.suffix == ".parquet" and refusals:
            raise OSError(refusals.pop(), "No space left on device")
        write(path, content)

    monkeypatch.setattr(store, "write_whole", write_or_refuse)
    monkeypatch.setattr(store, "FULL_DISK_RETRY_SECONDS", 0)
    out = play(TWO_SETTINGS).results.ledger.out
    assert (refusals, Results.load(Ledger(out), "trial_study").missing) == ([], 0)


def test_a_later_format_is_refused(play):
    ledger = play(TWO_SETTINGS).results.ledger
    path = ledger.folder / "studies/trial_study/manifest.json"
    path.write_text(json.dumps({"format_version": 99}))
    with pytest.raises(InputError, match="Upgrade sed-study"):
        ledger.manifest("trial_study")


def test_a_path_in_a_config_is_stored_as_text(play, tmp_path):
    play(TWO_SETTINGS, stop_after=0)
    code = tmp_path / "cheap.py"
    code.write_text(code.read_text().replace('kind: str = "a"', 'kind: Path = Path("a")'))
    results, _ = play(TWO_SETTINGS, kind="some/where")
    assert (
        Results.load(Ledger(results.ledger.out), "trial_study").runs[0].record.config["kind"]
        == "some/where"
    )
