import json

import pytest

from sedcore.errors import InputError
from tests.support.studies import invoke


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


def evaluated(folder, files, *arguments):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    paths = (folder / name.partition("/")[0] for name in files)
    result = invoke("evaluate", *dict.fromkeys(paths), "--json", *arguments)
    return json.loads(result.stdout), result.stderr


def test_columns_can_be_named(tmp_path):
    table = "wav,from,to,bird\nx.wav,1,2,wren\n"
    roles = ["filename=wav", "onset=from", "offset=to", "label=bird"]
    files = {"truth.csv": table, "found.csv": table + "x.wav,5,6,wren\n"}
    scores, _ = evaluated(tmp_path, files, *(f"--column={role}" for role in roles))
    assert scores["per_class"]["event_f1"] == pytest.approx({"wren": 2 / 3})


def test_a_folder_of_label_files_is_scored_against_absolute_paths(tmp_path):
    files = {
        "truth/r1.txt": "1\t2\twren\n",
        "truth/r2.txt": "3\t4\twren\n",
        "found.csv": "File,Start,End,Label,Confidence\n/in/r1.wav,1,2,wren,0.9\n"
        "/in/r1.wav,6,7,wren,0.1\n",
    }
    scores, notes = evaluated(tmp_path, files, "--threshold=0.5")
    assert scores["event_macro_f1"] == pytest.approx(2 / 3)
    assert "No row for 1 clip" in notes
    assert "1 row with a confidence under 0.5" in notes


def test_two_files_of_one_recording_need_no_common_name(tmp_path):
    scores, _ = evaluated(tmp_path, {"mine.txt": "1\t2\twren\n", "its.txt": "1.1\t2\twren\n"})
    assert scores["event_macro_f1"] == 1


SOFT = {
    "truth.csv": "file,onset,offset,label,confidence\nx,1,2,a,1\nx,3,4,a,0.9\nx,5,6,a,0.1\n",
    "found.csv": "file,onset,offset,label,score\nx,1,2,a,0.8\nx,3,4,a,0.3\n",
}


@pytest.mark.parametrize(("threshold", "f1"), [(0, 1), (0.3, 1), (0.5, 2 / 3)])
def test_a_threshold_is_for_the_detections_alone(tmp_path, threshold, f1):
    scores, notes = evaluated(tmp_path, SOFT, f"--threshold={threshold}")
    assert scores["event_macro_f1"] == pytest.approx(f1)
    assert "truth.csv: 1 row with a confidence under 0.5 left out" in notes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], r"found\.csv has 1 row with a confidence under 0\.5.* Add --threshold 0 to score"),
        (["--threshold=30"], "--threshold must be from 0 to 1, got 30"),
    ],
)
def test_detections_of_low_confidence_need_a_threshold(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        evaluated(tmp_path, SOFT, *options)
