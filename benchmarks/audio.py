"""Feature extraction, and prediction on a long recording."""

from dataclasses import asdict
from pathlib import Path

import numpy as np
import soundfile
import torch
from numpy.typing import NDArray

from benchmarks.measuring import Figures, apart, own_peak_gb, seconds, side_by_side, workspace
from benchmarks.plain import PlainCnn
from sedcore.data.cache import cached_features
from sedcore.data.features import MAGNITUDE_FLOOR, FeatureSettings
from sedcore.detector import Detector
from sedcore.hardware import best_device, keep_freed_memory, resolve_precision
from sedcore.models.cnn import PS, Cnn
from sedcore.progress import silently
from sedcore.scoring.decoding import Decoder

PAPER = FeatureSettings()


def _write_noise(path: Path, ten_seconds: int, seed: int = 0) -> Path:
    rng = np.random.default_rng(seed)
    with soundfile.SoundFile(path, "w", PAPER.sample_rate, 1) as file:
        for _ in range(ten_seconds):
            file.write(rng.integers(-3000, 3000, 10 * PAPER.sample_rate, np.int16))
    return path


def librosa_frames(path: Path, settings: FeatureSettings) -> NDArray[np.float32]:
    import librosa

    samples, rate = librosa.load(path, sr=settings.sample_rate)
    mel = librosa.feature.melspectrogram(
        y=samples,
        sr=rate,
        n_fft=settings.fft_size,
        win_length=settings.window,
        hop_length=settings.hop,
        n_mels=settings.mel_bands,
        power=1,
    )
    frames: NDArray[np.float32] = np.log(np.maximum(mel.T, MAGNITUDE_FLOOR))
    return frames


def _extraction(plain: bool, paths: list[Path]) -> float:
    def extract(files: list[Path]) -> None:
        if plain:
            for path in files:
                np.save(path.with_suffix(".npy"), librosa_frames(path, PAPER))
        else:
            cached_features(files[0], files, PAPER, silently)

    extract(paths[-1:])  # imports, and librosa's compilation
    return 1000 * seconds(lambda: extract(paths)) / len(paths)


def features() -> Figures:
    with workspace() as folder:
        paths = [_write_noise(folder / f"{number}.wav", 1, number) for number in range(1000)]
        return side_by_side(
            "ms_per_clip", *(apart(_extraction, side, paths) for side in (False, True))
        )


def _prediction(plain: bool, path: Path) -> tuple[float, float]:
    device, classes = best_device(), tuple("abcdefghij")
    if not plain:
        keep_freed_memory()
    torch.manual_seed(0)
    network = (PlainCnn if plain else Cnn)(shape=asdict(PS), bands=64, clips_alone=[1] * 10)
    decoder = Decoder.published(classes, (25,) * 10)
    precision = resolve_precision("float32" if plain else "auto", device)
    detector = Detector(network.to(device), PAPER, 500, decoder, precision)
    return seconds(lambda: detector.detect(path)), own_peak_gb()


def predict() -> Figures:
    with workspace() as folder:
        hour, tenth = _write_noise(folder / "hour.wav", 360), _write_noise(folder / "tenth.wav", 36)
        ours, plain = (apart(_prediction, side, hour) for side in (False, True))
        return side_by_side("seconds", ours[0], plain[0]) | {
            "peak_gb": ours[1],
            "seconds_for_a_tenth": apart(_prediction, False, tenth)[0],
        }
