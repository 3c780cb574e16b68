"""Whether the labelled sounds survive the sample rate that the features are made at."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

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


def refuse_discarded_sound(
    splits: Iterable[Split], file_rates: Mapping[Path, int], sample_rate: int
) -> None:
    """Listens to a few events of each class, spread over the corpus."""
    by_class: dict[str, list[tuple[Path, Event]]] = defaultdict(list)
    for split in splits:
        for path, events in zip(split.paths, split.events, strict=True):
            for event in events:
                by_class[event.label].append((path, event))
    for label, of_class in sorted(by_class.items()):
        heard = of_class[:: -(-len(of_class) // EVENTS_PER_CLASS)]
        lost = [
            path
            for path, event in heard
            if file_rates[path] > sample_rate and _lies_above(sample_rate / 2, path, event)
        ]
        if 2 * len(lost) > len(heard):
            raise InputError(
                f"Most of the energy of '{label}' lies above {sample_rate / 2:,.0f} Hz, as in "
                f"{lost[0]}, and a sample rate of {sample_rate:,} discards it. Raise the rate: "
                f"--set features.sample_rate={file_rates[lost[0]]} (for prepare, --sample-rate)."
            )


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
