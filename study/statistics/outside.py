"""Verdicts on results that were made elsewhere: what `compare` does."""

import itertools
import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from search_spaces.schema import Test
from sedcore.errors import InputError, nearest
from study.statistics.decision import Comparison, Pair, Protocol, look
from study.statistics.results_columns import Chosen, is_error_rate
from study.statistics.results_file import read_samples
from study.statistics.samples import Sample

MAX_PAIRS = 5_000

Source = (
    Mapping[str, Sequence[float] | Mapping[Hashable, float]] | str | Path | Sequence[str | Path]
)
"""Each setting's scores by seed, or files of results. In a list, the position is the seed."""


@dataclass(frozen=True)
class Compared:
    samples: dict[str, Sample]
    protocol: Protocol
    comparisons: list[Comparison]


def compare_results(
    source: Source,
    *,
    control: str | None = None,
    pairs: Sequence[Pair | str] = (),
    test: Test | None = None,
    alpha: float = 0.05,
    margin: float | None = None,
    lower_is_better: bool | None = None,
    setting: str | Sequence[str] | None = None,
    seed: str | None = None,
    score: str | None = None,
) -> Compared:
    """`setting`, `seed` and `score` name columns. A pair may be written as `A:B`.

    Unless `lower_is_better` is given, it holds for a column named as a loss or an error.
    """
    if test not in (None, *get_args(Test)):
        raise InputError(f"There is no test '{test}'. {nearest(str(test), get_args(Test))}")
    if not 0 < alpha <= 0.5:
        raise InputError(f"alpha must be above 0 and at most 0.5, got {alpha:g}.")
    if margin is not None and not 0 < margin < math.inf:
        raise InputError(f"The margin must be above 0, in the scores' own unit; got {margin:g}.")
    settings = [setting] if isinstance(setting, str) else setting or ()
    samples, metric = _read(source, Chosen(setting=settings, seed=seed, score=score))
    if len(samples) < 2:
        raise InputError(
            f"It takes at least two settings to compare, and there is {' '.join(samples) or 'none'}"
            " alone. If another column names the setting, give it with --setting."
        )
    if test == "paired" and any(sample.n and not sample.scores for sample in samples.values()):
        raise InputError("A paired test needs a score for each seed. Use welch or student.")
    lower = is_error_rate(metric) if lower_is_better is None else lower_is_better
    protocol = Protocol(
        metric=metric, test=test, alpha=alpha, margin=margin, higher_is_better=not lower
    )
    named = [_parsed(pair, samples) if isinstance(pair, str) else pair for pair in pairs]
    return Compared(samples, protocol, look(samples, _family([*samples], control, named), protocol))


def _read(source: Source, chosen: Chosen) -> tuple[dict[str, Sample], str]:
    if not isinstance(source, Mapping):
        paths = [source] if isinstance(source, str | Path) else source
        return read_samples([Path(path) for path in paths], chosen)
    by_seed: dict[str, Mapping[Any, float]] = {
        name: scores if isinstance(scores, Mapping) else dict(enumerate(scores))
        for name, scores in source.items()
    }
    return {name: Sample.of(scores) for name, scores in by_seed.items()}, "score"


def _parsed(text: str, names: Mapping[str, Sample]) -> Pair:
    """`A:B`, where the names may hold colons too."""
    splits = [(text[:at], text[at + 1 :]) for at, sign in enumerate(text) if sign == ":"]
    if not splits:
        raise InputError(f"--pair {text}: write it as A:B.")
    return next((pair for pair in splits if set(pair) <= set(names)), splits[0])


def _family(names: Sequence[str], control: str | None, pairs: Sequence[Pair]) -> list[Pair]:
    """The given pairs, and each setting against the control. With neither, every pair."""
    for name in [*itertools.chain(*pairs), *([] if control is None else [control])]:
        if name not in names:
            raise InputError(f"There is no setting '{name}'. {nearest(name, names)}")
    if control is not None:
        pairs = [*pairs, *((name, control) for name in names if name != control)]
    if not pairs and len(names) * (len(names) - 1) > 2 * MAX_PAIRS:
        raise InputError(f"{len(names)} settings make over {MAX_PAIRS:,} pairs. Name a control.")
    return list(dict.fromkeys((a, b) for a, b in pairs or itertools.combinations(names, 2)))
