"""Named files in one zip archive, whose checksums show any damage."""

import io
import zipfile
import zlib
from collections.abc import Mapping

COMPRESSED = (".json", ".npy", ".tsv", ".csv", ".txt")
"""Weights and probabilities hardly shrink, and would take long."""


def pack(files: Mapping[str, bytes]) -> bytes:
    """The same files give the same bytes."""
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in sorted(files.items()):
            method = zipfile.ZIP_DEFLATED if name.endswith(COMPRESSED) else zipfile.ZIP_STORED
            archive.writestr(zipfile.ZipInfo(name), content, method, compresslevel=1)
        archive.comment = str(len(files)).encode()
    return buffer.getvalue()


def unpack(content: bytes) -> dict[str, bytes] | None:
    """None if the archive is damaged."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            files = {name: archive.read(name) for name in archive.namelist()}
            # The list of names has no checksum, and a damaged one may just end early.
            return files if archive.comment == str(len(files)).encode() else None
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError):
        return None
