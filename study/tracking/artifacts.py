"""A run's files. On a local disk, a model's artifact is a second name for the one file."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlparse

from sedcore.files import write_whole

MODEL_SUFFIX = ".safetensors"


def local_folder(artifact_uri: str) -> Path | None:
    address = urlparse(artifact_uri)
    return Path(unquote(address.path)) if address.scheme in ("", "file") else None


def place(file: Path, folder: Path) -> None:
    if file.suffix == MODEL_SUFFIX:
        link(file, folder)
    else:
        write_whole(folder / file.name, file.read_bytes())


def restore(files: Sequence[Path], folder: Path) -> None:
    """Places those that the folder has lost."""
    for file in files:
        if file.suffix == MODEL_SUFFIX or not (folder / file.name).exists():
            place(file, folder)


def link(model: Path, folder: Path) -> None:
    """A hard link, since MLflow serves no symbolic one.

    Where the file system has none, the run's description is left to name the file.
    """
    name = folder / model.name
    with suppress(OSError):
        if not (name.exists() and name.samefile(model)):
            folder.mkdir(parents=True, exist_ok=True)
            name.unlink(missing_ok=True)
            name.hardlink_to(model)


def link_copies(out: Path, artifacts: Path) -> None:
    """Most ways to copy a folder turn the two names of a model into two files."""
    for copy in artifacts.glob(f"*/*/artifacts/*{MODEL_SUFFIX}"):
        if (model := out / "models" / copy.name).exists():
            link(model, copy.parent)
