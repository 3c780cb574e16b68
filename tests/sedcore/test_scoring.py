import json
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sedcore.data.labels import Event
from sedcore.data.windows import tile
from sedcore.detector import Decoder
from sedcore.errors import InputError
from sedcore.scoring.decoding import median_window
from sedcore.scoring.f1 import event_f1, segment_f1, tagging_f1
from tests.support.studies import invoke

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
        counts = ours(*zip(*clips, strict=True))
        for label in LABELS:
            expected = [theirs.class_wise[label][count] for count in ("Ntp", "Nref", "Nsys")]
            assert [
                counts.hits[label],
                counts.references[label],
                counts.detections[label],
            ] == expected
            if counts.hits[label]:
                assert counts.per_class[label] == theirs.class_wise_f_measure(label)["f_measure"]


def test_tagging_f1_on_paper():
    counts = tagging_f1([{"a"}, {"a", "b"}, set()], [{"a"}, {"b", "c"}, {"b"}])
    assert counts.per_class == pytest.approx({"a": 2 / 3, "b": 2 / 3})
    assert counts.micro == pytest.approx(2 * 2 / (3 + 4))


class TestEvaluate:
    @pytest.fixture
    def scores(self, tmp_path):
        def evaluate(detections):
            header = "filename,onset,offset,event_label\n"
            (tmp_path / "truth.csv").write_text(f"{header}x.wav,1,2,a\nx.wav,3,4,b\nquiet.wav\n")
            (tmp_path / "found.csv").write_text(header + detections)
            return json.loads(
                invoke("evaluate", tmp_path / "truth.csv", tmp_path / "found.csv", "--json").stdout
            )

        return evaluate

    def test_one_class_perfect_and_one_never_detected_is_a_half(self, scores):
        assert scores("x.wav,1,2,a\n")["event_macro_f1"] == 0.5

    @pytest.mark.parametrize("detections", ["x.wav,6,7,a\nx.wav,8,9,b\n", ""])
    def test_all_wrong_is_zero(self, scores, detections):
        result = scores(detections)
        assert (
            result["event_macro_f1"] == result["event_micro_f1"] == result["segment_macro_f1"] == 0
        )

    def test_a_detection_in_a_clip_without_events_is_a_false_positive(self, scores):
        result = scores("x.wav,1,2,a\nquiet.wav,1,2,a\n")
        assert result["per_class"]["event_f1"]["a"] == pytest.approx(2 / 3)

    @pytest.mark.parametrize(
        ("detections", "message"),
        [("y.wav,1,2,a\n", "such as 'y'"), ("x.wav,1,2,A\n", "only in case")],
    )
    def test_mismatched_names_are_refused(self, scores, detections, message):
        with pytest.raises(InputError, match=message):
            scores(detections)


@pytest.mark.parametrize(
    ("detections", "expected"),
    [
        ("predictions0.5.csv", [0.398728, 0.409501, 0.693526]),
        ("predictions_th_0.01.tsv", [0.085057, 0.062436, 0.448005]),
    ],
)
def test_a_real_systems_detections(real_data, detections, expected):
    folder = real_data / "dcase2021_baseline"
    scores = json.loads(
        invoke("evaluate", folder / "validation.tsv", folder / detections, "--json").stdout
    )
    keys = "event_macro_f1", "event_micro_f1", "segment_macro_f1"
    assert [scores[key] for key in keys] == pytest.approx(expected, abs=5e-7)


def test_psds_equals_sed_scores_eval_on_its_own_reading_of_real_scores(real_data):
    library = pytest.importorskip("sed_scores_eval")
    folder = real_data / "dcase2023_scores"
    truth, durations = (
        folder / f"metadata/{name}.tsv" for name in ("ground_truth", "audio_durations")
    )
    frames = folder / "baseline2_run1_scores"
    ours = json.loads(invoke("evaluate", truth, frames, "--durations", durations, "--json").stdout)

    clips = [path.stem for path in frames.iterdir()]
    events = {clip: library.io.read_ground_truth_events(truth)[clip] for clip in clips}
    classes = sorted({label for of_clip in events.values() for *_, label in of_clip})
    tables = {
        c: library.io.read_sed_scores(frames / f"{c}.tsv")[["onset", "offset", *classes]]
        for c in clips
    }
    seconds = {clip: library.io.read_audio_durations(durations)[clip] for clip in clips}
    for name, overlap, cross, cost in (("psds1", 0.7, None, 0), ("psds2", 0.1, 0.3, 0.5)):
        options = {"dtc_threshold": overlap, "gtc_threshold": overlap, "cttc_threshold": cross}
        expected, *_ = library.intersection_based.psds(
            tables, events, seconds, **options, alpha_ct=cost, alpha_st=1, max_efpr=100
        )
        assert 0 < ours[name] == pytest.approx(expected)


def decoded(frames, tags, *, length, size, median=1, duration=None):
    windows = tile(np.array([0]), np.array([length]), size)
    arrays = np.array(tags, np.float32)[:, None], np.array(frames, np.float32)[..., None]
    [found] = Decoder(("a",), (median,), 0.1).detections(
        windows, *arrays, [duration or length / 10]
    )
    return [event[:2] for event in found.events]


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
