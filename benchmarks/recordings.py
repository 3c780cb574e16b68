"""A study on a folder of long recordings, and the same on ten times as many."""

import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import soundfile

from benchmarks.measuring import Figures, workspace
from sedcore.data.label_formats import label_file, write_label_file
from sedcore.data.labels import Event
from sedcore.mixing.bank import Pool, Recording
from sedcore.mixing.soundscape import mix_soundscape
from sedcore.mixing.synthesis import SAMPLE_RATE, SOUNDS
from sedcore.seeds import stream

SCENE_SECONDS = 10
SCENES_IN_TEN_MINUTES = 60
RECORDINGS = 6
STUDY = """\
method: weak_only
settings: {base: {}, slow: {learning_rate: 0.0003}}
config: {epochs: 3}
seeds: 2
"""


def write_recording(folder: Path, name: str, pool: Pool) -> None:
    """Ten minutes of soundscapes, with their Raven table."""
    rng, events = stream("recording", name), []
    with soundfile.SoundFile(folder / f"{name}.wav", "w", SAMPLE_RATE, 1) as file:
        for start in range(0, SCENES_IN_TEN_MINUTES * SCENE_SECONDS, SCENE_SECONDS):
            label = str(rng.choice(sorted(pool.events)))
            size = SCENE_SECONDS * SAMPLE_RATE
            scene = mix_soundscape(pool, label, size, SAMPLE_RATE, (6.0, 30.0), rng)
            file.write(scene.samples)
            events += [Event(e.onset + start, e.offset + start, e.label) for e in scene.events]
    write_label_file(label_file(folder, name, "raven"), "raven", events, SAMPLE_RATE / 2)


def _synthetic_pool() -> Pool:
    def sound(label: str, number: int) -> Recording:
        return Recording(label, SOUNDS[label](stream(label, number)).astype(np.float32))

    return Pool({label: [[sound(label, n)] for n in range(20)] for label in SOUNDS}, [])


def _measured(arguments: Sequence[object]) -> Figures:
    """Memory is that of all the command's processes, less what they map from files or share."""
    command = [sys.executable, "-m", "study", *map(str, arguments)]
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [each.memory_info() for each in [process, *process.children(recursive=True)]]
            peak = max(peak, sum(memory.rss - memory.shared for memory in family))
        time.sleep(0.1)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return {"seconds": time.perf_counter() - start, "peak_gb": peak / 1e9}


def _figures(count: int) -> Figures:
    with workspace() as folder:
        (corpus := folder / "recordings").mkdir()
        pool = _synthetic_pool()
        for number in range(count):
            write_recording(corpus, f"site{number:02d}", pool)
        (study := folder / "study.yaml").write_text(STUDY)
        commands: dict[str, list[object]] = {
            "prepare": ["prepare", corpus],
            "run": ["run", study, "--data", corpus, "--out", folder / "results"],
        }
        return {
            f"{name}_{unit}": value
            for name, command in commands.items()
            for unit, value in _measured([*command, "--preset", "quick"]).items()
        }


def recordings() -> Figures:
    hour, ten_hours = _figures(RECORDINGS), _figures(10 * RECORDINGS)
    return hour | {f"{name}_growth": ten_hours[name] / hour[name] for name in hour}
