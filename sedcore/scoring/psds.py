"""The polyphonic sound detection score in DCASE task 4's two scenarios, from sed_scores_eval."""

import warnings
from collections.abc import Mapping, Sequence
from importlib.util import find_spec

import numpy as np

from sedcore.data.labels import Event, Seconds, labels_of, merge_overlaps
from sedcore.errors import InputError
from sedcore.scoring.frame_scores import FrameScores

SCENARIOS: dict[str, dict[str, float | None]] = {
    "psds1": {"dtc_threshold": 0.7, "gtc_threshold": 0.7, "cttc_threshold": None, "alpha_ct": 0.0},
    "psds2": {"dtc_threshold": 0.1, "gtc_threshold": 0.1, "cttc_threshold": 0.3, "alpha_ct": 0.5},
}


def require_psds() -> None:
    if find_spec("sed_scores_eval") is None:
        raise InputError("PSDS needs the optional extra. In the checkout: pip install '.[psds]'")


def psds(
    scenario: str,
    scores: Mapping[str, FrameScores],
    reference: Mapping[str, Sequence[Event]],
    durations: Mapping[str, Seconds],
) -> float:
    """Over the clips in `scores` and the classes that have reference events in them."""
    require_psds()
    with warnings.catch_warnings(action="ignore"):  # it imports pkg_resources
        from sed_scores_eval import intersection_based
        from sed_scores_eval.base_modules.scores import create_score_dataframe

    truth = {
        clip: [event for event in merge_overlaps(reference[clip]) if event.onset < event.offset]
        for clip in scores
    }
    classes = sorted(labels_of(truth))
    tables = {}
    for clip, of_clip in scores.items():
        edges, values, _ = of_clip.of_classes(classes, f"'{clip}'")
        tables[clip] = create_score_dataframe(values.astype(np.float64), edges, classes)
    settings = SCENARIOS[scenario]
    if len(classes) == 1:  # nothing to be confused with
        settings = {**settings, "cttc_threshold": None, "alpha_ct": 0.0}
    value, *_ = intersection_based.psds(
        scores=tables,
        ground_truth={clip: [tuple(event) for event in events] for clip, events in truth.items()},
        audio_durations={clip: durations[clip] for clip in scores},
        alpha_st=1.0,
        max_efpr=100.0,
        **settings,
    )
    return float(value)
