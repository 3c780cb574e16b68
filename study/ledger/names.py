"""The two compound names of the ledger: a record's id, and a column of scores."""

from typing import NamedTuple, Self

SPLIT_PREFIXES = {"validation": "val", "test": "test"}
_SPLITS = {prefix: split for split, prefix in SPLIT_PREFIXES.items()}


class RecordId(NamedTuple):
    key: str
    """A digest of all that the training read."""
    code: str
    """The version of the code that trained it."""

    @classmethod
    def parse(cls, text: str) -> Self:
        key, _, code = text.partition("-")
        return cls(key, code)

    def __str__(self) -> str:
        return f"{self.key}-{self.code}"


class Column(NamedTuple):
    """A metric on a split. As text, it heads a column of runs.csv: `val_event_f1`."""

    split: str
    metric: str

    @classmethod
    def parse(cls, text: str) -> Self:
        prefix, _, metric = text.partition("_")
        return cls(_SPLITS[prefix], metric)

    @property
    def on_validation(self) -> "Column":
        return Column("validation", self.metric)

    def __str__(self) -> str:
        return f"{SPLIT_PREFIXES[self.split]}_{self.metric}"
