"""Whether the labelled sounds survive the sample rate of the features, or of an encoder."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sedcore.data.audio import mono
from sedcore.data.corpus import Split
from sedcore.data.decoders import Block, excerpt
from sedcore.data.labels import Event
from sedcore.errors import InputError

EVENTS_PER_CLASS = 5
LONGEST_EXCERPT = 1.0
SHORTEST_EXCERPT = 0.01


class Recorded(NamedTuple):
    path: Path
    rate: int
    event: Event


def refuse_discarded_sound(splits: Iterable[Split], sample_rate: int) -> None:
    if discarded := discarded_classes(splits, sample_rate):
        label, example = next(iter(discarded.items()))
        raise InputError(
            f"Most of the energy of '{label}' lies above {sample_rate / 2:,.0f} Hz, as in "
            f"{example.path}, and a sample rate of {sample_rate:,} discards it. Raise the rate: "
            f"--set features.sample_rate={example.rate} (for prepare, --sample-rate)."
        )


def discarded_classes(splits: Iterable[Split], sample_rate: int) -> dict[str, Recorded]:
    """Each with an example. Listens to a few events of each class, spread over the corpus."""
    by_class: dict[str, list[Recorded]] = defaultdict(list)
    for split in splits:
        for path, rate, events in zip(split.paths, split.file_rates, split.events, strict=True):
            for event in events:
                by_class[event.label].append(Recorded(path, rate, event))
    discarded = {}
    for label, of_class in sorted(by_class.items()):
        heard = of_class[:: -(-len(of_class) // EVENTS_PER_CLASS)]
        lost = [
            one
            for one in heard
            if one.rate > sample_rate and _lies_above(sample_rate / 2, one.path, one.event)
        ]
        if 2 * len(lost) > len(heard):
            discarded[label] = lost[0]
    return discarded


def _lies_above(hertz: float, path: Path, event: Event) -> bool:
    """Of all that sounds during the event, or of what the event adds to the moment before it."""
    seconds = min(max(event.offset - event.onset, SHORTEST_EXCERPT), LONGEST_EXCERPT)
    low, high = _powers(excerpt(path, event.onset, seconds), hertz)
    if high > low or event.onset < seconds:
        return bool(high > low)
    low_before, high_before = _powers(excerpt(path, event.onset - seconds, seconds), hertz)
    only_high_rises = high > 10 * high_before and low < 2 * low_before
    return bool(only_high_rises and high > 0.001 * low)


def _powers(block: Block | None, hertz: float) -> NDArray[np.float64]:
    """Below and above `hertz`."""
    if block is None or not len(block.samples):
        return np.zeros(2)
    samples = mono(block.samples)
    power = np.abs(np.fft.rfft(samples - samples.mean())) ** 2 / len(samples) ** 2
    is_high = np.fft.rfftfreq(len(samples), 1 / block.rate) > hertz
    return np.array([power[~is_high].sum(), power[is_high].sum()])
