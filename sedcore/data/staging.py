"""A corpus as one folder of links, which can be copied to another machine."""

import json
from pathlib import Path

from sedcore.data.layout import DESCRIPTION
from sedcore.data.listing import list_corpus


def stage_corpus(source: Path, parent: Path) -> Path:
    """Makes a folder in `parent` that is the same corpus, also once its links are copied."""
    listing = list_corpus(source)
    root = parent / listing.source.name
    root.mkdir(parents=True)
    description: dict[str, dict[str, str]] = {}
    for name, split in listing.splits.items():
        for role, path in split.files._asdict().items():
            if path:
                (root / f"{name}-{role}").symlink_to(path.resolve())
                description.setdefault(name, {})[role] = f"{name}-{role}"
    (root / DESCRIPTION).write_text(json.dumps(description))
    return root
