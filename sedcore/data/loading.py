"""From a listing to a checked corpus."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from sedcore.data.cache import CachedFeatures, cached_features
from sedcore.data.corpus import Corpus, Split, usual_length
from sedcore.data.features import FeatureSettings
from sedcore.data.labels import merge_overlaps
from sedcore.data.layout import HELD_OUT_SPLITS
from sedcore.data.listing import Listing, SplitListing
from sedcore.errors import InputError, counted
from sedcore.files import digest
from sedcore.progress import Track, silently


def load_corpus(listing: Listing, features: FeatureSettings, track: Track = silently) -> Corpus:
    paths = [path for split in listing.splits.values() for path in split.audio.values()]
    cached = cached_features(listing.source, paths, features, track)
    splits = {name: _usable(name, split, cached) for name, split in listing.splits.items()}
    contents = {name: split.contents for name, split in splits.items()}
    if "weak" in splits:
        window = usual_length(splits["weak"].lengths, features.frame_seconds, longest=30.0)
    else:  # tags say little where a window is long enough to hold every class
        window = usual_length(splits["strong"].lengths, features.frame_seconds, longest=10.0)
    notes = [*listing.notes, *_check_leaks(splits, contents, cached)]
    for name, split in splits.items():
        notes += _notes(name, split, listing.classes, window)
    if "test" not in splits:
        notes.append("There is no test split, so all scores are validation scores.")
    labelled_audio = {
        name: [contents[name], [sorted(tags) for tags in split.tags], split.events]
        for name, split in splits.items()
    }
    fingerprint = digest(listing.classes, labelled_audio)
    return Corpus(
        listing.classes, features, cached.frames, splits, window, fingerprint, tuple(notes)
    )


def _usable(name: str, listed: SplitListing, cached: CachedFeatures) -> Split:
    usable, skipped = {}, {}
    for clip in listed.tags:
        if (path := listed.audio.get(clip)) is None:
            skipped[clip] = "missing"
        elif path in cached.unreadable:
            skipped[clip] = f"unreadable: {cached.unreadable[path]}"
        else:
            usable[clip] = cached.clips[path]
    if not usable:
        raise InputError(
            f"The {name} split is empty: no audio in {listed.files.audio} can be read."
        )
    uses = Counter(source for clip in usable for source in listed.recordings.get(clip, ()))
    return Split(
        clips=list(usable),
        durations=[clip.duration for clip in usable.values()],
        starts=np.array([clip.start for clip in usable.values()]),
        lengths=np.array([clip.length for clip in usable.values()]),
        tags=[listed.tags[clip] for clip in usable],
        events=[listed.events.get(clip, []) for clip in usable],
        skipped=skipped,
        paths=[listed.audio[clip] for clip in usable],
        contents=[clip.content for clip in usable.values()],
        units=[
            tuple(sorted(source for source in listed.recordings.get(clip, ()) if uses[source] > 1))
            for clip in usable
        ],
        embeddings=listed.files.embeddings,
        audio_digest=digest([clip.content for clip in usable.values()]),
    )


def _check_leaks(
    splits: dict[str, Split], contents: dict[str, list[str]], cached: CachedFeatures
) -> Iterator[str]:
    """Refuses a clip that is in two splits, under one name or under two."""
    copies = Counter((name, content) for name in splits for content in contents[name])
    first_seen: dict[object, tuple[str, str]] = {}
    namesakes: dict[str, set[str]] = defaultdict(set)
    fillers = 0
    for name, split in splits.items():
        for index, (clip, content) in enumerate(zip(split.clips, contents[name], strict=True)):
            namesakes[clip].add(name)
            for identity in ((clip, content), content):
                other, twin = first_seen.setdefault(identity, (name, clip))
                if other == name:
                    continue
                start = split.starts[index]
                silent = np.ptp(cached.frames[start : start + split.lengths[index]]) == 0
                repeated = min(copies[name, content], copies[other, content]) > 1
                if twin == clip or not (silent or repeated):
                    alias = "" if twin == clip else f" as '{twin}'"
                    raise InputError(
                        f"The clip '{clip}' of the {name} split is also in the {other} "
                        f"split{alias}. Remove it from one of them."
                    )
                fillers += 1
    if fillers:
        yield f"Silence or a filler file recurs in another split ({counted(fillers, 'clip')})."
    if shared := [clip for clip, names in namesakes.items() if len(names) > 1]:
        yield (
            f"Two splits use the same name for different audio "
            f"({counted(len(shared), 'clip')}, such as '{shared[0]}')."
        )


def _notes(name: str, split: Split, classes: tuple[str, ...], window: int) -> Iterator[str]:
    overlapping = sum(len(merge_overlaps(events)) < len(events) for events in split.events)
    overrunning = sum(
        any(event.offset > duration + 0.001 for event in events)
        for events, duration in zip(split.events, split.durations, strict=True)
    )
    findings = {
        "missing or unreadable, left out": len(split.skipped),
        "with overlapping events of one class, kept as labelled": overlapping,
        "with an offset past the end of the audio, kept as labelled": overrunning,
        "longer than the usual clip, used in several windows": int((split.lengths > window).sum()),
    }
    for finding, clips in findings.items():
        if clips:
            yield f"{name}: {counted(clips, 'clip')} {finding}."
    if name in HELD_OUT_SPLITS and (absent := set(classes).difference(*split.tags)):
        yield f"{name}: no events of {', '.join(sorted(absent))}; left out of macro averages."
