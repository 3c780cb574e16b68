"""A whole training program that knows nothing of sed-study: it learns to tell two tones apart."""

import argparse
import json
from pathlib import Path

import numpy as np

parser = argparse.ArgumentParser()
parser.add_argument("--seed", type=int)
parser.add_argument("--lr", type=float)
parser.add_argument("--out", type=Path)
options = parser.parse_args()

# The data are the same for every run. The seed sets only the first weights and the order.
data = np.random.default_rng(0)
labels = data.integers(2, size=1500)
spectra = data.normal(size=(1500, 40)) + 0.25 * np.sin(np.outer(1 + labels, np.arange(40)))
rng = np.random.default_rng(options.seed)
weights = rng.normal(0, 0.3, 40)
for clip in rng.permutation(500):
    error = (1 + np.tanh(spectra[clip] @ weights / 2)) / 2 - labels[clip]
    weights -= options.lr * error * spectra[clip]


def f1(clips: slice) -> float:
    found, true = spectra[clips] @ weights > 0, labels[clips] == 1
    return float(2 * np.sum(found & true) / (found.sum() + true.sum()))


scores = {"val_f1": f1(slice(500, 1000)), "test_f1": f1(slice(1000, 1500))}
(options.out / "scores.json").write_text(json.dumps(scores))
