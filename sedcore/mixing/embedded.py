"""The corpus that needs no download: the mixer, fed with synthesised sounds."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from filelock import FileLock

from sedcore.files import cache_folder
from sedcore.mixing.bank import Recording
from sedcore.mixing.mixer import mix_corpus
from sedcore.mixing.settings import MixSettings
from sedcore.mixing.synthesis import SAMPLE_RATE, SOUNDS, Signal, ambience
from sedcore.progress import Track, silently
from sedcore.seeds import stream
from sedcore.source_code import source_digest

RECORDINGS_PER_CLASS = 50
SETTINGS = MixSettings(
    weak=120,
    unlabeled=800,
    strong=100,
    validation=150,
    test=250,
    seconds=4.0,
    sample_rate=SAMPLE_RATE,
    snr_db=(0.0, 20.0),
)


def embedded_corpus(track: Track = silently) -> Path:
    """Its folder in the cache, mixed on first use."""
    folder = cache_folder() / "embedded" / source_digest(Path(__file__).parent.glob("*.py"))
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            events = {label: _recordings(label, make) for label, make in SOUNDS.items()}
            mix_corpus(events, _recordings("ambience", ambience), folder, SETTINGS, track)
    return folder


def _recordings(label: str, make: Callable[[np.random.Generator], Signal]) -> list[Recording]:
    return [
        Recording(f"{label}-{index}", make(stream(label, index)).astype(np.float32))
        for index in range(RECORDINGS_PER_CLASS)
    ]
