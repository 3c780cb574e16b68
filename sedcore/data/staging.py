"""A corpus as one folder of links, which can be copied to another machine."""

import json
from pathlib import Path

from sedcore.data.dealing import kept_at
from sedcore.data.layout import DESCRIPTION, RECORDINGS, find_splits
from sedcore.data.listing import list_corpus


def stage_corpus(source: Path, parent: Path) -> Path:
    """Makes a folder in `parent` that is the same corpus, also once its links are copied."""
    listing = list_corpus(source)  # also writes down the split of a folder of recordings
    root = parent / listing.source.name
    root.mkdir(parents=True)
    links: dict[Path, str] = {}

    def link(path: Path, folder: str) -> str:
        """What several splits share is linked once. A label file's name may be its clip's."""
        if path not in links:
            links[path] = f"{folder}/{path.name}"
            (root / folder).mkdir()
            (root / links[path]).symlink_to(path.resolve())
        return links[path]

    description = {}
    for name, files in find_splits(listing.source).items():
        if name not in (*listing.splits, RECORDINGS):
            continue
        if files.split and (kept := kept_at(files.split)).exists():
            files = files._replace(split=kept)
        description[name] = {
            role: link(value, f"{name}-{role}") if isinstance(value, Path) else value
            for role, value in files._asdict().items()
            if value
        }
    text = json.dumps(description, ensure_ascii=False)
    (root / DESCRIPTION).write_text(text, encoding="utf-8")
    return root
