"""A whole corpus of soundscapes, written in the DCASE 2019 layout."""

import shutil
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

from sedcore.data.label_formats import write_rows
from sedcore.data.labels import EVENT_COLUMNS, FILE_COLUMN, TAG_COLUMNS, Event, event_rows
from sedcore.data.layout import DCASE_2019
from sedcore.errors import InputError
from sedcore.mixing.bank import Pool, Recording, deal_pools
from sedcore.mixing.settings import MixSettings
from sedcore.mixing.soundscape import mix_soundscape
from sedcore.parallel import map_in_threads
from sedcore.progress import Track, silently
from sedcore.seeds import stream


def refuse_occupied(destination: Path) -> None:
    if destination.exists() and (destination.is_file() or any(destination.iterdir())):
        raise InputError(f"{destination} exists and is not an empty folder. Name a new one.")


def mix_corpus(
    events: dict[str, list[Recording]],
    backgrounds: list[Recording],
    destination: Path,
    settings: MixSettings,
    track: Track = silently,
) -> None:
    """The corpus appears at `destination` whole, or not at all."""
    refuse_occupied(destination)
    destination = destination.resolve()
    if settings.weak < len(events):
        raise InputError(f"{len(events)} classes need at least as many weak clips.")
    pools = deal_pools(events, backgrounds, settings)
    destination.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(mkdtemp(prefix=".mixing-", dir=destination.parent))
    try:
        _write_corpus(scratch / "corpus", pools, settings, track)
        (scratch / "corpus").replace(destination)
    finally:
        shutil.rmtree(scratch)


def _write_corpus(root: Path, pools: dict[str, Pool], settings: MixSettings, track: Track) -> None:
    provenance = [["split", "filename", "source"]]
    for split, pool in pools.items():
        count = getattr(settings, split)
        labels, audio = (root / relative for relative in DCASE_2019[split])
        audio.mkdir(parents=True)
        clips = map_in_threads(partial(_write_clip, audio, split, pool, settings), range(count))
        headers = {"weak": list(TAG_COLUMNS), "unlabeled": list(FILE_COLUMN)}
        rows = [headers.get(split, list(EVENT_COLUMNS))]
        for filename, events, sources in track(clips, count, f"Mixing {split} clips"):
            if split == "weak":
                rows.append([filename, ",".join(sorted({event.label for event in events}))])
            else:
                rows += [[filename]] if split == "unlabeled" else event_rows(filename, events)
            provenance += [[split, filename, source] for source in sources]
        _write_table(labels, rows)
    _write_table(root / "metadata" / "sources.tsv", provenance)


def _write_clip(
    folder: Path, split: str, pool: Pool, settings: MixSettings, index: int
) -> tuple[str, list[Event], list[str]]:
    import soundfile

    classes = sorted(pool.events)
    samples, events, sources = mix_soundscape(
        pool,
        first_label=classes[index % len(classes)],  # so that every split has every class
        size=round(settings.seconds * settings.sample_rate),
        sample_rate=settings.sample_rate,
        snr_db=settings.snr_db,
        rng=stream(settings.seed, split, index),
    )
    filename = f"{split}_{index:05d}.wav"
    soundfile.write(
        folder / filename, (samples * 32767).round().astype("int16"), settings.sample_rate
    )
    return filename, events, sources


def _write_table(path: Path, rows: Iterable[Sequence[str]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        write_rows(file, rows)
