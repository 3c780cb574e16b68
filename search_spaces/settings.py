"""A setting: a method, and a config built from the layers of a study file."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from search_spaces.configs import Given, Layer, build_config, build_fields, layer, unknown_field
from search_spaces.schema import StudySpec, Values
from search_spaces.source import StudySource
from sedcore.errors import InputError
from sedcore.source_code import Files
from sedcore.yaml_files import read_yaml
from trainables.methods.finding import command_method, find_method
from trainables.methods.method import Method, Reads
from trainables.methods.program import Program
from trainables.methods.program_code import listed_code, with_files_named

if TYPE_CHECKING:
    from trainables.methods.trainer import TrainerMethod

T = TypeVar("T")
METHOD_KEYS = ("method", "command")


@dataclass(frozen=True)
class Setting:
    name: str
    method: Method
    config: Any
    """A trainer's typed config, or a program's fields."""
    values: Values
    """What sets it apart from the others."""

    @property
    def is_program(self) -> bool:
        return isinstance(self.method, Program)

    @cached_property
    def reads(self) -> Reads:
        return self.method.reads(self.config)

    def in_precision(self, precision: str) -> "Setting":
        """With `auto` replaced, so that one table never mixes precisions."""
        if self.is_program or self.config.precision != "auto":
            return self
        return replace(self, config=replace(self.config, precision=precision))


@dataclass(frozen=True)
class SettingBuilder:
    """Reads each method's code once, so that a study runs one version of it."""

    source: StudySource
    spec: StudySpec
    _methods: dict[str, Method] = field(default_factory=dict)

    @cached_property
    def shared(self) -> Layer:
        fixed = layer(self.spec.config, partial(self.source.place, "config"))
        return fixed | self.source.config_changes

    def setting(self, name: str, own: Layer) -> Setting:
        """A shared value goes to every method that has the field."""
        method = self.method(own)
        shared = {field: given for field, given in self.shared.items() if method.takes(field)}
        return self.built(name, method, shared | own, own)

    def built(self, name: str, method: Method, values: Layer, own: Layer) -> Setting:
        values = {field: given for field, given in values.items() if field not in METHOD_KEYS}
        if isinstance(method, Program):
            config: Any = self._program_config(name, method, values, own)
            method = self._with_files_named(method, config)
        else:
            trainer = cast("TrainerMethod", method).trainer
            preset = layer(
                trainer.quick if self.source.preset == "quick" else {}, lambda *_: "quick"
            )
            config = build_config(trainer.config_type, preset | values)
        shown = {field: values.get(field, given).value for field, given in own.items()}
        return Setting(name, method, config, shown)

    def method(self, own: Layer) -> Method:
        """The setting's own method or command, else the study's."""
        key = next((key for key in METHOD_KEYS if key in own), None)
        key = key or ("method" if self.spec.command is None else "command")
        given = own.get(key, Given(getattr(self.spec, key), self.source.place(key)))
        if (name := f"{key} {given.value}") not in self._methods:
            home, code = self._study_file.parent, self._code
            if key == "method":
                find: Callable[[], Method] = partial(find_method, str(given.value), home, code)
            else:
                line = given.value if isinstance(given.value, list) else str(given.value)
                template = self._template if "{config}" in str(line) else None
                find = partial(command_method, line, home, template, code)
            self._methods[name] = _at(given.place, find)
        return self._methods[name]

    def _with_files_named(self, program: Program, config: Values) -> Method:
        texts = sorted({value for value in config.values() if isinstance(value, str)})
        if (name := f"{program.name} {texts}") not in self._methods:
            self._methods[name] = with_files_named(program, texts)
        return self._methods[name]

    def _program_config(self, name: str, method: Program, values: Layer, own: Layer) -> Values:
        config = build_fields(method.field_types, values)
        key = next((key for key in METHOD_KEYS if key in own), None)
        where = (
            own[key].place
            if key
            else self.source.place("command" if self.spec.command else "method")
        )
        _at(f"{where} (setting {name})", partial(method.check_fields, config, self.shared))
        for field_name, given in values.items():
            if not method.takes(field_name):
                error = unknown_field(field_name, given, method.field_types)
                raise InputError(f"{error} The program would never see it.")
        return config

    @cached_property
    def _study_file(self) -> Path:
        return self.source.file.path.absolute()

    @cached_property
    def _code(self) -> Files:
        return _at(
            self.source.place("code"), partial(listed_code, self.spec.code, self._study_file)
        )

    @cached_property
    def _template(self) -> dict[str, Any] | None:
        if self.spec.template is None:
            return None
        path = self._study_file.parent / Path(self.spec.template).expanduser()
        return _at(self.source.place("template"), partial(read_yaml, path)).content


def _at(place: str, act: Callable[[], T]) -> T:
    try:
        return act()
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
