"""Each bundled method's defaults and short loss curves, as its behaviour number stands for them.

`python -m tests.stored_curves.recording` adds new fields and cases to the files beside this one.
It replaces a stored value only once the method's `behaviour` has gone up.
"""

import json
from dataclasses import asdict
from pathlib import Path

import pytest
import torch

from search_spaces.configs import flatten
from sedcore.training.methods import METHODS, trainer_class
from tests.support.random_corpus import trainer_on_random_corpus

SHORT = {
    "features": {"sample_rate": 16_000, "window_ms": 128.0, "hop_ms": 80.0, "mel_bands": 12},
    "epochs": 4,
    "steps_per_epoch": 2,
    "batch_size": 8,
    "learning_rate": 0.005,
    "decay_every": 2,
    "precision": "float32",
}
BLOCKS = {"channels": [6, 8], "kernels": [3, 3], "band_pools": [3, 2]}
PS = SHORT | {"student": BLOCKS | {"time_pools": [1, 1]}}
BOTH = PS | {"teacher": BLOCKS | {"time_pools": [2, 3]}}
HEAD_START = {"head_start": {"steps": 4, "batch_size": 4}, "mixing": True}
VARIED = {"mixing": True, "mixing_shift": 1, "mixing_tilt": 0.7}
CRNN = SHORT | {
    "network": {"channels": [4, 8], "time_pools": [2, 1], "band_pools": [3, 4], "units": 6},
    "ramp_epochs": 1,
    "mixup_alpha": 1.0,
    "consistency_weight": 20.0,
}
LSTM = SHORT | {"units": 8, "generation_epochs": 2, "learning_rate": 0.03}
CASES = {
    "guided_learning": {
        "published": BOTH | {"gamma": 0.6, "start_epoch": 1},
        "fixed_share": BOTH | {"gamma": 1.0, "labelled_share": 0.5, "strong_as_weak": True},
        "same_shape": PS | {"teacher_architecture": "student", "disentangle": False},
        "head_start": BOTH | HEAD_START | {"gamma": 0.6, "start_epoch": 2},
        "mixing": BOTH | {"mixing": True},
        "varied": BOTH | HEAD_START | VARIED | {"student.interleave_bands": True},
        "encoder": PS | HEAD_START | {"encoder": "given"},
        "frozen": BOTH | {"head_start": {"steps": 4, "rate_after": 0}},
    },
    "weak_only": {
        "student": PS,
        "teacher": BOTH | {"model": "teacher", "same_budget": False, "steps_per_epoch": None},
        "head_start": BOTH | HEAD_START | {"model": "teacher"},
    },
    "mean_teacher": {"published": PS | {"ramp_epochs": 2, "consistency_weight": 20.0}},
    "crnn": {
        "published": CRNN,
        "mixing": CRNN | VARIED | {"encoder": "given"},
        "one_cycle": CRNN | {"one_cycle": True, "network.band_norm": True},
        "encoder": CRNN | {"encoder": "given"},
        "tamed_encoder": CRNN
        | {"encoder": "given", "network.embedding_dropout": 0.5, "network.embedding_scale": 0.15},
    },
    "distillation": {
        "published": LSTM,
        "hard": LSTM | {"order": "hard", "mask": "segment", "augmentation": "standard"},
        "vanilla": LSTM | {"order": "all", "mask": "none", "augmentation": "none"},
    },
}
TOLERANCE = 2e-4  # of each loss; other processors round differently


def defaults(trainer):
    values = json.loads(json.dumps(asdict(trainer.config_type())))
    return {".".join(keys): value for keys, value in flatten(values)}


def losses(trainer, values):
    run = trainer_on_random_corpus(trainer, values)
    while not run.finished:
        run.advance()
    return [point["loss"] for point in run.curve]


def measure(method, trainer):
    curves = {case: losses(trainer, values) for case, values in CASES[method].items()}
    return {"behaviour": trainer.behaviour, "defaults": defaults(trainer), "curves": curves}


def file_of(method):
    return Path(__file__).with_name(f"{method}.json")


def changes(stored, measured):
    """The names of the stored defaults and curves that no longer hold."""
    return [
        *(n for n, value in stored["defaults"].items() if measured["defaults"].get(n) != value),
        *(
            case
            for case, curve in stored["curves"].items()
            if measured["curves"].get(case) != pytest.approx(curve, rel=TOLERANCE)
        ),
    ]


def updated(stored, measured):
    if stored is None or measured["behaviour"] > stored["behaviour"]:
        return measured
    return stored | {part: measured[part] | stored[part] for part in ("defaults", "curves")}


if __name__ == "__main__":
    torch.set_num_threads(1)
    for name in METHODS:
        file = file_of(name)
        before = json.loads(file.read_text()) if file.exists() else None
        after = updated(before, measure(name, trainer_class(name)))
        file.write_text(json.dumps(after, indent=1) + "\n")
