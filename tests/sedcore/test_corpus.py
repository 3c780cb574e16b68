import shutil

import numpy as np
import pytest
import soundfile

from sedcore.data.clip_lists import read_listed, read_tagged
from sedcore.data.features import FeatureSettings
from sedcore.data.label_files import read_labels
from sedcore.data.layout import LATER_RECIPES
from sedcore.data.listing import list_corpus
from sedcore.data.loading import load_corpus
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
    validation = read_labels(metadata / "validation/validation.tsv").events
    assert len(read_tagged(metadata / "train/weak.tsv").tags) == 1578
    assert len(read_listed(metadata / "train/unlabel_in_domain.tsv").tags) == 14_412
    assert len(read_labels(metadata / "train/synthetic.tsv").events) == 2045
    assert (len(validation), sum(not events for events in validation.values())) == (1168, 15)


def two_clips(folder, label="owl", times="0.5\t1.3", hertz=500, rate=16_000, rumble=0.0, gain=1):
    time = np.arange(2 * rate) / rate
    for seed, name in enumerate(("weak", "validation")):
        sound = 0.1 * np.sin(2 * np.pi * hertz * time) * ((time > 0.9) & (time < 1.3))
        noise = np.random.default_rng(seed).normal(0, 0.001, len(time))
        (folder / name).mkdir()
        samples = gain * (sound + noise + rumble * np.sin(2 * np.pi * 60 * time))
        soundfile.write(folder / name / f"{name}.wav", samples, rate)
    (folder / "weak.tsv").write_text(f"filename\tevent_labels\nweak.wav\t{label}\n")
    (folder / "validation.txt").write_text(f"{times}\t{label}\n")
    (folder / "corpus.yaml").write_text(
        "weak: {labels: weak.tsv, audio: weak}\n"
        "validation: {labels: validation.txt, audio: validation}\n"
    )
    return folder


@pytest.mark.parametrize("label", ["Bell, gong", "None"])
def test_an_awkward_name_is_one_class_with_its_weak_clip(tmp_path, label):
    loaded = load(two_clips(tmp_path, label))
    assert (loaded.classes, loaded.splits["weak"].tags) == ((label,), [{label}])


@pytest.mark.parametrize(
    ("times", "cause"),
    [("500\t1300", "in milliseconds"), ("8000\t20800", "in samples"), ("30.5\t31.3", "longer rec")],
)
def test_times_that_do_not_fit_the_audio_are_refused(tmp_path, times, cause):
    with pytest.raises(InputError, match=f"the audio lasts 2 s. The times seem .*{cause}"):
        load(two_clips(tmp_path, times=times))


@pytest.mark.parametrize("rumble", [0, 0.5])
def test_a_rate_that_discards_the_labelled_sound_is_refused(tmp_path, rumble):
    two_clips(tmp_path, "bat", "0.9\t1.3", hertz=110_000, rate=384_000, rumble=rumble)
    with pytest.raises(InputError, match=r"'bat' lies above 8,000 Hz.*features.sample_rate=384000"):
        load(tmp_path)
    frames = load_corpus(list_corpus(tmp_path), FeatureSettings(sample_rate=384_000)).frames
    assert (frames[55] - frames[20]).argmax() == 58  # 110 kHz is the 59th of 65 steps in mels


def test_a_lower_rate_that_keeps_the_labelled_sound_is_accepted(tmp_path):
    assert load(two_clips(tmp_path, hertz=7000, rate=96_000)).classes == ("owl",)


def test_labelled_silence_is_named_or_if_it_is_the_rule_refused(own_corpus, tmp_path):
    soundfile.write(own_corpus / "audio/train/weak/weak_00000.wav", np.zeros(32_000), 16_000)
    edited = own_corpus / "audio/train/weak/weak_00001.wav"
    edited.write_bytes(edited.read_bytes()[:32_044])
    loaded = load(own_corpus)
    assert loaded.splits["weak"].flawed == {
        "weak_00000": "labelled, but pure silence",
        "weak_00001": "damaged: 1.0 s could be read, of the 2.0 s in its header",
    }
    assert "weak: 1 clip damaged, used as far as it can be read." in loaded.notes
    with pytest.raises(InputError, match="1 labelled clip hold pure silence"):
        load(two_clips(tmp_path, gain=0))


def test_mixed_sources_are_units(corpus, corpus_folder):
    rows = (corpus_folder / "metadata/sources.tsv").read_text().splitlines()
    sources = sorted(row.split("\t")[2] for row in rows if "test_00000" in row)
    assert corpus.splits["test"].units[0] == tuple(sources)


def test_a_recording_in_two_splits_is_noted(tmp_path):
    (two_clips(tmp_path) / "sources.tsv").write_text("filename\tsource\nweak\tx\nvalidation\tx\n")
    assert "same 1 recording, such as 'x'" in " ".join(load(tmp_path).notes)


@pytest.mark.parametrize(
    ("description", "message"),
    [
        ("validation: {labels: a, audio: b}", "a weak split or a strong one"),
        ("recordings: {audio: ., lables: a}", "line 1: unknown key 'lables'. Did you mean"),
        ("recordings: {audio: .}\ntest: {labels: a, audio: b}", "line 2: the test split is dealt"),
        ("columns: {species: Who}", "line 1: unknown role 'species'"),
        ("columns: {label: Who}", "holds no audio"),
    ],
)
def test_a_bad_description_is_refused(tmp_path, description, message):
    (tmp_path / "corpus.yaml").write_text(description)
    with pytest.raises(InputError, match=message):
        list_corpus(tmp_path)
