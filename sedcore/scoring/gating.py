"""Whether a model's frame scores need its tags.

A masked loss leaves the frames of absent classes untrained, and then only the tag keeps them low.
The choice rests on average precision over frames, which like PSDS has no threshold, but costs
milliseconds and needs no extra.
"""

import numpy as np
from numpy.typing import NDArray

from sedcore.scoring.outputs import Outputs
from sedcore.scoring.spans import Spans


def tags_improve_scores(outputs: Outputs, truth: Spans) -> bool:
    """Whether the product with the tag ranks a class's frames better than they rank themselves."""
    sounding = np.zeros(outputs.frames.shape, bool)
    middles = (outputs.onsets + outputs.offsets) / 2
    for clip, column, onset, offset in zip(*truth, strict=True):
        of_clip = slice(outputs.bounds[clip], outputs.bounds[clip + 1])
        sounding[of_clip, column] |= (onset <= middles[of_clip]) & (middles[of_clip] < offset)
    plain, weighted = (
        sum(map(_average_precision, scores.T, sounding.T))
        for scores in (outputs.frames, outputs.frames * outputs.frame_tags)
    )
    return weighted > plain


def _average_precision(scores: NDArray[np.floating], sounding: NDArray[np.bool_]) -> float:
    wanted = np.sort(scores[sounding])
    found, right = (len(x) - np.searchsorted(x, wanted) for x in (np.sort(scores), wanted))
    return float(np.mean(right / found)) if len(wanted) else 0.0
