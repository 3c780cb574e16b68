import json
import subprocess
import sys

import numpy as np
import pytest

from sedcore.assessing import assess_files, assess_probabilities, score_split
from sedcore.errors import InputError
from sedcore.scoring.decoding import Decoder
from sedcore.scoring.frame_scores import FrameScores, write_frame_scores
from sedcore.scoring.metrics import STANDARD_METRICS
from tests.support.probabilities import CLASSES, labelled_corpus, probabilities, with_events

CORPUS = labelled_corpus(clips=20)
NOISY = probabilities(CORPUS, off=0.1, on=0.45, noise=0.15)
HEADER = "filename,onset,offset,event_label\n"


@pytest.fixture(scope="module")
def whole():
    return assess_probabilities(NOISY, CORPUS, STANDARD_METRICS)


def test_scrambled_test_labels_change_no_threshold(whole):
    scrambled = with_events(CORPUS, "test", CORPUS.splits["test"].events[::-1])
    other = assess_probabilities(NOISY, scrambled, STANDARD_METRICS)
    assert other.decoders == whole.decoders
    assert whole.decoders["tuned"] != whole.decoders["published"]
    assert other.scores["validation"] == whole.scores["validation"]
    tuned = [of.scores["test"].overall["tuned_event_f1"] for of in (other, whole)]
    assert tuned[0] < 0.2 < 0.7 < tuned[1]


def test_the_decoders_do_not_depend_on_the_metrics(whole):
    assert assess_probabilities(NOISY, CORPUS, ["segment_f1"]).decoders == whole.decoders


def test_stored_decoders_score_the_test_split_without_validation(whole):
    stored = json.loads(json.dumps(whole.decoders))
    again = assess_probabilities({"test": NOISY["test"]}, CORPUS, STANDARD_METRICS, stored)
    assert again.scores == {"test": whole.scores["test"]}


def test_every_f1_has_counts_and_the_sweep_passes_through_event_f1(whole):
    scores = whole.scores["test"]
    assert {name: counts.macro for name, counts in scores.counts.items()} == scores.overall
    assert scores.counts["tuned_event_f1"].hits.shape == (20, 3)
    assert scores.sweep[0.3] > scores.sweep[0.5] == scores.overall["event_f1"]


def test_scores_between_epochs_are_those_of_an_assessment(whole):
    arguments = Decoder.fitted(CORPUS), CORPUS, "validation", NOISY["validation"]
    assert score_split(*arguments, STANDARD_METRICS).overall == whole.scores["validation"].overall


def test_psds_does_not_mind_tags_under_a_half():
    pytest.importorskip("sed_scores_eval")
    timid = {split: (tags / 4, frames) for split, (tags, frames) in probabilities(CORPUS).items()}
    scores = assess_probabilities(timid, CORPUS, ["event_f1", "psds1"]).scores["test"]
    assert scores.overall == pytest.approx({"event_f1": 0, "psds1": 1})


def test_metrics_and_headers_need_neither_torch_nor_scipy():
    code = (
        "import sys, sedcore.assessing, sedcore.model_header;"
        "print({'torch', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


class TestFiles:
    @pytest.fixture
    def folders(self, tmp_path):
        """Frame scores of a timid model, with the columns in another order."""
        for split, (_, frames) in probabilities(CORPUS, off=0.12, on=0.18).items():
            for clip, scores in zip(CORPUS.splits[split].clips, frames, strict=True):
                table = FrameScores(np.arange(51) / 10, scores[:, ::-1], CLASSES[::-1])
                write_frame_scores(tmp_path / split / f"{clip}.tsv", table)
        return {split: tmp_path / split for split in CORPUS.splits}

    @staticmethod
    def detections(folder, rows):
        (folder / "found").mkdir()
        (folder / "found/events.csv").write_text(HEADER + rows)
        return {"test": folder / "found"}

    def test_frame_scores_get_tuned_decoding_and_counts(self, folders):
        assessment = assess_files(folders, CORPUS, STANDARD_METRICS)
        scores = assessment.scores["test"]
        assert (scores.overall["event_f1"], scores.overall["tuned_event_f1"]) == (0, 1)
        assert scores.counts["tuned_event_f1"].hits.sum(axis=1).tolist() == [
            len(events) for events in CORPUS.splits["test"].events
        ]
        test_alone = {"test": folders["test"]}
        again = assess_files(test_alone, CORPUS, STANDARD_METRICS, assessment.decoders)
        assert again.scores["test"] == scores

    def test_frame_scores_get_psds(self, folders):
        pytest.importorskip("sed_scores_eval")
        scores = assess_files(folders, CORPUS, ["psds1"]).scores["test"]
        assert scores.overall == pytest.approx({"psds1": 1})

    @pytest.mark.parametrize(
        ("content", "message"),
        [
            (None, "lacks frame scores for 1 of 20 clips, such as test3.tsv"),
            ("onset,offset,a,b\n0,5,0,0\n", r"test3.tsv have no column 'c'"),
            ("onset,offset,a,b,c\n0,5,-3,0,2\n", "from -3 to 2. Write probabilities"),
            ("onset,offset,a,b,c\n0,5,nan,0,0\n", "line 2: a must be a plain number"),
            ("onset,offset,a,b,c\n0,2,0,0,0\n3,5,0,0,0\n", "begin where the one before it ends"),
            ("onset,offset,a,b,c\n0,1,0,0,0\n", "ends at 1 s, but its audio lasts 5 s"),
            ("onset,offset,a,b,c\n0,5000,0,0,0\n", "ends at 5000, and the longest clip at 5 s"),
        ],
    )
    def test_bad_frame_scores_are_explained(self, folders, content, message):
        path = folders["test"] / "test3.tsv"
        path.write_text(content) if content else path.unlink()
        with pytest.raises(InputError, match=message):
            assess_files(folders, CORPUS, STANDARD_METRICS)

    def test_a_missing_folder_and_mixed_kinds_are_explained(self, folders, tmp_path):
        with pytest.raises(InputError, match=r"nowhere is missing. It must hold a table"):
            assess_files(folders | {"test": tmp_path / "nowhere"}, CORPUS, [])
        with pytest.raises(InputError, match="Leave the same kind for both splits"):
            assess_files(folders | self.detections(tmp_path, ""), CORPUS, [])

    def test_detections_get_the_metrics_that_need_no_scores(self, tmp_path):
        rows = "".join(
            f"/data/test{number}.wav,{onset},{offset},a\n"
            for number, events in enumerate(CORPUS.splits["test"].events)
            for onset, offset, label in events
            if label == "a"
        )
        folders = self.detections(tmp_path, rows)
        scores = assess_files(folders, CORPUS, STANDARD_METRICS).scores["test"]
        assert scores.overall == dict.fromkeys(["event_f1", "tagging_f1", "segment_f1"], 1 / 3)
        with pytest.raises(InputError, match="PSDS needs frame scores"):
            assess_files(folders, CORPUS, ["psds1"])

    def test_detections_of_low_confidence_are_not_dropped_in_silence(self, tmp_path):
        (tmp_path / "events.csv").write_text("file,start,end,label,score\ntest1,1,2,a,0.4\n")
        with pytest.raises(InputError, match=r"a confidence under 0\.5, which may or may not"):
            assess_files({"test": tmp_path}, CORPUS, ["event_f1"])

    def test_no_detections_at_all_score_zero(self, tmp_path):
        assessment = assess_files(self.detections(tmp_path, ""), CORPUS, ["event_f1"])
        assert assessment.scores["test"].overall == {"event_f1": 0}

    @pytest.mark.parametrize(
        ("row", "message"),
        [("validation1.wav,1,2,a", "such as 'validation1'"), ("test1,1,2,A", "Did you mean 'a'")],
    )
    def test_detections_of_other_clips_or_classes_are_refused(self, tmp_path, row, message):
        with pytest.raises(InputError, match=message):
            assess_files(self.detections(tmp_path, row), CORPUS, STANDARD_METRICS)
