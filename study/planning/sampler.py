"""Optuna by ask and tell, in rounds, so that a search never depends on which run ends first."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from search_spaces.schema import Dimension, Search, Values
from search_spaces.study import Study
from sedcore.errors import InputError
from sedcore.seeds import stream_seed

if TYPE_CHECKING:
    import optuna

SIGNIFICANT_DIGITS = 4
DRAWS_FOR_A_NEW_POINT = 300


def rounds(search: Search) -> Iterator[range]:
    """The random start-up trials need no scores, so they form one round."""
    start, size = 0, search.startup_trials
    while start < search.trials:
        yield range(start, min(start + size, search.trials))
        start, size = start + size, search.round_size


def suggest(
    study: Study,
    search: Search,
    earlier: Sequence[Values],
    ranks: Sequence[float],
    end: int,
) -> list[Values]:
    """The trials that follow `earlier`, up to number `end`; fewer if the space is used up.

    `ranks` are those of the finished rounds' trials, the best highest. TPE reads only the order,
    and a rank exists also for a trial that diverged, failed or stopped: told NaN, TPE would
    forget such a trial, and keep returning to its neighbourhood.
    """
    import optuna
    from optuna.samplers import RandomSampler, TPESampler

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    history = optuna.create_study(direction="maximize")
    for number, values in enumerate(earlier):
        history.enqueue_trial({f: _to_sampled(study, f, value) for f, value in values.items()})
        _sample(study, trial := history.ask())
        if number < len(ranks):
            history.tell(trial, ranks[number])

    suggestions = list(earlier)
    for number in range(len(earlier), end):
        for draw in range(DRAWS_FOR_A_NEW_POINT):
            seed = stream_seed(search.sampler_seed, number, draw) % 2**32
            if number < search.startup_trials or draw >= 10:
                history.sampler = RandomSampler(seed)
            else:
                history.sampler = TPESampler(seed=seed, n_startup_trials=1, constant_liar=True)
            values = _sample(study, trial := history.ask())
            if values not in suggestions and is_valid(study, values):
                suggestions.append(values)
                break
            history.tell(trial, state=optuna.trial.TrialState.FAIL)
        else:
            break
    return suggestions[len(earlier) :]


def is_valid(study: Study, values: Values) -> bool:
    """Each range was checked alone, but a rule may tie two fields together."""
    try:
        study.trial("", values)
    except InputError:
        return False
    return True


def _sample(study: Study, trial: "optuna.Trial") -> Values:
    values: Values = {}
    for field, dimension in study.space.items():
        if not study.is_sampled(field, values):
            continue
        if dimension.choices:
            positions = list(range(len(dimension.choices)))
            values[field] = dimension.choices[trial.suggest_categorical(field, positions)]
            continue
        low, high = _bounds(dimension)
        if study.is_integer(field):
            values[field] = trial.suggest_int(field, int(low), int(high), log=dimension.log)
        else:
            drawn = trial.suggest_float(field, low, high, log=dimension.log)
            drawn = min(max(float(f"{drawn:.{SIGNIFICANT_DIGITS}g}"), low), high)
            values[field] = round(1 - drawn, 15) if dimension.one_minus else drawn
    return values


def _to_sampled(study: Study, field: str, value: float) -> float:
    dimension = study.space[field]
    if dimension.choices:
        return dimension.choices.index(value)
    low, high = _bounds(dimension)
    return min(max(1 - value if dimension.one_minus else value, low), high)


def _bounds(dimension: Dimension) -> tuple[float, float]:
    assert dimension.low is not None and dimension.high is not None  # noqa: PT018
    return float(dimension.low), float(dimension.high)
