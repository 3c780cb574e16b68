"""What a corpus's label files list, matched with the audio that is there. Reads no audio."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from sedcore.data.audio import audio_files
from sedcore.data.clip_lists import Sources, read_listed, read_sources, read_tagged, sources_in
from sedcore.data.dealing import SHARES, split_recordings
from sedcore.data.label_files import read_labels
from sedcore.data.labels import Event, Labels, refuse_case_twins
from sedcore.data.layout import (
    DCASE_2019,
    DESCRIPTION,
    HELD_OUT_SPLITS,
    RECORDINGS,
    SPLITS,
    SplitFiles,
    find_splits,
)
from sedcore.data.names import USUAL_SUFFIXES, clip_name, match_names
from sedcore.errors import InputError, counted, nearest

Present = dict[str, list[Path]]
"""The audio files that go by each clip's name."""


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
    layout = find_splits(source)
    listed: dict[str, SplitListing] = {}
    notes: list[str] = []
    tables = {files.sources for files in layout.values()}  # most splits share one
    sources = {table: read_sources(table) if table else {} for table in tables}
    audio = {name: _present(files.audio) for name, files in layout.items()}
    for table in filter(None, tables):
        served = [audio[name] for name in layout if layout[name].sources == table]
        _refuse_idle_sources(table, sources[table], served)
    if files := layout.pop(RECORDINGS, None):
        listed, notes = _list_recordings(
            files, audio[RECORDINGS], sources[files.sources], "unlabeled" not in layout
        )
    for name in sorted(layout, key=lambda name: name == "weak"):  # tags need the others' classes
        classes = set().union(*(split.labels for split in listed.values()))
        present = audio[name]
        labels = _labels(name, layout[name], present, sources[layout[name].sources], classes)
        listed[name] = _listing(layout[name], labels, present, labels.tags)
        notes += labels.notes

    splits = {}
    required = ("validation", "weak" if "weak" in listed else "strong")
    for name, split in ((name, listed[name]) for name in SPLITS if name in listed):
        if not split.tags:
            raise InputError(f"The {name} split is empty: {split.source} lists no clips.")
        if split.audio:
            splits[name] = split
        elif split.files.audio.is_dir() or name in required:
            raise InputError(f"The {name} split is empty: {_none_of(split.tags, split.files)}")
        else:
            notes.append(f"The {name} split is left out: {split.files.audio} does not exist.")
    refuse_case_twins((split.source, split.labels) for split in splits.values())
    return Listing(source, _classes(splits), splits, notes)


def _refuse_idle_sources(table: Path, sources: Sources, splits: list[Present]) -> None:
    """Otherwise related clips would be dealt apart, and tested as if they were independent."""
    if not sources or not all(splits):  # absent audio has a message of its own
        return
    if all(present.keys().isdisjoint(match_names(sources, present).values()) for present in splits):
        raise InputError(
            f"{table} names no clip of the corpus: it has names like '{next(iter(sources))}', and "
            f"the audio like '{next(iter(splits[0]))}'. Use the audio's names as its filenames."
        )


def _list_recordings(
    files: SplitFiles, present: Present, sources: Sources, use_unlabelled: bool
) -> tuple[dict[str, SplitListing], list[str]]:
    """A recording that no label file mentions is unlabelled, not known to be without events."""
    assert files.split is not None
    if not present:
        raise InputError(
            f"{files.audio} holds no audio. A corpus is a folder of recordings with their label "
            f"files, has the DCASE layout ({DCASE_2019['weak'][0]} and so on), or is described "
            f"by a {DESCRIPTION}."
        )
    labels = _labels(RECORDINGS, files, present, sources)
    if not (found := [clip for clip in labels.tags if clip in present]):
        raise InputError(f"No recording has labels: {_none_of(labels.tags, files)}")
    refuse_case_twins([(files.labels or files.audio, set().union(*labels.tags.values()))])
    split_of, notes = split_recordings(labels.renamed({clip: clip for clip in found}), files.split)
    listed = {
        name: _listing(files, labels, present, clips)
        for name in SHARES
        if (clips := [clip for clip in found if split_of[clip] == name])
    }
    if lost := [clip for clip in labels.tags if clip not in present]:
        notes.append(f"No audio for the labels of {_such_as(lost, 'recording')}: left out.")
    if bare := [clip for clip in present if clip not in labels.tags]:
        fate = "used as unlabelled audio" if use_unlabelled else "left out"
        notes.append(f"No labels for {_such_as(bare, 'recording')}: {fate}.")
        if use_unlabelled:
            listed["unlabeled"] = _listing(files._replace(labels=None), Labels(), present, bare)
    return listed, notes + labels.notes


def _present(folder: Path) -> Present:
    present: Present = {}
    for path in audio_files(folder):
        relative = str(path)[len(str(folder)) + 1 :].replace("\\", "/")
        present.setdefault(clip_name(relative), []).append(path)
    return present


def _labels(
    name: str, files: SplitFiles, present: Present, sources: Sources, classes: Collection[str] = ()
) -> Labels:
    """Under the names of their audio, and with their sources."""
    if files.labels is None:
        labels = Labels({clip: set() for clip in present})
    elif name == "unlabeled":
        labels = read_listed(files.labels, files.columns)
    elif name == "weak" and not files.labels.is_dir():
        labels = read_tagged(files.labels, files.columns, classes)
    else:
        labels = read_labels(files.labels, files.columns, audio=present)
    names = {clip: clip for clip in labels.tags}
    # Where one table names some audio exactly, its other names are missing clips, not other paths.
    if name == RECORDINGS or (files.labels and files.labels.is_dir()) or not names.keys() & present:
        names = match_names(names, present)
    labels = labels.renamed(names)
    of_clip = sources_in(name, sources)
    for listed, clip in match_names(of_clip, labels.tags).items():
        labels.recordings.setdefault(clip, set()).update(of_clip[listed])
    return replace(labels, events={}) if name == "weak" else labels


def _listing(
    files: SplitFiles, labels: Labels, present: Present, clips: Iterable[str]
) -> SplitListing:
    tags = {clip: labels.tags.get(clip, set()) for clip in sorted(clips)}
    return SplitListing(
        files,
        tags,
        events={clip: labels.events[clip] for clip in tags if clip in labels.events},
        audio={clip: _one_file(clip, present[clip]) for clip in tags if clip in present},
        recordings={clip: labels.recordings[clip] for clip in tags if clip in labels.recordings},
    )


def _one_file(clip: str, paths: list[Path]) -> Path:
    """A converted copy goes before the download that it was made from."""
    first, *twins = [path for path in paths if path.suffix.lower() in USUAL_SUFFIXES] or paths
    if twins:
        raise InputError(f"Both {first} and {twins[0]} could be '{clip}'. Keep one.")
    return first


def _such_as(clips: Collection[str], noun: str) -> str:
    return f"{counted(len(clips), noun)}, such as '{next(iter(clips))}'"


def _none_of(clips: Collection[str], files: SplitFiles) -> str:
    return (
        f"{files.audio} holds none of the {counted(len(clips), 'clip')} in "
        f"{files.labels or files.audio}, such as '{next(iter(clips))}'."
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
            clip = next(clip for clip, tags in split.tags.items() if unknown[0] in tags)
            move = f" Or move '{clip}' to strong in {split.files.split}."
            raise InputError(
                f"{split.source} has the class '{unknown[0]}', which no training clip has. "
                f"{nearest(unknown[0], classes)}{move if split.files.split else ''}"
            )
    return tuple(sorted(classes))
