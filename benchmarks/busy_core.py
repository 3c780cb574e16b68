"""The processor time of `predict` while another program keeps a core busy."""

import os
import resource
import statistics
import subprocess
import sys
from dataclasses import asdict

import torch

from benchmarks.audio import _write_noise
from benchmarks.measuring import Figures, workspace
from sedcore.data.features import FeatureSettings
from sedcore.detector import Detector
from sedcore.model_file import serialise
from sedcore.models.cnn import PS, Cnn
from sedcore.scoring.decoding import Decoder
from sedcore.training.config import QUICK_FEATURES
from sedcore.training.tagging import QUICK_STUDENT

REPEATS = 3


def _quick_detector() -> Detector:
    """A small network waits for its threads most often."""
    torch.manual_seed(0)
    features = FeatureSettings(**QUICK_FEATURES)
    shape = asdict(PS) | QUICK_STUDENT
    network = Cnn(shape=shape, bands=features.mel_bands, clips_alone=[1] * 10)
    return Detector(network, features, 63, Decoder.published("abcdefghij", [5] * 10), "float32")


def _cpu_seconds(command: list[str], **variables: str) -> float:
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    inherited = {name: value for name, value in os.environ.items() if not name.startswith("OMP_")}
    times = []
    for _ in range(REPEATS):
        before = used()
        subprocess.run(command, env=inherited | variables, capture_output=True, check=True)
        times.append(used() - before)
    return statistics.median(times)


def predict_beside_busy_core() -> Figures:
    with workspace() as folder:
        model, hour = folder / "model.safetensors", _write_noise(folder / "hour.wav", 360)
        model.write_bytes(serialise(_quick_detector()))
        command = [sys.executable, "-m", "study.predict", str(model), str(hour)]
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
            try:
                ours, alone = _cpu_seconds(command), _cpu_seconds(command, OMP_NUM_THREADS="1")
            finally:
                busy.kill()
    return {"cpu_seconds": ours, "one_thread_cpu_seconds": alone, "ratio": ours / alone}
