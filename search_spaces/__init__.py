"""Study files: the bundled ones, their schema and their loader."""

from pathlib import Path

BUNDLED = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.yaml"))}
