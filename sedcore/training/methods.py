"""The methods by name. A new one is a module beside this file and a line in METHODS."""

from importlib import import_module
from inspect import isabstract
from typing import Any

from sedcore.errors import InputError, nearest
from sedcore.training.trainer import Trainer

METHODS = {
    "guided_learning": "sedcore.training.guided:GuidedLearning",
    "weak_only": "sedcore.training.weak_only:WeakOnly",
    "mean_teacher": "sedcore.training.mean_teacher:MeanTeacher",
    "crnn": "sedcore.training.crnn:CrnnTrainer",
    "distillation": "sedcore.training.distillation:Distillation",
}


def trainer_class(method: str) -> type[Trainer[Any]]:
    """`method` is one of METHODS, or the import path of a user's class: `module:Class`."""
    path = METHODS.get(method, method)
    module_name, _, name = path.rpartition(":" if ":" in path else ".")
    if not module_name:
        raise InputError(
            f"unknown method '{method}'. {nearest(method, METHODS)} "
            "A trainer of your own is named as module:Class."
        )
    try:
        found = getattr(import_module(module_name), name)
    except Exception as error:  # importing runs the user's code, which may raise anything
        raise InputError(f"cannot import {path}: {type(error).__name__}: {error}.") from error
    if not (isinstance(found, type) and issubclass(found, Trainer)):
        raise InputError(f"{path} must be a subclass of sedcore.training.trainer.Trainer.")
    if isabstract(found):
        raise InputError(f"{path} must define {', '.join(sorted(found.__abstractmethods__))}.")
    return found
