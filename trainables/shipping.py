"""A node's copy of the user's files."""

from collections.abc import Mapping
from functools import cache
from importlib.util import find_spec
from pathlib import Path

MARKER = "_sed_study_shipped"
"""An empty module, by which a worker finds the folder wherever Ray has put it."""


def unpack(files: Mapping[Path, bytes], folder: Path) -> Path:
    for relative, content in {**files, Path(f"{MARKER}.py"): b""}.items():
        (folder / relative).parent.mkdir(parents=True, exist_ok=True)
        (folder / relative).write_bytes(content)
    return folder


@cache
def shipped_folder() -> Path:
    marker = find_spec(MARKER)
    if not marker or not marker.origin:
        raise RuntimeError("No files were shipped to this worker.")
    folder = Path(marker.origin).parent
    for file in filter(Path.is_file, folder.rglob("*")):  # modes do not travel
        with file.open("rb") as content:
            if content.read(4).startswith((b"#!", b"\x7fELF")):
                file.chmod(0o700)
    return folder
