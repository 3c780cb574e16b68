from dataclasses import replace

import numpy as np
import pytest

from sedcore.assessing import assess_probabilities
from sedcore.scoring import tuning
from sedcore.scoring.decoding import Decoder
from sedcore.scoring.f1 import span_counts
from sedcore.scoring.outputs import Outputs
from sedcore.scoring.spans import Spans
from tests.support.probabilities import CLASSES, labelled_corpus, probabilities, with_events

CORPUS = labelled_corpus()


def assessed(by_split, corpus=CORPUS):
    assessment = assess_probabilities(by_split, corpus, ["event_f1", "tuned_event_f1"])
    return assessment.scores["test"].overall, assessment.decoders


def test_a_decoding_that_cannot_be_bettered_is_kept():
    scores, decoders = assessed(probabilities(CORPUS))
    assert scores == {"event_f1": 1, "tuned_event_f1": 1}
    assert decoders["tuned"] == decoders["published"]


def test_a_timid_model_is_right_once_tuned():
    scores, decoders = assessed(probabilities(CORPUS, off=0.12, on=0.18))
    assert scores == {"event_f1": 0, "tuned_event_f1": 1}
    assert decoders["tuned"]["thresholds"] == [0.15] * 3


def test_a_class_leaves_the_shared_threshold_only_where_other_folds_agree():
    levels = {"off": [0.45, 0.45, 0.12], "on": [0.55, 0.55, 0.18]}
    assert assessed(probabilities(CORPUS, **levels))[1]["tuned"]["thresholds"] == [0.5, 0.5, 0.15]

    events = CORPUS.splits["validation"].events
    only = next(event for clip in events for event in clip if event.label == "c")
    rare = [[e for e in clip if e.label != "c" or e is only] for clip in events]
    corpus = with_events(CORPUS, "validation", rare)
    assert assessed(probabilities(corpus, **levels), corpus)[1]["tuned"]["thresholds"] == [0.5] * 3


def test_a_validation_set_without_events_leaves_the_published_thresholds():
    corpus = with_events(CORPUS, "validation", [[]] * 60)
    _, decoders = assessed(probabilities(corpus, noise=0.2), corpus)
    assert decoders["tuned"] == decoders["published"]


@pytest.mark.parametrize("candidate", [0, 57, 130, 255, 340])
def test_the_counts_of_a_candidate_are_those_of_its_decoder(candidate):
    split, published = CORPUS.splits["validation"], Decoder.fitted(CORPUS)
    noisy = probabilities(CORPUS, noise=0.3)["validation"]
    outputs = Outputs.of_windows(CLASSES, CORPUS.windows("validation"), noisy, split.durations, 0.1)
    truth = Spans.of_events(split.events, CLASSES)
    scale, threshold, tag = np.unravel_index(candidate, tuning.GRID)
    windows = [tuning._scaled(w, tuning.FILTER_SCALES[scale]) for w in published.median_windows]
    decoder = replace(
        published.at_threshold(tuning.THRESHOLDS[threshold]),
        median_windows=windows,
        tag_thresholds=[tuning.TAG_THRESHOLDS[tag]] * 3,
    )
    counts = span_counts(truth, decoder.spans(outputs), 60, CLASSES)
    hits, events = (
        x[..., candidate].sum(axis=0) for x in tuning._try_all(published, outputs, truth)
    )
    assert hits.tolist() == counts.hits.sum(axis=0).tolist()
    assert events.tolist() == (counts.references + counts.detections).sum(axis=0).tolist()


def test_frame_scores_take_the_tag_only_where_it_helps():
    tags, frames = probabilities(CORPUS)["validation"]
    untrained_where_absent = np.where(tags[:, None] < 0.5, np.float32(0.95), frames)
    for outputs, expected in (
        ((tags, untrained_where_absent), True),
        ((tags[::-1] ** 3, frames), False),
    ):
        decoders = assess_probabilities({"validation": outputs}, CORPUS, []).decoders
        assert [decoder["scores_times_tags"] for decoder in decoders.values()] == [expected] * 2
