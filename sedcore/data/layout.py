"""Where a corpus keeps each split: a DCASE layout, a folder of recordings, or what YAML says."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from sedcore.data.label_columns import Chosen, checked_columns
from sedcore.errors import InputError, nearest

if TYPE_CHECKING:
    from sedcore.yaml_files import YamlFile

TRAINING_SPLITS = ("weak", "unlabeled", "strong")
HELD_OUT_SPLITS = ("validation", "test")
SPLITS = TRAINING_SPLITS + HELD_OUT_SPLITS
RECORDINGS = "recordings"
"""In place of the splits strong, validation and test: recordings that are yet to be dealt out."""
DESCRIPTION = "corpus.yaml"
SOURCES = "metadata/sources.tsv"
SPLIT_TABLE = "split.tsv"

DCASE_2019 = {
    "weak": ("metadata/train/weak.tsv", "audio/train/weak"),
    "unlabeled": ("metadata/train/unlabel_in_domain.tsv", "audio/train/unlabel_in_domain"),
    "strong": ("metadata/train/synthetic.tsv", "audio/train/synthetic"),
    "validation": ("metadata/validation/validation.tsv", "audio/validation"),
    "test": ("metadata/eval/public.tsv", "audio/eval/public"),
}
LATER_RECIPES = {
    "strong": (
        "dcase_synth/metadata/train/synthetic21_train/soundscapes.tsv",
        "dcase_synth/audio/train/synthetic21_train/soundscapes",
    ),
    "validation": ("metadata/validation/validation.tsv", "audio/validation/validation"),
}


class SplitFiles(NamedTuple):
    labels: Path | None
    """A table or a folder of them. None where all of the audio is used, without labels."""
    audio: Path
    embeddings: Path | None = None
    sources: Path | None = None
    """A table of the source recordings in each clip."""
    split: Path | None = None
    """For recordings: the table that says which split each was dealt to."""
    columns: Chosen | None = None


def find_splits(source: Path) -> dict[str, SplitFiles]:
    """`source` is a corpus's folder or its description file."""
    if not source.exists():
        raise InputError(f"The corpus {source} does not exist. Check the path.")
    description = source if source.is_file() else source / DESCRIPTION
    return _described(description) if description.exists() else _recognised(source)


def _recognised(root: Path) -> dict[str, SplitFiles]:
    places = DCASE_2019 | {
        name: place for name, place in LATER_RECIPES.items() if (root / place[1]).is_dir()
    }
    tables = {
        name: next(filter(Path.is_file, [root / labels, (root / labels).with_suffix(".csv")]), None)
        for name, (labels, _) in places.items()
    }
    if not any(tables.values()) and not (root / DCASE_2019["weak"][1]).is_dir():
        sources = _sources_in(root)
        return {RECORDINGS: SplitFiles(root, root, sources=sources, split=root / SPLIT_TABLE)}
    required = ("validation", "strong" if tables["strong"] else "weak")
    splits = {}
    for name, (labels, audio) in places.items():
        has_audio = (root / audio).is_dir()
        if tables[name] or (has_audio and name == "unlabeled"):
            splits[name] = SplitFiles(tables[name], root / audio, sources=_sources_in(root))
        elif name in required or has_audio:
            raise InputError(
                f"{root / labels} does not exist. The {name} split's labels belong there, "
                f"unless {root / DESCRIPTION} describes another layout."
            )
    return splits


def _sources_in(root: Path) -> Path | None:
    return next(filter(Path.is_file, [root / SOURCES, root / Path(SOURCES).name]), None)


def _described(path: Path) -> dict[str, SplitFiles]:
    from sedcore.yaml_files import read_yaml

    file = read_yaml(path)
    known = (*SPLITS, RECORDINGS)
    for name in file.content:
        if name not in (*known, "columns"):
            suggestion = nearest(str(name), (*known, "columns"))
            raise InputError(f"{file.place(name)}: unknown split '{name}'. {suggestion}")
    columns = _columns(file, file.content.get("columns"), "columns")
    splits = {name: _entry(file, name, columns) for name in known if name in file.content}
    if not splits:
        found = _recognised(path.parent)
        return {name: files._replace(columns=columns) for name, files in found.items()}
    if RECORDINGS in splits:
        if twice := [name for name in ("strong", *HELD_OUT_SPLITS) if name in splits]:
            raise InputError(
                f"{file.place(twice[0])}: the {twice[0]} split is dealt from the recordings. "
                "Describe either the recordings, or each split."
            )
    elif "validation" not in splits:
        raise InputError(f"{path} must describe a validation split, or recordings to be split.")
    elif not splits.keys() & {"weak", "strong"}:
        raise InputError(f"{path} must describe a weak split or a strong one.")
    return splits


def _entry(file: "YamlFile", name: str, columns: Chosen) -> SplitFiles:
    entry, root = file.content[name], file.path.parent
    required = {"audio"} if name in ("unlabeled", RECORDINGS) else {"labels", "audio"}
    if not isinstance(entry, dict) or required - entry.keys():
        raise InputError(f"{file.place(name)}: {name} takes the two keys 'labels' and 'audio'.")
    keys = [key for key in SplitFiles._fields if key != "split" or name == RECORDINGS]
    for key in entry.keys() - keys:
        raise InputError(f"{file.place(name, key)}: unknown key '{key}'. {nearest(str(key), keys)}")
    paths = {key: root / Path(str(entry[key])).expanduser() for key in entry.keys() - {"columns"}}
    if name == RECORDINGS:
        paths = {"labels": paths["audio"], "split": root / SPLIT_TABLE} | paths
    return SplitFiles(
        labels=paths.get("labels"),
        audio=paths["audio"],
        embeddings=paths.get("embeddings"),
        sources=paths.get("sources") or _sources_in(root),
        split=paths.get("split"),
        columns={**columns, **_columns(file, entry.get("columns"), name, "columns")},
    )


def _columns(file: "YamlFile", names: object, *keys: str) -> Chosen:
    if not isinstance(names, dict | None):
        raise InputError(f"{file.place(*keys)}: write columns as in '{{label: Species}}'.")
    return checked_columns(names or {}, file.place(*keys))
