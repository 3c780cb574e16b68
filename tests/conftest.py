import os
import signal
from pathlib import Path

import pytest
import torch
from hypothesis import settings

from tests.support.corpora import load, tiny_corpus

os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"  # no test may start a Ray by accident
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _isolated(tmp_path_factory):
    torch.set_num_threads(1)
    # A background job ignores Ctrl-C, and so would the commands that the tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SED_STUDY_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("RAY_ADDRESS", "local")
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        yield


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("SED_STUDY_TEST_DATA"):
        pytest.skip("SED_STUDY_TEST_DATA does not name the folder of real test data")
    return Path(os.environ["SED_STUDY_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def corpus_folder(tmp_path_factory):
    """Shared: a test that changes files takes `own_corpus`."""
    return tiny_corpus(tmp_path_factory.mktemp("data") / "tiny")


@pytest.fixture
def own_corpus(tmp_path):
    return tiny_corpus(tmp_path / "tiny")


@pytest.fixture(scope="session")
def corpus(corpus_folder):
    return load(corpus_folder)
