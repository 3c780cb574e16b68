"""A study's folder of reports. It knows which files are ours, and what they were made from."""

from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel

from sedcore.files import content_digest, file_digest
from study.ledger.store import Ledger

INVENTORY = ".published.json"
"""It lies in the folder, so that it moves with the files when the results are archived."""


class Inventory(BaseModel):
    source: str = ""
    """A digest of all that the files were made from."""
    files: dict[str, str] = {}
    """The digest of each, by name."""
    model: str = ""
    """The digest of the ledger's model that was copied."""


class ReportFolder:
    def __init__(self, ledger: Ledger, path: Path) -> None:
        self._ledger, self.path = ledger, path
        try:
            self.inventory = Inventory.model_validate_json((path / INVENTORY).read_bytes())
        except (FileNotFoundError, ValueError):
            self.inventory = Inventory()

    def holds(self, name: str, digest: str | None) -> bool:
        return (self.path / name).is_file() and file_digest(self.path / name) == digest

    def is_ours(self, name: str) -> bool:
        """A file that the user has edited is theirs."""
        return name in self.inventory.files and self.holds(name, self.inventory.files[name])

    def is_made_from(self, source: str) -> bool:
        return self.inventory.source == source and all(map(self.is_ours, self.inventory.files))

    def replace(self, files: Mapping[str, bytes | str], source: str, model: str) -> None:
        for path in self.path.glob("*"):
            if path.name not in files and self.is_ours(path.name):
                path.unlink()
        digests = {}
        for name, given in files.items():
            content = given.encode() if isinstance(given, str) else given
            digests[name] = content_digest(content)
            if not self.holds(name, digests[name]):
                self._ledger.write(self.path / name, content)
        self.inventory = Inventory(source=source, files=digests, model=model)
        self._ledger.write(self.path / INVENTORY, self.inventory.model_dump_json())
