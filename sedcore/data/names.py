"""Finding files, and matching the names that label files give them."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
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

    Two names match if one ends with the whole of the other, and neither has a rival.
    """
    matched = {name: name for name in names}
    free = set(known).difference(matched)
    ending_with = defaultdict(list)
    for other in free:
        for tail in _tails(other):
            ending_with[tail].append(other)
    guesses = {}
    for name in matched.keys() - known:
        options = ending_with.get(name) or [tail for tail in _tails(name) if tail in free][:1]
        if len(options) == 1:
            guesses[name] = options[0]
    claims = Counter(guesses.values())
    return matched | {name: guess for name, guess in guesses.items() if claims[guess] == 1}


def _tails(name: str) -> Iterator[str]:
    """`b/c` and `c`, of `a/b/c`."""
    return (name[slash.end() :] for slash in re.finditer("/", name))
