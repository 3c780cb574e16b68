"""Embedding a corpus with whisper-tiny, from audio files to arrays on disk."""

from pathlib import Path

import numpy as np
import soundfile
import torch

from benchmarks.measuring import Figures, apart, seconds, side_by_side, workspace
from sedcore.data.audio import audio_files, read_audio
from sedcore.data.features import FeatureSettings
from sedcore.data.listing import list_corpus
from sedcore.data.loading import load_corpus
from sedcore.encoders import resolve, with_embeddings
from sedcore.encoders.family import SAMPLE_RATE
from sedcore.encoders.pretrained import find_pretrained
from sedcore.hardware import best_device, keep_freed_memory

WHISPER_TINY = "openai/whisper-tiny"
CLIP_SECONDS = 10


def _write_corpus(folder: Path, clips: int) -> None:
    """The least that counts as a corpus: weak clips, and one to validate on."""
    rng = np.random.default_rng(0)
    for name in [*(f"weak/{number}" for number in range(1, clips)), "validation/0"]:
        (folder / name).parent.mkdir(exist_ok=True)
        noise = rng.integers(-3000, 3000, CLIP_SECONDS * SAMPLE_RATE, np.int16)
        soundfile.write(folder / f"{name}.wav", noise, SAMPLE_RATE)
    tags = "".join(f"{number}.wav\tdog\n" for number in range(1, clips))
    (folder / "weak.tsv").write_text(f"filename\tevent_labels\n{tags}")
    events = "filename\tonset\toffset\tevent_label\n0.wav\t1\t2\tdog\n"
    (folder / "validation.tsv").write_text(events)
    splits = (f"{name}: {{audio: {name}, labels: {name}.tsv}}\n" for name in ("weak", "validation"))
    (folder / "corpus.yaml").write_text("".join(splits))


def _product(folder: Path) -> float:
    import sedcore.encoders.whisper  # noqa: F401  (neither side's imports are timed)

    keep_freed_memory()
    corpus = load_corpus(list_corpus(folder), FeatureSettings(sample_rate=SAMPLE_RATE))
    return seconds(lambda: with_embeddings(corpus, resolve(WHISPER_TINY, corpus)))


def _clip_by_clip(folder: Path) -> float:
    from transformers import WhisperFeatureExtractor, WhisperModel

    @torch.inference_mode()
    def embed() -> None:
        files, device = find_pretrained(WHISPER_TINY).folder, best_device()
        processor = WhisperFeatureExtractor.from_pretrained(files)
        model = WhisperModel.from_pretrained(files).encoder.to(device)
        for path in audio_files(folder):
            samples = read_audio(path, SAMPLE_RATE)
            inputs = processor(samples, sampling_rate=SAMPLE_RATE, return_tensors="pt")
            hidden = model(inputs.input_features.to(device)).last_hidden_state
            np.save(path.with_suffix(".npy"), hidden[0, : 50 * CLIP_SECONDS].half().cpu().numpy())

    return seconds(embed)


def encoder(clips: int = 1000) -> Figures:
    find_pretrained(WHISPER_TINY)  # the download is not timed either
    with workspace() as folder:
        _write_corpus(folder, clips)
        times = (apart(side, folder) for side in (_product, _clip_by_clip))
        return side_by_side("ms_per_clip", *(1000 * time / clips for time in times))
