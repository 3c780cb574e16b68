"""Reading what a program leaves in its folder: its own scores, or outputs for us to score."""

import json
import math
import tempfile
from pathlib import Path
from typing import Any

from sedcore.archives import pack, unpack
from sedcore.assessing import assess_files
from sedcore.data.layout import HELD_OUT_SPLITS
from sedcore.errors import InputError
from sedcore.files import read_text, write_whole
from trainables.jobs import Scoring, Training
from trainables.messages import Outcome

SCORES_FILE = "scores.json"
PREFIXES = {"val": "val", "validation": "val", "test": "test"}
TABLES = {".tsv", ".csv", ".txt"}
EXAMPLE = '{"val_f1": 0.41, "test_f1": 0.40}'


def outcome_of(folder: Path, job: Training) -> Outcome:
    has_scores = (folder / SCORES_FILE).exists()
    own = own_scores(folder / SCORES_FILE) if has_scores else {}
    # One undefined score among others, such as a rare class's precision, is no divergence.
    telling = [name for name in own if name.startswith("val_")] or list(own)
    if own and not any(math.isfinite(own[name]) for name in telling):
        return Outcome(status="diverged", error=f"{telling[0]} was {own[telling[0]]}")
    files = _output_files(folder)
    if files and job.corpus is not None:
        # Whatever is wrong with them shows in a job of its own, when this run is safely stored.
        return Outcome(status="finished", own_scores=own, outputs=pack(files))
    if own:
        return Outcome(status="finished", own_scores=own)
    if files:
        raise InputError(
            "The program left outputs to score, but no labels to score them by. Add --data."
        )
    raise InputError(
        f"The program left no scores. It must write {{folder}}/{SCORES_FILE}, such as {EXAMPLE}, "
        "or frame scores or detections under {folder}/validation and {folder}/test."
    )


def own_scores(path: Path) -> dict[str, float]:
    """Entries with other names, such as `epochs`, are the program's own affair."""
    try:
        content = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path} is not valid JSON: {error}. Write it like {EXAMPLE}.") from None
    scores = {}
    for name, value in content.items() if isinstance(content, dict) else ():
        prefix, _, metric = name.partition("_")
        if prefix in PREFIXES and metric and not isinstance(value, list | dict):
            scores[f"{PREFIXES[prefix]}_{metric}"] = _number(path, name, value)
    if not scores:
        raise InputError(f"{path} names no score that starts with val_ or test_, as in {EXAMPLE}.")
    return scores


def _number(path: Path, name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise InputError(f"{path}: {name} must be a number, got {json.dumps(value)}.")
    return float(value)


def _output_files(folder: Path) -> dict[str, bytes]:
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for split in HELD_OUT_SPLITS
        for path in (folder / split).rglob("*")
        if path.suffix.lower() in TABLES and path.is_file()
    }


def score_outputs(job: Scoring) -> Outcome:
    assert job.corpus is not None
    with tempfile.TemporaryDirectory(prefix="sed-outputs-") as scratch:
        for name, content in (unpack(job.product) or {}).items():
            write_whole(Path(scratch, name), content)
        wanted = {split: Path(scratch, split) for split in job.splits}
        try:
            found = assess_files(wanted, job.corpus, job.metrics, job.decoders)
        except InputError as error:
            raise InputError(str(error).replace(scratch, "{folder}")) from None
    return Outcome(status="finished", scores=found.scores, decoders=found.decoders)
