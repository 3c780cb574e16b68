"""From a listing to a checked corpus."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from sedcore.data.bandwidth import refuse_discarded_sound
from sedcore.data.cache import CachedClip, CachedFeatures, cached_features
from sedcore.data.corpus import Corpus, Split, usual_length
from sedcore.data.features import FeatureSettings
from sedcore.data.labels import merge_overlaps
from sedcore.data.layout import HELD_OUT_SPLITS
from sedcore.data.listing import Listing, SplitListing
from sedcore.data.time_units import refuse_times_past_the_audio
from sedcore.errors import InputError, counted
from sedcore.files import digest
from sedcore.progress import Track, silently

SILENT = "labelled, but pure silence"


def load_corpus(listing: Listing, features: FeatureSettings, track: Track = silently) -> Corpus:
    paths = [path for split in listing.splits.values() for path in split.audio.values()]
    cached = cached_features(listing.source, paths, features, track)
    splits = {name: _usable(name, split, cached) for name, split in listing.splits.items()}
    refuse_discarded_sound(splits.values(), features.sample_rate)
    if "weak" in splits:
        window = usual_length(splits["weak"].lengths, features.frame_seconds, longest=30.0)
    else:  # tags say little where a window is long enough to hold every class
        window = usual_length(splits["strong"].lengths, features.frame_seconds, longest=10.0)
    notes = [*listing.notes, *_check_leaks(splits, cached), *_shared_recordings(listing)]
    for name, split in splits.items():
        notes += _notes(name, split, listing.classes, window)
    if "test" not in splits:
        notes.append("There is no test split, so all scores are validation scores.")
    labelled_audio = {
        name: [split.contents, [sorted(tags) for tags in split.tags], split.events]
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
    durations = [clip.duration for clip in usable.values()]
    events = [listed.events.get(clip, []) for clip in usable]
    refuse_times_past_the_audio(listed.source, list(usable), events, durations)
    labelled = [clip for clip in usable if listed.tags[clip]]
    silent = [clip for clip in labelled if _is_silent(usable[clip], cached)]
    if 2 * len(silent) > len(labelled):
        raise InputError(
            f"{len(silent):,} of the {name} split's {counted(len(labelled), 'labelled clip')} "
            f"hold pure silence, such as {listed.audio[silent[0]]}. Check how they were exported."
        )
    damaged = {clip: f"damaged: {audio.damage}" for clip, audio in usable.items() if audio.damage}
    uses = Counter(source for clip in usable for source in listed.recordings.get(clip, ()))
    return Split(
        clips=list(usable),
        durations=durations,
        starts=np.array([clip.start for clip in usable.values()]),
        lengths=np.array([clip.length for clip in usable.values()]),
        tags=[listed.tags[clip] for clip in usable],
        events=events,
        skipped=skipped,
        flawed=damaged | dict.fromkeys(silent, SILENT),
        paths=[listed.audio[clip] for clip in usable],
        file_rates=[clip.file_rate for clip in usable.values()],
        contents=[clip.content for clip in usable.values()],
        units=[
            tuple(sorted(source for source in listed.recordings.get(clip, ()) if uses[source] > 1))
            for clip in usable
        ],
        are_recordings=listed.files.split is not None,
        embeddings=listed.files.embeddings,
        audio_digest=digest([clip.content for clip in usable.values()]),
    )


def _is_silent(clip: CachedClip, cached: CachedFeatures) -> bool:
    frames = cached.frames[clip.start : clip.start + clip.length]
    level = frames[0, 0]
    return bool((frames[0] == level).all() and (frames == level).all())  # mostly, a frame tells


def _shared_recordings(listing: Listing) -> Iterator[str]:
    recordings = {
        name: set().union(*split.recordings.values()) for name, split in listing.splits.items()
    }
    for name, other in combinations(recordings, 2):
        if other in HELD_OUT_SPLITS and (shared := recordings[name] & recordings[other]):
            yield (
                f"The {name} and {other} splits hold clips of the same "
                f"{counted(len(shared), 'recording')}, such as '{min(shared)}', "
                f"so {other} scores may be too high."
            )


def _check_leaks(splits: dict[str, Split], cached: CachedFeatures) -> Iterator[str]:
    """Refuses a clip that is in two splits, under one name or under two."""
    copies = Counter((name, content) for name in splits for content in splits[name].contents)
    first_seen: dict[object, tuple[str, str]] = {}
    namesakes: dict[str, set[str]] = defaultdict(set)
    fillers = 0
    for name, split in splits.items():
        for clip, content, path in zip(split.clips, split.contents, split.paths, strict=True):
            namesakes[clip].add(name)
            for identity in ((clip, content), content):
                other, twin = first_seen.setdefault(identity, (name, clip))
                if other == name:
                    continue
                silent = _is_silent(cached.clips[path], cached)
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
    silent = list(split.flawed.values()).count(SILENT)
    long = int((split.lengths > window).sum())
    findings = {
        "missing or unreadable, left out": len(split.skipped),
        "damaged, used as far as it can be read": len(split.flawed) - silent,
        f"{SILENT}, kept": silent,
        "with overlapping events of one class, kept as labelled": overlapping,
        "with an offset past the end of the audio, kept as labelled": overrunning,
        "longer than the usual clip, used in several windows": long if long < len(split) else 0,
    }
    for finding, clips in findings.items():
        if clips:
            yield f"{name}: {counted(clips, 'clip')} {finding}."
    if name in HELD_OUT_SPLITS and (absent := set(classes).difference(*split.tags)):
        yield f"{name}: no events of {', '.join(sorted(absent))}; left out of macro averages."
