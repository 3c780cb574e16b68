import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import median_filter

from sedcore.data.windows import tile
from sedcore.errors import InputError
from sedcore.scoring.decoding import Decoder, median_window
from sedcore.scoring.frame_scores import FrameScores
from sedcore.scoring.outputs import Outputs
from sedcore.scoring.spans import median_filtered


def decoded(frames, tags, *, length, size, median=1, duration=None):
    windows = tile(np.array([0]), np.array([length]), size)
    arrays = np.array(tags, np.float32)[:, None], np.array(frames, np.float32)[..., None]
    outputs = Outputs.of_windows(("a",), windows, arrays, [duration or length / 10], 0.1)
    return [event[:2] for event in Decoder.published("a", [median]).findings(outputs).events[0]]


def test_the_median_filter_closes_gaps_and_drops_blips():
    frames = [[0, 0.9, 0, 0, 0.9, 0.8, 0.1, 0.7, 0.9, 0, 0, 0]]
    assert decoded(frames, [0.9], length=12, size=12) == [(0.1, 0.2), (0.4, 0.6), (0.7, 0.9)]
    assert decoded(frames, [0.9], length=12, size=12, median=3) == [(0.4, 0.9)]


def test_a_class_has_events_only_where_its_tag_is_on():
    assert decoded([[1, 1, 1]], [0.49], length=3, size=3) == []
    assert decoded([[1, 1, 1]], [0.5], length=3, size=3, duration=0.27) == [(0, 0.27)]


def test_padding_produces_no_events():
    assert decoded([[0, 0, 0, 1, 1, 1, 1, 1]], [1], length=3, size=8, median=7) == []


def test_an_event_runs_across_windows():
    frames = [[0, 0, 1, 1], [1, 1, 1, 1], [1, 1, 1, 0]]
    assert decoded(frames, [1, 1, 1], length=10, size=4) == [(0.2, 0.9)]


def test_a_window_is_a_third_of_the_mean_event():
    assert median_window([1.0, 2.0], 1 / 3, 0.02) == 25
    assert median_window([0.01], 1 / 3, 0.02) == 1


def outputs_of(tracks):
    clips = [FrameScores(np.arange(len(x) + 1) / 10, np.array(x)[:, None], "a") for x in tracks]
    return Outputs.of_frame_scores(clips, [len(track) / 10 for track in tracks])


@given(
    st.lists(st.lists(st.floats(0, 1), min_size=1, max_size=12), min_size=1, max_size=4),
    st.sampled_from([1, 3, 5, 9, 25]),
)
def test_the_running_sum_equals_scipys_median_filters_clip_by_clip(tracks, window):
    expected = []
    for track in tracks:
        size = min(window, len(track) - 1 + len(track) % 2)
        expected += median_filter((median_filter(track, size) >= 0.5) * 1, size).tolist()
    outputs = outputs_of(tracks)
    assert median_filtered(outputs, outputs.frames >= 0.5, window)[:, 0].tolist() == expected


def test_no_event_runs_from_one_clip_into_the_next():
    events = Decoder.published("a", [1]).findings(outputs_of([[0, 1.0], [1.0, 0]])).events
    assert events == [[(0.1, 0.2, "a")], [(0, 0.1, "a")]]


def test_frame_scores_depend_on_no_threshold():
    outputs = replace(outputs_of([[0.2, 0.8]]), frame_tags=np.full((2, 1), 0.25))
    weighted = Decoder.published("a", [1]).at_threshold(0.9)
    plain = replace(weighted, scores_times_tags=False)
    assert weighted.frame_scores(outputs)[0].scores.tolist() == [[0.05], [0.2]]
    assert plain.frame_scores(outputs)[0].scores.tolist() == [[0.2], [0.8]]


def test_a_decoder_survives_json_and_one_of_another_kind_is_refused():
    decoder = Decoder.published("ab", [1, 3]).at_threshold(0.15)
    stored = json.loads(json.dumps(decoder.as_json()))
    assert Decoder.from_json(stored) == decoder
    with pytest.raises(InputError, match="'boxes' is of a later sed-study"):
        Decoder.from_json(stored | {"kind": "boxes"})


@pytest.mark.parametrize("duration", [4.0, 3.5])
def test_scores_of_a_programs_padding_give_no_events_and_no_tags(duration):
    scores = np.array([[0, 0]] * 2 + [[1, 0]] * 2 + [[1, 1]] * 6, float)
    outputs = Outputs.of_frame_scores([FrameScores(np.arange(11.0), scores, "ab")], [duration])
    found = Decoder.published("ab", [1, 1]).findings(outputs)
    assert (found.events, found.tags) == ([[(2, duration, "a")]], [{"a"}])
