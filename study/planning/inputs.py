"""All that a step reads, by name. A key is the digest of that, and a reason the difference."""

from typing import Any

from search_spaces.settings import Setting
from sedcore.data.layout import TRAINING_SPLITS
from sedcore.files import as_json, digest
from study.planning.data import StudyData

Inputs = dict[str, Any]
FIELD = "config."
TEST_LABELS = "test labels"


def training_inputs(setting: Setting, data: StudyData | None, ensemble: str | None) -> Inputs:
    """But for the seed. The test split is no part of a trainer's; a program may read anything."""
    fields = setting.method.key_fields(setting.config)
    inputs: Inputs = {"method": as_json(setting.method.identity)}
    inputs |= {FIELD + name: value for name, value in fields.items()}
    if data and setting.is_program:
        return inputs | data.digests(*data.corpus.splits)
    if data:
        inputs |= _training_data(setting, data) | data.digests("validation")
    return inputs | ({"ensemble": ensemble} if setting.reads.ensemble else {})


def head_start_key(setting: Setting, data: StudyData | None, seed: int) -> str | None:
    """Bundled methods that ask for the same head start get the same."""
    if data is None or setting.reads.head_start is None:
        return None
    method = setting.method
    owner = (method.name, method.code) if method.files else None
    return digest(owner, setting.reads.head_start, _training_data(setting, data), seed)


def _training_data(setting: Setting, data: StudyData) -> Inputs:
    corpus, encoder = data.view(setting.reads.features), setting.reads.encoder
    inputs: Inputs = {"classes": list(corpus.classes), "clip length": corpus.window}
    inputs |= {"encoder": data.encoder(encoder).identity} if encoder else {}
    return inputs | data.digests(*TRAINING_SPLITS)


def key_without_test_labels(inputs: Inputs) -> str:
    """A program that leaves only outputs for us to score has no use for the test labels."""
    return digest({name: value for name, value in inputs.items() if name != TEST_LABELS})


def what_changed(before: Inputs, after: Inputs) -> str:
    names = [name for name in before | after if before.get(name, ...) != after.get(name, ...)]
    if "method" in names:
        return "the method changed"
    fields = [name.removeprefix(FIELD) for name in names if name.startswith(FIELD)]
    others = [name for name in names if not name.startswith(FIELD) and name not in ("seed", "rung")]
    if any(name.startswith("features.") for name in fields):
        others = [name for name in others if name != "clip length"]
    if len(others) > 3:
        others = ["data"]
    changed = fields + [f"the {name}" for name in others]
    if len(changed) > 4:
        changed = [*changed[:3], f"{len(changed) - 3} more"]
    if len(changed) > 1:
        return f"{', '.join(changed[:-1])} and {changed[-1]} changed"
    return f"{changed[0]} changed" if changed else ""
