import pytest

from tests.support.auditing import cheap_study
from tests.support.playing import simulate


@pytest.fixture
def play(tmp_path, corpus_folder):
    """Plays a study of the cheap trainer, on made-up scores."""

    def play(content, out="out", name="trial_study", data=corpus_folder, **options):
        return simulate(cheap_study(tmp_path, content, name), data, tmp_path / out, **options)

    return play
