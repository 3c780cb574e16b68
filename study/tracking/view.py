"""The table that a study's link opens on."""

import json

from study.ledger.manifest import Manifest, Stage
from study.ledger.names import Column
from study.tracking.names import RESULTS, field_name, score_name

EARLY_STAGES: tuple[Stage, ...] = ("search", "teacher")
MOST_FIELDS = 3
FIXED_WIDTHS = {"0": 73, "attributes.`Run Name`": 180, "runDateAndNestInfo": 76}
"""Of the columns that cannot be hidden. The date is cut short, to leave room for the scores."""


def opening_view(manifest: Manifest) -> str:
    """The settings, best first. Until a search has its finalists, it shows the trials."""
    stages = {slot.stage for slot in manifest.slots}
    early = [stage for stage in EARLY_STAGES if stage in stages and manifest.unplanned]
    stage: Stage = early[0] if early else "confirm"
    column = Column("validation", manifest.metric_of(stage)) if early else manifest.column
    score = score_name(stage, column)
    varied = dict.fromkeys(n for slot in manifest.slots if slot.stage == stage for n in slot.values)
    metrics = [f"metrics.`{name}`" for name in (f"{score}_mean", f"{score}_sd", "seeds", score)]
    params = [f"params.`{field_name(name)}`" for name in varied][:MOST_FIELDS]
    view = {
        "searchFilter": f"tags.part = '{RESULTS if stage == 'confirm' else stage}'",
        "orderByKey": metrics[0],
        "orderByAsc": not manifest.protocol.higher_is_better,
        "selectedColumns": [*metrics, *params],
        "columnOrder": [*FIXED_WIDTHS, *metrics, *params],
        "columnWidths": FIXED_WIDTHS | {name: _width(name) for name in [*metrics, *params]},
    }
    return json.dumps(view)


def _width(column: str) -> int:
    """In pixels. MLflow's own cuts a header off before its `_mean` or `_sd`."""
    return 28 + 7 * len(column.split("`")[1])
