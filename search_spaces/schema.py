"""The keys of a study file."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic_core import PydanticCustomError

from sedcore.errors import nearest

Preset = Literal["quick", "paper"]
Test = Literal["paired", "welch", "student"]
Values = dict[str, Any]
"""Config fields and their values. Nested fields may be written as `features.mel_bands`."""

MAX_SEEDS = 10_000
MAX_RUNS = 100_000
PUBLISHED_GAMMAS = (0.99, 0.99, 0.996, 0.996, 0.996, 1.0)


def _no_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("must be a number")
    return value


def _empty_if_none(value: object) -> object:
    return {} if value is None else value


def _one_means_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


Count = Annotated[int, BeforeValidator(_no_boolean), Field(ge=1, le=MAX_SEEDS)]
OptionalValues = Annotated[Values, BeforeValidator(_empty_if_none)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, content: Any) -> Any:
        for key in content if isinstance(content, dict) else ():
            if key not in cls.model_fields:
                context = {"key": str(key), "hint": nearest(str(key), cls.model_fields)}
                raise PydanticCustomError("unknown_key", "unknown key '{key}'. {hint}", context)
        return content


class Dimension(Section):
    """How one field is sampled: from `choices`, or from `low` to `high`."""

    choices: list[Any] | None = Field(default=None, min_length=1)
    low: int | float | None = None
    high: int | float | None = None
    log: bool = False
    one_minus: bool = False
    """The range is that of 1 minus the field, for values close to 1."""
    when: Values = {}
    """Sampled only when these earlier fields have these values."""

    @model_validator(mode="before")
    @classmethod
    def _list_means_choices(cls, content: Any) -> Any:
        return {"choices": content} if isinstance(content, list) else content

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.choices is not None:
            if (self.low, self.high, self.log, self.one_minus) != (None, None, False, False):
                raise ValueError("takes either choices or a range, not both")
        elif self.low is None or self.high is None or self.low >= self.high:
            raise ValueError("needs choices, or a low below a high")
        elif self.log and self.low <= 0:
            raise ValueError("needs a low above 0 for a log scale")
        return self

    @property
    def extremes(self) -> list[Any]:
        if self.low is None or self.high is None:
            return self.choices or []
        return [1 - bound if self.one_minus else bound for bound in (self.low, self.high)]


class Search(Section):
    space: dict[str, Dimension] = Field(min_length=1)
    trials: Count = 20
    startup_trials: Count = 8
    """Drawn at random before the sampler, TPE, takes over."""
    round_size: Count = 4
    """Trials asked for at once. Each round sees the scores of all earlier rounds."""
    seeds: Count = 1
    confirm: Count = 2
    """How many of the best trials run again on fresh seeds."""
    sampler_seed: int = 0
    rungs: list[Annotated[int, BeforeValidator(_no_boolean), Field(ge=1)]] = []
    """The epochs after which only the better third of a round goes on."""
    metric: str | None = None
    """What trials are ranked by. None: the study's metric on the day that the search began."""

    @property
    def finalists(self) -> int:
        return min(self.confirm, self.trials)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.rungs != sorted(set(self.rungs)):
            raise ValueError("needs rungs that rise")
        return self


class Ensemble(Section):
    """What distillation learns from: members that the study trains, or saved `models`."""

    method: str = "guided_learning"
    config: OptionalValues = {}
    members: list[OptionalValues] = Field(
        default=[{"gamma": gamma, "strong_as_weak": True} for gamma in PUBLISHED_GAMMAS],
        min_length=1,
    )
    models: list[str] = []

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.models and self.model_fields_set != {"models"}:
            raise ValueError("takes either saved models or members to train, not both")
        return self


class Resources(Section):
    """For each run. What is left out is chosen from the hardware."""

    cpus: Count | None = None
    gpus: float | None = Field(default=None, ge=0, le=1)
    memory_gb: float | None = Field(default=None, gt=0)
    checkpoint_seconds: float = Field(default=60, ge=0)


class StudySpec(Section):
    description: str = ""
    method: str = "guided_learning"
    command: str | list[str] | None = None
    template: str | None = None
    code: Annotated[list[str], BeforeValidator(_one_means_list)] = []
    config: OptionalValues = {}
    settings: dict[str, OptionalValues] = {}
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}
    search: Search | None = None
    ensemble: Ensemble = Ensemble()
    seeds: Count = 5
    sequential: Annotated[Count, Field(ge=2)] | None = None
    """Seeds are added in batches of this size, up to `seeds`, until comparisons are decided."""
    metric: str = "tuned_event_f1"
    direction: Literal["maximize", "minimize"] = "maximize"
    covers: Literal["seeds", "seeds and clips", "seeds and recordings"] | None = None
    """Anything but `seeds` also covers the test set, by whichever units it has."""
    margin: Annotated[float, BeforeValidator(_no_boolean), Field(gt=0)] | None = None
    labels: dict[str, str] = {}
    test: Test = "paired"
    alpha: float = Field(default=0.05, ge=0.0001, le=0.5)
    control: str | None = None
    comparisons: list[tuple[str, str]] = []
    also_on_validation: bool = False
    resources: Resources = Resources()
    presets: dict[Preset, OptionalValues] = {}

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.command is not None and "method" in self.model_fields_set:
            raise ValueError("takes either a method or a command, not both")
        if not (self.settings or self.grid or self.search):
            raise ValueError("needs settings, a grid or a search")
        return self
