"""Where a corpus keeps each split: the DCASE layouts, or whatever a short YAML file says."""

from pathlib import Path
from typing import NamedTuple

from sedcore.errors import InputError, nearest

TRAINING_SPLITS = ("weak", "unlabeled", "strong")
HELD_OUT_SPLITS = ("validation", "test")
SPLITS = TRAINING_SPLITS + HELD_OUT_SPLITS
REQUIRED_SPLITS = ("weak", "validation")
DESCRIPTION = "corpus.yaml"
SOURCES = "metadata/sources.tsv"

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
    """None for unlabelled clips that no table lists: all of the folder's audio is used."""
    audio: Path
    embeddings: Path | None = None
    sources: Path | None = None
    """A table of the source recordings in each clip."""


def find_splits(source: Path) -> dict[str, SplitFiles]:
    """`source` is a corpus's folder or its description file."""
    if not source.exists():
        raise InputError(f"The corpus {source} does not exist. Check the path.")
    description = source if source.is_file() else source / DESCRIPTION
    return _described(description) if description.exists() else _recognised(source)


def _recognised(root: Path) -> dict[str, SplitFiles]:
    splits = {}
    for name, (labels, audio) in DCASE_2019.items():
        if name in LATER_RECIPES and (root / LATER_RECIPES[name][1]).is_dir():
            labels, audio = LATER_RECIPES[name]
        tables = [root / labels, (root / labels).with_suffix(".csv")]
        table = next(filter(Path.is_file, tables), None)
        has_audio = (root / audio).is_dir()
        if table or (has_audio and name == "unlabeled"):
            splits[name] = SplitFiles(table, root / audio, sources=_sources_in(root))
        elif name in REQUIRED_SPLITS or has_audio:
            raise InputError(
                f"{root / labels} does not exist. The {name} split's labels belong there, "
                f"unless {root / DESCRIPTION} describes another layout."
            )
    return splits


def _sources_in(root: Path) -> Path | None:
    return root / SOURCES if (root / SOURCES).is_file() else None


def _described(path: Path) -> dict[str, SplitFiles]:
    from sedcore.yaml_files import read_yaml

    file = read_yaml(path)
    splits = {}
    for name, entry in file.content.items():
        place = file.place(name)
        if name not in SPLITS:
            raise InputError(f"{place}: unknown split '{name}'. {nearest(str(name), SPLITS)}")
        keys = set(entry) - {"embeddings", "sources"} if isinstance(entry, dict) else set()
        if keys != {"labels", "audio"} and (name, keys) != ("unlabeled", {"audio"}):
            raise InputError(f"{place}: {name} takes the two keys 'labels' and 'audio'.")
        paths = {key: path.parent / Path(str(value)).expanduser() for key, value in entry.items()}
        splits[name] = SplitFiles(**{"labels": None, "sources": _sources_in(path.parent), **paths})
    for name in REQUIRED_SPLITS:
        if name not in splits:
            raise InputError(f"{path} must describe a {name} split.")
    return {name: splits[name] for name in SPLITS if name in splits}
