"""Small corpora and trainers on them."""

from functools import cache

import numpy as np
import soundfile
import torch

from sedcore.data.features import FeatureSettings
from sedcore.data.label_formats import label_file, write_label_file
from sedcore.data.listing import list_corpus
from sedcore.data.loading import load_corpus
from sedcore.mixing.bank import Pool, Recording
from sedcore.mixing.mixer import mix_corpus
from sedcore.mixing.settings import MixSettings
from sedcore.mixing.soundscape import mix_soundscape
from sedcore.mixing.synthesis import SAMPLE_RATE, SOUNDS
from sedcore.training.config import QUICK_FEATURES
from sedcore.training.methods import trainer_class
from tests.support.random_corpus import config_of, random_ensemble

CPU = torch.device("cpu")
SIZES = {"weak": 24, "unlabeled": 30, "strong": 9, "validation": 12, "test": 12, "seconds": 2.0}


@cache
def recordings(label):
    return [
        Recording(f"{label}{n}", SOUNDS[label](np.random.default_rng(n)).astype(np.float32))
        for n in range(6)
    ]


def tiny_corpus(folder, classes=("chirp", "siren", "spray"), **changes):
    events = {label: recordings(label) for label in classes}
    mix_corpus(events, [], folder, MixSettings(**SIZES | changes))
    return folder


def easy_corpus(folder):
    """A few seconds of training learn it, whatever the processor's rounding."""
    return tiny_corpus(folder, ("chirp", "motor"), weak=60, test=30, snr_db=(20, 30))


def raven_recordings(folder, count=5, seconds=12):
    """Recordings with a Raven table each, and nothing else."""
    pool = Pool({label: [[one] for one in recordings(label)] for label in ("chirp", "siren")}, [])
    folder.mkdir(parents=True)
    for number in range(count):
        rng = np.random.default_rng(number)
        scene = mix_soundscape(pool, "chirp", seconds * SAMPLE_RATE, SAMPLE_RATE, (20, 30), rng)
        soundfile.write(folder / f"site{number}.wav", scene.samples, SAMPLE_RATE)
        table = label_file(folder, f"site{number}", "raven")
        write_label_file(table, "raven", scene.events, SAMPLE_RATE / 2)
    return folder


def move_an_onset(table):
    header, first, *rest = table.read_text().splitlines()
    name, onset, *others = first.split("\t")
    moved = "\t".join([name, f"{float(onset) + 0.05:.3f}", *others])
    table.write_text("\n".join([header, moved, *rest]))


def load(folder):
    return load_corpus(list_corpus(folder), FeatureSettings(**QUICK_FEATURES))


def write_noise(path, seconds=1.0, rate=16_000, channels=1, seed=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    noise = np.random.default_rng(seed).normal(0, 0.05, (round(seconds * rate), channels))
    soundfile.write(path, noise, rate)
    return path


def quick_trainer(method, corpus, seed=0, device=CPU, **values):
    trainer = trainer_class(method)
    short = {"epochs": 2, "steps_per_epoch": 2, "batch_size": 8, "precision": "float32"}
    short |= {"head_start": {"steps": 3}} if "head_start" in trainer.quick else {}
    config = config_of(trainer, trainer.quick | short | values)
    return trainer(config, corpus, seed, device, random_ensemble(corpus))


def trained(trainer):
    while not trainer.finished:
        trainer.advance()
    return trainer
