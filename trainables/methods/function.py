"""A user's function as a method. Each run calls it in a process of its own, like a command."""

import inspect
import pickle
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, get_origin

from sedcore.errors import InputError
from sedcore.files import write_whole
from sedcore.source_code import Files
from trainables.jobs import Training
from trainables.methods.method import Fields, Reads
from trainables.methods.program import Program

OF_THE_RUN = ("seed", "folder", "data")
FOR_ALL_FIELDS = ("fields", "config", "cfg", "params")
CALLER = Path(__file__).with_name("call.py")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Function(Program):
    parameters: dict[str, Any]
    """Those that are fields, each with its type or `Any`."""
    required: tuple[str, ...]
    of_the_run: tuple[str, ...]
    all_fields: str | None
    """The parameter that takes all fields as one mapping, if there is one."""
    takes_any: bool

    @classmethod
    def of(cls, name: str, function: Callable[..., Any], home: Path, files: Files) -> Self:
        signature = inspect.signature(function).parameters
        named = {
            n: p for n, p in signature.items() if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
        }
        takes_any = any(p.kind is p.VAR_KEYWORD for p in signature.values())
        if "seed" not in named and not takes_any:
            raise InputError(f"{name} must take a parameter named seed.")
        all_fields = next((n for n, p in named.items() if _takes_all_fields(p)), None)
        fields = {n: p for n, p in named.items() if n not in (*OF_THE_RUN, all_fields)}
        return cls(
            name=name,
            files=files,
            home=home,
            parameters={n: _type_of(parameter) for n, parameter in fields.items()},
            required=tuple(n for n, p in fields.items() if p.default is p.empty),
            of_the_run=tuple(n for n in OF_THE_RUN if n in named or n == "seed"),
            all_fields=all_fields,
            takes_any=takes_any or all_fields is not None,
        )

    @property
    def field_types(self) -> Mapping[str, Any]:
        return self.parameters

    def takes(self, field: str) -> bool:
        return field in self.parameters or (self.takes_any and field not in OF_THE_RUN)

    def check_fields(self, fields: Fields, shared: Iterable[str]) -> None:
        if lacking := [name for name in self.required if name not in fields]:
            raise InputError(f"{self.name} needs a value for {lacking[0]}. Give one under config.")

    def reads(self, config: Any) -> Reads:
        return Reads(data="data" in self.of_the_run)

    def words(self, job: Training, folder: Path) -> list[str]:
        of_run = {"seed": job.seed, "folder": folder, "data": job.data}
        arguments: Fields = {name: of_run[name] for name in self.of_the_run}
        if self.all_fields:
            arguments[self.all_fields] = job.config
            arguments |= {name: job.config[name] for name in self.parameters.keys() & job.config}
        else:
            arguments |= job.config
        call = folder.with_name("call.pickle")
        write_whole(call, pickle.dumps((self.name, arguments, folder, sys.path)))
        return [sys.executable, "-P", str(CALLER), str(call)]


def _takes_all_fields(parameter: inspect.Parameter) -> bool:
    kind = get_origin(parameter.annotation) or parameter.annotation
    is_mapping = kind in (dict, Mapping) or parameter.name in FOR_ALL_FIELDS
    return is_mapping and parameter.default is parameter.empty


def _type_of(parameter: inspect.Parameter) -> Any:
    for kind in (int, float, str):
        if parameter.annotation in (kind, kind.__name__):
            return kind
    return type(parameter.default) if type(parameter.default) in (int, float, str) else Any
