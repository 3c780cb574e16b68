"""The script that calls a user's function for one run, and writes down what it returns."""

import json
import pickle
import sys
from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name


def main(call: Path) -> None:
    name, arguments, folder, search_path = pickle.loads(call.read_bytes())
    sys.path[:], sys.argv[1:] = [str(Path.cwd()), *search_path], []
    scores = resolve_name(name)(**arguments)
    if scores is not None:
        content = dict(scores) if isinstance(scores, Mapping) else scores
        # A NumPy or torch number is no JSON.
        (folder / "scores.json").write_text(json.dumps(content, default=lambda x: x.tolist()))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
