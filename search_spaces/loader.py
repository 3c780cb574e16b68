"""A study with every name and value checked: what the planner works from."""

import itertools
import math
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from search_spaces.configs import Given, Layer, build_config, field_types, layer, unknown_field
from search_spaces.schema import MAX_RUNS, Dimension, Preset, StudySpec, Values
from search_spaces.source import StudySource, read_source
from sedcore.errors import InputError, nearest
from sedcore.scoring.metrics import ALWAYS_RECORDED
from sedcore.scoring.psds import SCENARIOS, require_psds
from sedcore.training.config import TrainingConfig
from sedcore.training.methods import trainer_class
from sedcore.training.trainer import Trainer

FINALISTS = "best"
"""In a comparison, stands for each of a search's finalists; `best_1` is the first alone."""


@dataclass(frozen=True)
class Setting:
    name: str
    method: str
    config: TrainingConfig
    values: Values
    """What sets it apart from the others."""

    @property
    def trainer(self) -> type[Trainer[Any]]:
        return trainer_class(self.method)


def load_study(
    study: str | Path, preset: Preset, changes: Mapping[str, Given] | None = None
) -> "Study":
    source = read_source(study, preset, changes or {})
    for folder in (Path.cwd(), source.file.path.resolve().parent):  # where users keep trainers
        if str(folder) not in sys.path and folder != Path(__file__).parent:
            sys.path.append(str(folder))
    loaded = Study(source, source.spec())
    loaded.check()
    for other in loaded.spec.presets.keys() - {preset}:
        unchanged = StudySource(source.file, other, {}, {})
        Study(unchanged, unchanged.spec()).check()  # so that its typos show today
    return loaded


@dataclass(frozen=True)
class Study:
    source: StudySource
    spec: StudySpec

    @property
    def name(self) -> str:
        return self.source.file.path.stem

    @cached_property
    def named(self) -> list[Setting]:
        """The settings of the file, and those of its grid."""
        spec, place = self.spec, self.source.place
        if math.prod(map(len, spec.grid.values())) * spec.seeds > MAX_RUNS:
            raise InputError(f"{place('grid')}: the grid makes more than {MAX_RUNS:,} runs.")
        settings = [
            self._setting(name, layer(values, partial(place, "settings", name)))
            for name, values in spec.settings.items()
        ]
        for point in itertools.product(*spec.grid.values()) if spec.grid else ():
            values = dict(zip(spec.grid, point, strict=True))
            name = " ".join(f"{field}={value}" for field, value in values.items())
            settings.append(self._setting(name, layer(values, partial(place, "grid"))))
        return settings

    @cached_property
    def space(self) -> dict[str, Dimension]:
        """What the search samples: a field that the command line sets is taken out."""
        dimensions = self.spec.search.space if self.spec.search else {}
        return {k: v for k, v in dimensions.items() if k not in self.source.config_changes}

    def trial(self, name: str, values: Values) -> Setting:
        return self._setting(name, layer(values, partial(self.source.place, "search", "space")))

    def is_sampled(self, field: str, earlier: Values) -> bool:
        known = {name: given.value for name, given in self.source.config_changes.items()} | earlier
        return all(known.get(name) == value for name, value in self.space[field].when.items())

    def is_integer(self, field: str) -> bool:
        return field_types(self.trial("", {}).trainer.config_type)[field] in (int, int | None)

    @cached_property
    def contenders(self) -> list[Setting]:
        """The named settings and, for a search, its settings at each end of each dimension."""
        ends = [
            self.trial("trial", {field: value})
            for field, dimension in self.space.items()
            for value in dimension.extremes
        ]
        return self.named + ends

    @property
    def needs_teacher(self) -> bool:
        return any(setting.trainer.needs_teacher for setting in self.contenders)

    @cached_property
    def members(self) -> list[Setting]:
        """The teacher's members that this study trains. They ignore the study's own config."""
        ensemble, place = self.spec.ensemble, partial(self.source.place, "ensemble")
        if not self.needs_teacher or ensemble.models:
            return []
        shared = layer(ensemble.config, partial(place, "config"))
        members = []
        for index, member in enumerate(ensemble.members):
            own = layer(member, partial(place, "members", index))
            method = own.pop("method", Given(ensemble.method, place("method")))
            # A member outranks the shared fields, unless it is one of the default members.
            values = shared | own if "members" in ensemble.model_fields_set else own | shared
            members.append(self._built(f"teacher_{index + 1}", method, values, own))
            if members[-1].trainer.needs_teacher:
                raise InputError(f"{method.place}: a teacher's member cannot need a teacher.")
        return members

    @property
    def methods(self) -> list[str]:
        return sorted({setting.method for setting in self.contenders + self.members})

    @property
    def saved_members(self) -> list[Path]:
        changed = ("ensemble", "models") in self.source.changes
        folder = Path() if changed else self.source.file.path.parent
        return [folder / Path(model).expanduser() for model in self.spec.ensemble.models]

    def pairs(self, finalists: list[str]) -> list[tuple[str, str]]:
        """The family of comparisons. If the file plans none, every pair of settings."""
        spec, names = self.spec, finalists + [setting.name for setting in self.named]
        aliases = {name: [name] for name in names[len(finalists) :]}
        if spec.search:
            aliases[FINALISTS] = finalists
            for rank in range(spec.search.confirm):
                aliases[f"{FINALISTS}_{rank + 1}"] = finalists[rank : rank + 1]

        def expand(name: str, *keys: str | int) -> list[str]:
            if name not in aliases:
                place = self.source.place(*keys)
                raise InputError(f"{place}: there is no setting '{name}'. {nearest(name, aliases)}")
            return aliases[name]

        pairs = [
            pair
            for index, sides in enumerate(spec.comparisons)
            for pair in itertools.product(*(expand(side, "comparisons", index) for side in sides))
        ]
        if spec.control is not None:
            pairs += itertools.product(names, expand(spec.control, "control"))
        elif not spec.comparisons:
            pairs += itertools.combinations(names, 2)
        distinct: dict[frozenset[str], tuple[str, str]] = {}
        for a, b in pairs:
            if a != b:
                distinct.setdefault(frozenset((a, b)), (a, b))
        return list(distinct.values())

    def check(self) -> None:
        self._check_names()
        self._check_shared_fields()
        self._check_conditions()
        self.pairs(finalists=[])
        for setting in self.contenders + self.members:
            if {setting.config.select_by, *setting.config.extra_metrics} & SCENARIOS.keys():
                require_psds()

    def _check_names(self) -> None:
        spec, place = self.spec, self.source.place
        names = [setting.name for setting in self.named]
        for name in names:
            reserved = re.fullmatch(rf"{FINALISTS}(_\d+)?|trial_\d+", name) and spec.search
            if reserved or names.count(name) > 1:
                raise InputError(f"{place('settings', name)}: the name '{name}' is taken.")
            if not name.strip() or not name.isprintable() or len(name) > 200:
                raise InputError(
                    f"{place('settings', name)}: a name takes 1 to 200 printable characters."
                )
        for index, (a, b) in enumerate(spec.comparisons):
            if a == b != FINALISTS:
                raise InputError(f"{place('comparisons', index)}: '{a}' is on both sides.")
        searched = spec.search.trials * spec.search.seeds if spec.search else 0
        if len(names) * spec.seeds + searched > MAX_RUNS:
            raise InputError(f"{place()}: the study has more than {MAX_RUNS:,} runs.")

    def _check_shared_fields(self) -> None:
        """A shared value goes to every method that has the field; some method must."""
        settings = self.contenders or [self.trial("", {})]
        known = {field for s in settings for field in field_types(s.trainer.config_type)}
        for name, given in self._shared.items():
            if name not in known:
                raise unknown_field(name, given, known | set(StudySpec.model_fields))
        for name, given in self.source.config_changes.items():
            users = [s for s in settings if name in field_types(s.trainer.config_type)]
            if all(name in setting.values for setting in users):
                raise InputError(f"{given.place} changes nothing: every setting sets {name}.")

    def _check_conditions(self) -> None:
        search, place = self.spec.search, partial(self.source.place, "search", "space")
        if search and not self.space:
            raise InputError(f"{place()}: --set fixes every field, so there is nothing to search.")
        earlier: dict[str, list[Any]] = {}
        for field, dimension in search.space.items() if search else ():
            for name, value in dimension.when.items():
                if value not in earlier.get(name, []):
                    raise InputError(
                        f"{place(field, 'when')}: '{name}: {value}' is not a choice of a field "
                        "listed above this one."
                    )
            earlier[field] = dimension.choices or []

    @cached_property
    def _shared(self) -> Layer:
        fixed = layer(self.spec.config, partial(self.source.place, "config"))
        return fixed | self.source.config_changes

    def _setting(self, name: str, own: Layer) -> Setting:
        default = Given(self.spec.method, self.source.place("method"))
        method = own.get("method", default)
        fields = field_types(self._trainer(method).config_type)
        shared = {field: given for field, given in self._shared.items() if field in fields}
        values = shared | {field: given for field, given in own.items() if field != "method"}
        return self._built(name, method, values, own)

    def _built(self, name: str, method: Given, values: Layer, own: Layer) -> Setting:
        trainer = self._trainer(method)
        preset = trainer.quick if self.source.preset == "quick" else {}
        config = build_config(trainer.config_type, layer(preset, lambda *_: "quick") | values)
        if self.spec.metric not in (*ALWAYS_RECORDED, *config.extra_metrics):
            config = replace(config, extra_metrics=(*config.extra_metrics, self.spec.metric))
        shown = {field: values.get(field, given).value for field, given in own.items()}
        return Setting(name, method.value, config, shown)

    @staticmethod
    def _trainer(method: Given) -> type[Trainer[Any]]:
        try:
            return trainer_class(str(method.value))
        except InputError as error:
            raise InputError(f"{method.place}: {error}") from None
