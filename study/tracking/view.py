"""The table that a study's link opens on."""

import json

from study.ledger.manifest import Manifest
from study.ledger.names import Column
from study.tracking.names import RESULTS, field_name, score_name

MOST_FIELDS = 3


def opening_view(manifest: Manifest) -> str:
    """The settings, best first. Until a search has its finalists, it shows the trials."""
    stages = {slot.stage for slot in manifest.slots}
    stage, column = "confirm", manifest.column
    if manifest.unplanned and (early := [s for s in ("search", "teacher") if s in stages]):
        stage = early[0]
        column = Column("validation", manifest.metric_of(stage))  # type: ignore[arg-type]
    score = score_name(stage, column)
    varied = dict.fromkeys(n for slot in manifest.slots if slot.stage == stage for n in slot.values)
    metrics = [f"metrics.`{name}`" for name in (f"{score}_mean", f"{score}_sd", "seeds", score)]
    params = [f"params.`{field_name(name)}`" for name in varied][:MOST_FIELDS]
    view = {
        "searchFilter": f"tags.part = '{RESULTS if stage == 'confirm' else stage}'",
        "orderByKey": metrics[0],
        "orderByAsc": not manifest.protocol.higher_is_better,
        "selectedColumns": [*metrics, *params],
        "columnOrder": [*metrics, *params],
    }
    return json.dumps(view)
