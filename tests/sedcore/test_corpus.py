import shutil

import numpy as np
import pytest
import soundfile

from sedcore.data.labels import read_events, read_listed, read_tags
from sedcore.data.layout import LATER_RECIPES
from sedcore.errors import InputError
from tests.support.corpora import load, write_noise


def edit(path, change):
    path.write_text(change(path.read_text()))


def test_the_fingerprint_follows_content_and_not_place_or_row_order(corpus, own_corpus):
    def reverse(text):
        header, *rows = text.splitlines()
        return "\n".join([header, *reversed(rows)]).replace("\t", ";")

    edit(own_corpus / "metadata/validation/validation.tsv", reverse)
    assert load(own_corpus).fingerprint == corpus.fingerprint
    edit(own_corpus / "metadata/train/weak.tsv", lambda text: text.replace("chirp", "siren", 1))
    relabelled = load(own_corpus).fingerprint
    write_noise(own_corpus / "audio/train/weak/weak_00000.wav", 2)
    assert len({corpus.fingerprint, relabelled, load(own_corpus).fingerprint}) == 3


def test_the_later_recipes_layout_needs_no_configuration(corpus, own_corpus):
    labels, audio = (own_corpus / path for path in LATER_RECIPES["strong"])
    for old, new in [("metadata/train/synthetic.tsv", labels), ("audio/train/synthetic", audio)]:
        new.parent.mkdir(parents=True)
        (own_corpus / old).rename(new)
    (own_corpus / "audio/validation").rename(own_corpus / "validation")
    shutil.move(own_corpus / "validation", own_corpus / "audio/validation/validation")
    assert load(own_corpus).fingerprint == corpus.fingerprint


def test_a_yaml_file_describes_any_layout_and_no_test_split_is_said(own_corpus):
    (own_corpus / "mine.yaml").write_text(
        "weak: {labels: metadata/train/weak.tsv, audio: audio/train/weak}\n"
        "unlabeled: {audio: audio/train/unlabel_in_domain}\n"
        "validation: {labels: metadata/eval/public.tsv, audio: audio/eval/public}\n"
    )
    loaded = load(own_corpus / "mine.yaml")
    assert {n: len(s) for n, s in loaded.splits.items()} == {
        "weak": 24,
        "unlabeled": 30,
        "validation": 12,
    }
    assert any("no test split" in note for note in loaded.notes)


def test_missing_and_unreadable_clips_are_listed_and_left_out(own_corpus):
    (own_corpus / "audio/eval/public/test_00000.wav").unlink()
    (own_corpus / "audio/eval/public/test_00001.wav").write_bytes(b"")
    test = load(own_corpus).splits["test"]
    assert (len(test), test.listed) == (10, 12)
    assert test.skipped["test_00000"] == "missing"
    assert test.skipped["test_00001"].startswith("unreadable")


def test_a_long_clip_is_used_whole(own_corpus):
    write_noise(own_corpus / "audio/train/weak/weak_00000.wav", 7)
    loaded = load(own_corpus)
    assert loaded.window == 25
    assert loaded.windows("weak").start[:4].tolist() == [0, 25, 50, 63]


@pytest.mark.parametrize("name", ["weak_00003", "renamed"])
def test_a_clip_in_two_splits_is_refused(own_corpus, name):
    shutil.copy(
        own_corpus / "audio/train/weak/weak_00003.wav", own_corpus / f"audio/eval/public/{name}.wav"
    )
    edit(own_corpus / "metadata/eval/public.tsv", lambda text: f"{text}{name}.wav\n")
    with pytest.raises(InputError, match=f"'{name}' of the test split is also in the weak split"):
        load(own_corpus)


def test_silent_clips_in_two_splits_are_no_leak(own_corpus):
    for path in ("train/weak/weak_00000.wav", "eval/public/test_00000.wav"):
        soundfile.write(own_corpus / "audio" / path, np.zeros(32_000), 16_000)
    assert len(load(own_corpus).splits["test"]) == 12


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("eval/public.tsv", lambda t: t.replace("siren", "Siren"), "only in case"),
        ("eval/public.tsv", lambda t: t.replace("siren", "sirn"), "Did you mean 'siren'"),
        ("train/weak.tsv", lambda t: t.splitlines()[0], "weak split is empty"),
        ("train/weak.tsv", lambda t: t.replace("weak_", "x"), "holds none of the 24 clips"),
    ],
)
def test_bad_labels_are_refused(own_corpus, file, change, message):
    edit(own_corpus / "metadata" / file, change)
    with pytest.raises(InputError, match=message):
        load(own_corpus)


def test_event_lengths_never_come_from_the_test_split(own_corpus):
    shutil.rmtree(own_corpus / "audio/train/synthetic")
    loaded = load(own_corpus)
    events = [e for clip in loaded.splits["validation"].events for e in clip if e.label == "siren"]
    assert loaded.event_lengths("siren") == [event.offset - event.onset for event in events]


def test_the_real_label_files(real_data):
    metadata = real_data / "dcase2019/metadata"
    validation = read_events(metadata / "validation/validation.tsv")
    assert len(read_tags(metadata / "train/weak.tsv")) == 1578
    assert len(read_listed(metadata / "train/unlabel_in_domain.tsv").tags) == 14_412
    assert len(read_events(metadata / "train/synthetic.tsv")) == 2045
    assert (len(validation), sum(not events for events in validation.values())) == (1168, 15)
