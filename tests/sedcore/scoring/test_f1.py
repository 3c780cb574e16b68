import warnings

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sedcore.data.labels import Event
from sedcore.scoring.f1 import event_f1, segment_f1, tagging_f1

with warnings.catch_warnings(action="ignore"):
    import sed_eval

LABELS = ["a", "b"]
COLUMNS = ("onset", "offset", "event_label")
EVENTS = st.lists(
    st.builds(
        lambda onset, length, label: Event(onset / 10, (onset + length) / 10, label),
        *(st.integers(0, 8), st.integers(1, 20), st.sampled_from(LABELS)),
    ),
    max_size=6,
)


@given(st.lists(st.tuples(EVENTS, EVENTS), min_size=1, max_size=3))
def test_scores_equal_those_of_sed_evals_classes(clips):
    options = {"empty_system_output_handling": "zero_score", "percentage_of_length": 0.2}
    for ours, theirs in (
        (event_f1, sed_eval.sound_event.EventBasedMetrics(LABELS, t_collar=0.2, **options)),
        (segment_f1, sed_eval.sound_event.SegmentBasedMetrics(LABELS, time_resolution=1.0)),
    ):
        for sides in clips:
            theirs.evaluate(
                *([dict(zip(COLUMNS, event, strict=True)) for event in side] for side in sides)
            )
        counts = ours(*zip(*clips, strict=True), LABELS)
        for column, label in enumerate(LABELS):
            expected = [theirs.class_wise[label][count] for count in ("Ntp", "Nref", "Nsys")]
            assert [side[:, column].sum() for side in counts.sides] == expected
            if expected[0]:
                assert counts.per_class[label] == theirs.class_wise_f_measure(label)["f_measure"]


def test_counts_are_kept_for_each_clip():
    dog = Event(1, 2, "a")
    counts = event_f1([[dog], [], [dog, dog]], [[dog, dog], [dog], [dog]], LABELS)
    assert [side[:, 0].tolist() for side in counts.sides] == [[1, 0, 1], [1, 0, 2], [2, 1, 1]]


def test_tagging_f1_on_paper():
    counts = tagging_f1([{"a"}, {"a", "b"}, set()], [{"a"}, {"b", "c"}, {"b"}], "abc")
    assert counts.per_class == pytest.approx({"a": 2 / 3, "b": 2 / 3})
    assert counts.micro == pytest.approx(2 * 2 / (3 + 4))


def test_a_class_that_is_never_detected_scores_zero_where_sed_eval_drops_it():
    reference = [Event(0, 1, "a"), Event(2, 3, "b")]
    theirs = sed_eval.sound_event.SegmentBasedMetrics(LABELS, time_resolution=1.0)
    rows = [dict(zip(COLUMNS, event, strict=True)) for event in reference]
    theirs.evaluate(rows, rows[:1])
    assert theirs.results_class_wise_average_metrics()["f_measure"]["f_measure"] == 1
    assert segment_f1([reference], [reference[:1]], LABELS).macro == 0.5
