from collections import defaultdict

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from sedcore.data.labels import merge_overlaps
from sedcore.errors import InputError
from sedcore.mixing.bank import Pool, Recording, read_bank, split_at_pauses
from sedcore.mixing.soundscape import mix_soundscape
from tests.support.corpora import load, tiny_corpus
from tests.support.studies import invoke

RATE = 8_000


def tone(hertz, seconds):
    return np.sin(2 * np.pi * hertz * np.arange(round(seconds * RATE)) / RATE).astype(np.float32)


def test_silence_is_trimmed_and_long_pauses_separate_sounds():
    quiet = lambda seconds: np.zeros(round(seconds * RATE), np.float32)  # noqa: E731
    parts = [
        quiet(1),
        tone(500, 0.3),
        quiet(0.1),
        tone(500, 0.2),
        quiet(0.5),
        tone(500, 0.4),
        quiet(1),
    ]
    sounds = split_at_pauses(np.concatenate(parts), RATE)
    assert [len(sound) / RATE for sound in sounds] == [0.6, 0.4]
    assert split_at_pauses(quiet(1), RATE) == []


@given(st.integers(0, 10_000), st.floats(0.1, 5))
def test_labels_are_exactly_where_the_sound_is(seed, seconds):
    pool = Pool({"beep": [[Recording("s", tone(1000, seconds))]]}, [Recording("b", tone(50, 1))])
    rng = np.random.default_rng(seed)
    samples, events, _ = mix_soundscape(pool, "beep", 3 * RATE, RATE, (40, 40), rng)
    labelled = np.zeros(len(samples), bool)
    for onset, offset, _ in events:
        labelled[round(onset * RATE) : round(offset * RATE)] = True
    blocks, inside = samples.reshape(-1, 80).std(axis=1), labelled.reshape(-1, 80)
    assert blocks[inside.all(axis=1)].min() > 20 * blocks[~inside.any(axis=1)].max()
    assert merge_overlaps(events) == events
    assert np.abs(samples).max() <= 1


def test_the_seed_alone_decides_the_corpus(tmp_path, corpus):
    assert load(tiny_corpus(tmp_path / "same")).fingerprint == corpus.fingerprint
    assert load(tiny_corpus(tmp_path / "other", seed=1)).fingerprint != corpus.fingerprint


@pytest.fixture
def bank(tmp_path):
    for number, label in enumerate(["bark", "horn", "backgrounds"]):
        (tmp_path / "bank" / label).mkdir(parents=True)
        for source in range(5):
            for take, seconds in (("A", 0.5), ("B", 0.7)):
                path = tmp_path / "bank" / label / f"1-{number}{source}-{take}.wav"
                soundfile.write(path, tone(300 + 500 * number + 40 * source, seconds) / 2, RATE)
    return tmp_path / "bank"


SMALL = [f"--{split}=30" for split in ("weak", "unlabeled", "strong", "validation", "test")]


def test_no_source_is_in_two_splits(bank, tmp_path):
    invoke("mix", bank, tmp_path / "mixed", *SMALL, "--seconds=1")
    pools = defaultdict(set)
    for line in (tmp_path / "mixed/metadata/sources.tsv").read_text().splitlines()[1:]:
        split, _, source = line.split("\t")
        pools[source].add(split)
    assert len(pools) == 15
    assert all(len(of_source) == 1 for of_source in pools.values())
    assert load(tmp_path / "mixed").classes == ("bark", "horn")


def test_too_few_sources_and_an_occupied_folder_are_refused(bank, tmp_path):
    with pytest.raises(InputError, match="not an empty folder"):
        invoke("mix", bank, bank)
    for path in bank.glob("horn/1-1[234]-*"):
        path.unlink()
    with pytest.raises(InputError, match="'horn' has 2 audible source recordings"):
        invoke("mix", bank, tmp_path / "mixed")
    assert not (tmp_path / "mixed").exists()


def test_a_bank_may_keep_its_classes_in_foreground(bank, tmp_path):
    for name, parent in {
        "bark": "foreground",
        "horn": "foreground",
        "backgrounds": "background",
    }.items():
        (bank / parent).mkdir(exist_ok=True)
        (bank / name).rename(bank / parent / name)
    events, backgrounds = read_bank(bank, RATE)
    assert (list(events), len(backgrounds)) == (["bark", "horn"], 10)
