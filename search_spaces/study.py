"""A study's settings, search space and comparisons: what the planner works from."""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from search_spaces.configs import Given, layer
from search_spaces.schema import MAX_RUNS, Dimension, StudySpec, Values
from search_spaces.settings import Setting, SettingBuilder
from search_spaces.source import StudySource
from sedcore.errors import InputError, nearest
from sedcore.source_code import Files
from trainables.methods.finding import shipped_files
from trainables.methods.method import Method
from trainables.methods.program import Program

FINALISTS = "best"
"""In a comparison, stands for each of a search's finalists; `best_1` is the first alone."""


@dataclass(frozen=True)
class Study:
    source: StudySource
    spec: StudySpec

    @property
    def name(self) -> str:
        return self.source.file.path.stem

    @cached_property
    def builder(self) -> SettingBuilder:
        return SettingBuilder(self.source, self.spec)

    @cached_property
    def named(self) -> list[Setting]:
        """The settings of the file, and those of its grid."""
        spec, place = self.spec, self.source.place
        if math.prod(map(len, spec.grid.values())) * spec.seeds > MAX_RUNS:
            raise InputError(f"{place('grid')}: the grid makes more than {MAX_RUNS:,} runs.")
        settings = [
            self.builder.setting(name, layer(values, partial(place, "settings", name)))
            for name, values in spec.settings.items()
        ]
        for point in itertools.product(*spec.grid.values()) if spec.grid else ():
            values = dict(zip(spec.grid, point, strict=True))
            name = " ".join(f"{field}={value}" for field, value in values.items())
            settings.append(self.builder.setting(name, layer(values, partial(place, "grid"))))
        return settings

    # The search

    @cached_property
    def space(self) -> dict[str, Dimension]:
        """What the search samples: a field that the command line sets is taken out."""
        dimensions = self.spec.search.space if self.spec.search else {}
        return {k: v for k, v in dimensions.items() if k not in self.source.config_changes}

    def trial(self, name: str, values: Values) -> Setting:
        place = partial(self.source.place, "search", "space")
        return self.builder.setting(name, layer(values, place))

    def is_sampled(self, field: str, earlier: Values) -> bool:
        known = {name: given.value for name, given in self.source.config_changes.items()} | earlier
        return all(known.get(name) == value for name, value in self.space[field].when.items())

    def is_integer(self, field: str) -> bool:
        """By the field's type. A program's may have none, and then the values written tell."""
        kind = self.builder.method({}).field_types.get(field)
        if kind in (int, int | None, float, float | None):
            return kind in (int, int | None)
        written = [*self.space[field].extremes, self.builder.shared.get(field, Given(0, "")).value]
        return all(isinstance(value, int) for value in written)

    @cached_property
    def corners(self) -> list[Setting]:
        """The search's settings at each end of each dimension."""
        others = {}
        if isinstance(self.builder.method({}), Program):  # which may have no defaults
            others = {f: d.extremes[0] for f, d in self.space.items() if not d.when}
        return [
            self.trial("trial", others | {field: value})
            for field, dimension in self.space.items()
            for value in dimension.extremes
        ]

    @cached_property
    def contenders(self) -> list[Setting]:
        return self.named + self.corners

    # The ensemble

    @property
    def needs_ensemble(self) -> bool:
        return any(setting.reads.ensemble for setting in self.contenders)

    @cached_property
    def members(self) -> list[Setting]:
        """The ensemble's members that this study trains. They ignore the study's own config."""
        ensemble, place = self.spec.ensemble, partial(self.source.place, "ensemble")
        if not self.needs_ensemble or ensemble.models:
            return []
        shared = layer(ensemble.config, partial(place, "config"))
        members = []
        for index, member in enumerate(ensemble.members):
            own = layer(member, partial(place, "members", index))
            named = own.pop("method", Given(ensemble.method, place("method")))
            method = self.builder.method({"method": named})
            if isinstance(method, Program):
                raise InputError(f"{named.place}: a member of the ensemble must be a Trainer.")
            # A member outranks the shared fields, unless it is one of the default members.
            values = shared | own if "members" in ensemble.model_fields_set else own | shared
            members.append(self.builder.built(f"teacher_{index + 1}", method, values, own))
            if members[-1].reads.ensemble:
                raise InputError(f"{named.place}: a member cannot itself learn from an ensemble.")
        return members

    @property
    def saved_members(self) -> list[Path]:
        changed = ("ensemble", "models") in self.source.changes
        folder = Path() if changed else self.source.file.path.parent
        models = self.spec.ensemble.models if self.needs_ensemble else []
        return [folder / Path(model).expanduser() for model in models]

    # The code

    @cached_property
    def methods(self) -> list[Method]:
        return list(dict.fromkeys(setting.method for setting in self.contenders + self.members))

    @cached_property
    def shipped_files(self) -> Files:
        """The user's modules that workers must be able to import."""
        return shipped_files(self.methods)

    # The comparisons

    def pairs(self, finalists: list[str]) -> list[tuple[str, str]]:
        """The family of comparisons. If the file plans none, every pair of settings."""
        spec, names = self.spec, finalists + [setting.name for setting in self.named]
        pairs = [
            pair
            for index, sides in enumerate(spec.comparisons)
            for pair in itertools.product(
                *(self.meant_by(side, finalists, "comparisons", index) for side in sides)
            )
        ]
        if spec.control is not None:
            pairs += itertools.product(names, self.meant_by(spec.control, finalists, "control"))
        elif not spec.comparisons:
            pairs += itertools.combinations(names, 2)
        distinct: dict[frozenset[str], tuple[str, str]] = {}
        for a, b in pairs:
            if a != b:
                distinct.setdefault(frozenset((a, b)), (a, b))
        return list(distinct.values())

    def labels(self, finalists: list[str]) -> dict[str, str]:
        return {
            name: label if len(names) == 1 else f"{label} {rank}"
            for alias, label in self.spec.labels.items()
            for names in [self.meant_by(alias, finalists, "labels", alias)]
            for rank, name in enumerate(names, start=1)
        }

    def meant_by(self, name: str, finalists: list[str], *keys: str | int) -> list[str]:
        """The settings that a name stands for. `keys` say where the file has it."""
        aliases = {setting.name: [setting.name] for setting in self.named}
        if search := self.spec.search:
            aliases[FINALISTS] = finalists
            for rank in range(search.confirm):
                aliases[f"{FINALISTS}_{rank + 1}"] = finalists[rank : rank + 1]
        if name not in aliases:
            place = self.source.place(*keys)
            raise InputError(f"{place}: there is no setting '{name}'. {nearest(name, aliases)}")
        return aliases[name]
