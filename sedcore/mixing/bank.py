"""A bank of isolated sounds, with each source recording dealt to one split."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sedcore.data.audio import Samples, audio_files, read_audio
from sedcore.data.labels import refuse_case_twins
from sedcore.errors import InputError, counted, nearest
from sedcore.files import file_digest
from sedcore.mixing.settings import ESC_SOURCE, MixSettings
from sedcore.parallel import map_in_threads
from sedcore.progress import Track, silently
from sedcore.seeds import stream

SHARE_OF_SOURCES = {"weak": 0.3, "unlabeled": 0.3, "strong": 0.1, "validation": 0.1, "test": 0.2}
SILENCE_BELOW_PEAK_DB = 25
SHORTEST_PAUSE = 0.25
SHORTEST_SOUND = 0.05


class Recording(NamedTuple):
    source: str
    samples: Samples


@dataclass(frozen=True)
class Pool:
    """What one split is mixed from."""

    events: dict[str, list[list[Recording]]]
    """For each class its recordings, each cut at its pauses into single sounds."""
    backgrounds: list[Recording]


def read_bank(
    folder: Path,
    sample_rate: int,
    backgrounds: Sequence[str] = (),
    source_pattern: str = ESC_SOURCE,
    track: Track = silently,
) -> tuple[dict[str, list[Recording]], list[Recording]]:
    """The recordings of each class, a folder to a class, and those of the background folders."""
    if not folder.is_dir():
        raise InputError(f"The sound bank {folder} is not a folder. Check the path.")
    files = _class_folders(folder)
    for name in backgrounds:
        if name not in files:
            raise InputError(f"{folder} has no audio folder '{name}'. {nearest(name, files)}")
    backgrounds = backgrounds or [name for name in files if re.fullmatch("(?i)backgrounds?", name)]
    classes = [name for name in files if name not in backgrounds]
    if not classes:
        raise InputError(f"{folder} needs a folder of audio files for each class of events.")
    refuse_case_twins([(folder, set(classes))])
    if unwritable := [name for name in classes if re.search("[,;]", name)]:
        raise InputError(f"Rename {folder / unwritable[0]}: ',' and ';' separate weak labels.")

    paths = [path for of_class in files.values() for path in of_class]
    sources = _sources(paths, folder, source_pattern)
    audio = map_in_threads(lambda path: read_audio(path, sample_rate), paths)
    samples = dict(zip(paths, track(audio, len(paths), "Reading sounds"), strict=True))
    recordings = {
        name: [Recording(sources[path], samples[path]) for path in of_class]
        for name, of_class in files.items()
    }
    return (
        {name: recordings[name] for name in classes},
        [recording for name in backgrounds for recording in recordings[name]],
    )


def _class_folders(bank: Path) -> dict[str, list[Path]]:
    """Scaper's banks keep their classes one level down, in `foreground`."""
    files: dict[str, list[Path]] = {}
    for path in audio_files(bank):
        folders = path.relative_to(bank).parent.parts
        is_nested = len(folders) > 1 and re.fullmatch("(?i)foregrounds?", folders[0])
        if folders:
            files.setdefault(folders[1 if is_nested else 0], []).append(path)
    return files


def _sources(paths: Sequence[Path], folder: Path, pattern: str) -> dict[Path, str]:
    try:
        source_in_name = re.compile(pattern)
    except re.error as error:
        raise InputError(f"The source pattern is no regular expression: {error}.") from None
    by_content: dict[str, str] = {}  # a copy under another name is the same source
    sources = {}
    for path in paths:
        match = source_in_name.search(path.stem)
        named = match[match.lastindex or 0] if match else path.relative_to(folder).as_posix()
        sources[path] = by_content.setdefault(file_digest(path), named)
    return sources


def deal_pools(
    events: dict[str, list[Recording]], backgrounds: list[Recording], settings: MixSettings
) -> dict[str, Pool]:
    """A pool for each split that has clips. No source recording is in two."""
    pools = {split: Pool(defaultdict(list), []) for split in settings.splits}
    pool_of_source: dict[str, str] = {}
    for label, recordings in events.items():
        cut = [
            [Recording(source, sound) for sound in split_at_pauses(samples, settings.sample_rate)]
            for source, samples in recordings
        ]
        cut = [sounds for sounds in cut if sounds]
        _deal(
            f"The class '{label}'", {sounds[0].source for sounds in cut}, pool_of_source, settings
        )
        for sounds in cut:
            pools[pool_of_source[sounds[0].source]].events[label].append(sounds)
    if backgrounds:
        audible = [recording for recording in backgrounds if recording.samples.any()]
        _deal(
            "The background", {recording.source for recording in audible}, pool_of_source, settings
        )
        for recording in audible:
            pools[pool_of_source[recording.source]].backgrounds.append(recording)
    return pools


def _deal(owner: str, sources: set[str], split_of: dict[str, str], settings: MixSettings) -> None:
    """Each source goes to a split that has none yet, else to the one furthest below its share."""
    dealt = Counter(split_of[source] for source in sources if source in split_of)
    for source in stream(settings.seed, "pools", owner).permutation(sorted(sources)).tolist():
        if source not in split_of:
            split_of[source] = min(settings.splits, key=lambda s: dealt[s] / SHARE_OF_SOURCES[s])
            dealt[split_of[source]] += 1
    if len(dealt) < len(settings.splits):
        raise InputError(
            f"{owner} has {counted(len(sources), 'audible source recording')}, but each of the "
            f"{len(settings.splits)} splits needs one of its own. Add recordings, or leave a split "
            "out, as with --strong 0."
        )


def split_at_pauses(samples: Samples, sample_rate: int) -> list[Samples]:
    """The stretches that sound, without the silence around and between them."""
    step = sample_rate // 100
    blocks = np.pad(samples, (0, -len(samples) % step)).reshape(-1, step)
    power = blocks.var(axis=1)
    loud = np.flatnonzero(power > power.max() * 10 ** (-SILENCE_BELOW_PEAK_DB / 10) + 1e-12)
    pauses = np.flatnonzero(np.diff(loud) * step > SHORTEST_PAUSE * sample_rate) + 1
    sounds = [
        samples[run[0] * step : (run[-1] + 1) * step] for run in np.split(loud, pauses) if len(run)
    ]
    long_enough = [sound for sound in sounds if len(sound) >= SHORTEST_SOUND * sample_rate]
    return long_enough or sounds
