"""A user's program that imports nothing of ours, and keeps a diary of its runs."""

import json
from collections import Counter

import yaml

from tests.support.auditing import records

AWKWARD = """two words, "quoted" and 'quoted', $(touch /tmp/expanded) *"""
SCRIPT = """\
import json, os, random, sys, time
seed, x, word, diary, seconds, folder = sys.argv[1:]
def note(event):
    entry = [event, float(x), int(seed), word, os.environ.get("SLURMD_NODENAME"), time.time()]
    print(json.dumps(entry), file=open(diary, "a"))
note("start")
time.sleep(float(seconds))
f1 = 1 - abs(float(x) - 0.7) + random.Random(seed + x).gauss(0, 0.01)
json.dump({"val_f1": f1, "test_f1": f1 - 0.05}, open(folder + "/scores.json", "w"))
note("end")
"""
RUNS = 4 + 2 * 4


def write_study(folder, diary, seconds):
    """Four trials, and then the best of them against a control on four seeds."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "train.py").write_text(SCRIPT)
    content = {
        "command": "python train.py {seed} {x} {word} {diary} {seconds} {folder}",
        "config": {"word": AWKWARD, "diary": str(diary), "seconds": seconds},
        "search": {"space": {"x": {"low": 0.4, "high": 1.0}}, "trials": 4, "confirm": 1},
        "settings": {"control": {"x": 0.1}},
        "seeds": 4,
        "metric": "f1",
    }
    (folder / "ten_lines.yaml").write_text(yaml.safe_dump(content))
    return folder / "ten_lines.yaml"


def entries(*diaries, event=None):
    lines = [line for file in diaries if file.exists() for line in file.read_text().splitlines()]
    names = ("event", "x", "seed", "word", "node", "time")
    found = [dict(zip(names, json.loads(line), strict=True)) for line in lines]
    return sorted((e for e in found if event in (None, e["event"])), key=lambda e: e["time"])


def starts(*diaries):
    return Counter((entry["x"], entry["seed"]) for entry in entries(*diaries, event="start"))


def finished(out):
    """The runs in the ledger, as `starts` names them."""
    return {(r.config["x"], r.seed) for r in records(out) if r.status == "finished"}
