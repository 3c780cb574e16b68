"""What `compare` prints: a study's answer and tables, for anyone's results."""

from collections.abc import Sequence
from pathlib import Path

from study.reporting.answer import answer
from study.reporting.comparison_tables import comparison_tables
from study.reporting.document import Document
from study.reporting.sample_table import sample_table
from study.reporting.view import View, decimals_for
from study.statistics.outside import Compared


def compared_document(compared: Compared, files: Sequence[Path], control: str | None) -> Document:
    samples, family, protocol = compared.samples, compared.comparisons, compared.protocol
    view = View(
        decimals=decimals_for(sample.mean for sample in samples.values()),
        higher_is_better=protocol.higher_is_better,
        control=control,
    )
    column = f", column {protocol.metric}" * (protocol.metric != "score")
    context = f"Data: {', '.join(dict.fromkeys(file.name for file in files))}{column}."
    return Document(
        title=", ".join(file.stem for file in files),
        answer=answer(samples, family, protocol.metric, view),
        tables=[
            *comparison_tables(family, protocol, context, view),
            sample_table(samples, protocol.metric, view),
        ],
    )
