import json

import pytest

from sedcore.training import guided
from sedcore.training.methods import METHODS, trainer_class
from tests.stored_curves.recording import changes, file_of, measure, updated


def stored(method):
    return json.loads(file_of(method).read_text())


@pytest.mark.parametrize("method", METHODS)
def test_arithmetic_and_defaults_are_those_of_the_behaviour_number(method):
    """If the change is meant, raise `behaviour`. Then run tests.stored_curves.recording."""
    before, now = stored(method), measure(method, trainer_class(method))
    assert now["behaviour"] == before["behaviour"]
    assert changes(before, now) == []
    assert updated(before, now) == before, "a new field or case is not recorded"


def test_a_loss_that_is_changed_by_a_hundredth_fails_until_the_behaviour_goes_up(monkeypatch):
    loss = guided.guided_loss
    monkeypatch.setattr(guided, "guided_loss", lambda *args, **more: 1.01 * loss(*args, **more))
    before, now = stored("guided_learning"), measure("guided_learning", guided.GuidedLearning)
    assert changes(updated(before, now), now) == [c for c in before["curves"] if c != "frozen"]
    assert changes(updated(before, now | {"behaviour": now["behaviour"] + 1}), now) == []
