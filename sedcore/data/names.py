"""Finding files, and matching the names that label files give them."""

import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

from sedcore.errors import InputError

USUAL_SUFFIXES = (".wav", ".flac", ".ogg", ".mp3")
AUDIO_SUFFIXES = (
    *USUAL_SUFFIXES,
    *(".aac", ".aif", ".aifc", ".aiff", ".amr", ".caf", ".m4a", ".oga", ".opus", ".w64"),
    *(".webm", ".wma", ".wv"),
)


def clip_name(filename: str) -> str:
    """What names a clip whichever audio format it was saved in."""
    filename = unicodedata.normalize("NFC", filename)  # macOS keeps accents apart
    stem, dot, suffix = filename.rpartition(".")
    return stem if dot and f".{suffix.lower()}" in AUDIO_SUFFIXES else filename


def files_under(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """At any depth and through links, without hidden ones such as macOS's `._NAME.wav`."""
    if not folder.is_dir():
        return []
    found: list[Path] = []
    seen: set[Path] = set()
    linked = [folder]
    while linked:  # links come last, so a folder that has both names keeps its own
        for parent, folders, files in os.walk(linked.pop(0), onerror=_refuse_unreadable):
            here = Path(parent)
            if (real := here.resolve()) in seen:
                folders.clear()
                continue
            seen.add(real)
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            linked += [
                here / name
                for name in folders
                if (here / name).is_symlink() and not real.is_relative_to((here / name).resolve())
            ]
            found += [here / name for name in files if not name.startswith(".")]
    return sorted(path for path in found if path.suffix.lower() in suffixes)


def _refuse_unreadable(error: OSError) -> None:
    if Path(error.filename).name not in ("lost+found", "System Volume Information"):
        raise InputError(f"Cannot read the folder {error.filename}: {error.strerror}.")


def match_names(names: Iterable[str], known: Collection[str]) -> dict[str, str]:
    """Each name with the known one that it means, as `/data/in/r1` may mean `r1`, or itself.

    Two names match if one ends with the whole of the other, and neither has a rival. If none do,
    the two sides lie in different folders, as `labels/r1` and `audio/r1` do.
    """
    matched = {name: name for name in names}
    strangers = matched.keys() - known
    by_stem = defaultdict(list)
    for other in set(known).difference(matched):
        by_stem[other.rpartition("/")[2]].append(other)
    namesakes = {name: by_stem[name.rpartition("/")[2]] for name in strangers}
    options = {
        name: [o for o in others if _ends_alike(name, o)] for name, others in namesakes.items()
    }
    if len(strangers) == len(matched) and not any(options.values()):
        options = namesakes
    guesses = {name: guess for name in options if (guess := _closest(name, options[name]))}
    claims = Counter(guesses.values())
    return matched | {name: guess for name, guess in guesses.items() if claims[guess] == 1}


def _ends_alike(name: str, other: str) -> bool:
    return name.endswith(f"/{other}") or other.endswith(f"/{name}")


def _closest(name: str, others: list[str]) -> str | None:
    """The one that has the most folders in common with `name`."""
    shared = {other: len(set(name.split("/")) & set(other.split("/"))) for other in others}
    most = max(shared.values(), default=0)
    best = [other for other in others if shared[other] == most]
    return best[0] if len(best) == 1 else None
