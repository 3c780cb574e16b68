"""What a corpus's label files list, matched with the audio that is there. Reads no audio."""

from dataclasses import dataclass
from pathlib import Path

from sedcore.data.audio import audio_files
from sedcore.data.labels import (
    Event,
    clip_name,
    read_clips,
    read_events,
    read_sources,
    read_tags,
    refuse_case_twins,
)
from sedcore.data.layout import HELD_OUT_SPLITS, REQUIRED_SPLITS, SplitFiles, find_splits
from sedcore.errors import InputError, counted, nearest


@dataclass(frozen=True)
class SplitListing:
    files: SplitFiles
    tags: dict[str, set[str]]
    """Has every listed clip, sorted, so that the order of the rows changes no result."""
    events: dict[str, list[Event]]
    audio: dict[str, Path]
    recordings: dict[str, set[str]]
    """What each clip was cut or mixed from, where that is known."""

    @property
    def source(self) -> Path:
        return self.files.labels or self.files.audio

    @property
    def labels(self) -> set[str]:
        return set().union(*self.tags.values())


@dataclass(frozen=True)
class Listing:
    source: Path
    classes: tuple[str, ...]
    splits: dict[str, SplitListing]
    notes: list[str]


def list_corpus(source: Path) -> Listing:
    source = source.resolve()
    splits, notes = {}, []
    for name, files in find_splits(source).items():
        split = _list_split(name, files)
        if not split.tags:
            raise InputError(f"The {name} split is empty: {split.source} lists no clips.")
        if split.audio:
            splits[name] = split
        elif files.audio.is_dir() or name in REQUIRED_SPLITS:
            raise InputError(
                f"The {name} split is empty: {files.audio} holds none of the "
                f"{counted(len(split.tags), 'clip')} in {split.source}, "
                f"such as '{next(iter(split.tags))}'."
            )
        else:
            notes.append(f"The {name} split is left out: {files.audio} does not exist.")
    refuse_case_twins((split.source, split.labels) for split in splits.values())
    return Listing(source, _classes(splits), splits, notes)


def _list_split(name: str, files: SplitFiles) -> SplitListing:
    present: dict[str, list[Path]] = {}
    for path in audio_files(files.audio):
        relative = str(path)[len(str(files.audio)) + 1 :].replace("\\", "/")
        present.setdefault(clip_name(relative), []).append(path)

    events: dict[str, list[Event]] = {}
    tags: dict[str, set[str]]
    if files.labels is None or name == "unlabeled":
        tags = {clip: set() for clip in (read_clips(files.labels) if files.labels else present)}
    elif name == "weak":
        tags = read_tags(files.labels)
    else:
        events = read_events(files.labels)
        tags = {clip: {event.label for event in of_clip} for clip, of_clip in events.items()}

    tags = dict(sorted(tags.items()))
    for clip in tags:
        if len(twins := present.get(clip, [])) > 1:
            raise InputError(f"Both {twins[0]} and {twins[1]} could be '{clip}'. Keep one.")
    audio = {clip: present[clip][0] for clip in tags if clip in present}
    return SplitListing(
        files, tags, events, audio, read_sources(files.sources) if files.sources else {}
    )


def _classes(splits: dict[str, SplitListing]) -> tuple[str, ...]:
    """The classes of the training labels. Held-out labels may add none."""
    for name, split in splits.items():
        if name != "unlabeled" and not split.labels:
            raise InputError(f"The {name} split is empty: {split.source} labels no event.")
    training = [split for name, split in splits.items() if name not in HELD_OUT_SPLITS]
    classes = set().union(*(split.labels for split in training))
    for split in splits.values():
        if unknown := sorted(split.labels - classes):
            raise InputError(
                f"{split.source} has the class '{unknown[0]}', which no training clip has. "
                + nearest(unknown[0], classes)
            )
    return tuple(sorted(classes))
