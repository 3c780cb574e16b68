import os
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sedcore.data.dealing import deal
from sedcore.data.listing import list_corpus
from sedcore.data.staging import stage_corpus
from sedcore.data.windows import fair_share
from sedcore.errors import InputError
from tests.support.corpora import load, raven_recordings, write_noise


def record(folder, name, labels="0.2\t0.5\towl\n", seconds=0.6):
    write_noise(folder / f"{name}.wav", seconds, seed=list(name.encode()))
    if labels is not None:
        (folder / f"{name}.txt").write_text(labels)


def splits_of(folder):
    return {clip: name for name, split in list_corpus(folder).splits.items() for clip in split.tags}


@pytest.fixture
def field(tmp_path):
    for number in range(5):
        record(tmp_path / "field", f"site{number}")
    return tmp_path / "field"


def test_long_recordings_give_windows_with_tags_from_the_times(tmp_path):
    for number in range(5):
        record(tmp_path, f"site{number}", "9.0\t11.0\towl\n35.0\t36.0\tfox\n", seconds=40)
    corpus = load(tmp_path)
    sizes = {name: len(split) for name, split in corpus.splits.items()}
    assert sizes == {"strong": 3, "validation": 1, "test": 1}
    assert (corpus.classes, corpus.tagged_split, corpus.window) == (("fox", "owl"), "strong", 125)
    assert corpus.window_tags("strong").tolist() == [[0, 1], [0, 1], [0, 0], [1, 0]] * 3
    assert corpus.splits["test"].are_recordings
    assert corpus.clips_alone() == [3, 6]


def test_raven_tables_need_no_conversion(tmp_path):
    corpus = load(raven_recordings(tmp_path / "recordings"))
    assert list(corpus.splits) == ["strong", "validation", "test"]
    assert all("chirp" in tags for split in corpus.splits.values() for tags in split.tags)


def test_no_label_file_means_unlabelled_and_an_empty_one_no_events(field):
    record(field, "unheard", labels=None)
    record(field, "calm", labels="")
    (field / "gone.txt").write_text("0.2\t0.5\towl\n")
    (field / "weather.csv").write_text("day,rain\n1,0\n")
    splits, notes = splits_of(field), " ".join(list_corpus(field).notes)
    assert splits["unheard"] == "unlabeled" != splits["calm"]
    assert "No audio for the labels of 1 recording, such as 'gone'" in notes
    assert f"1 file not read as labels. {field / 'weather.csv'}" in notes


def test_labels_and_audio_may_lie_in_folders_side_by_side(tmp_path):
    for site, label in {"north": "owl", "south": "fox"}.items():
        (tmp_path / site / "labels").mkdir(parents=True)
        for name in ("dawn", "dusk"):
            record(tmp_path, f"{site}/audio/{name}", labels=None)
            (tmp_path / site / "labels" / f"{name}.txt").write_text(f"0.2\t0.5\t{label}\n")
    tags = {c: on for s in list_corpus(tmp_path).splits.values() for c, on in s.tags.items()}
    assert (tags["north/audio/dawn"], tags["south/audio/dawn"]) == ({"owl"}, {"fox"})


def test_detections_are_not_taken_for_labels(field):
    record(field, "unheard", labels=None)
    (field / "detections").mkdir()
    (field / "detections/unheard.txt").write_text("0.2\t0.5\towl\n")
    assert splits_of(field)["unheard"] == "unlabeled"


def test_a_recordings_own_label_file_must_be_readable(field):
    (field / "site0.txt").write_text("an owl at dusk\n")
    with pytest.raises(InputError, match=r"site0\.txt needs a header"):
        list_corpus(field)


def test_added_recordings_move_no_others(field):
    before = splits_of(field)
    for number in range(5):
        record(field, f"added{number}")
    after = splits_of(field)
    assert before.items() <= after.items()
    assert sorted(after.values()) == ["strong"] * 6 + ["test"] * 2 + ["validation"] * 2


def test_a_users_own_table_is_followed_and_keeps_its_columns(field):
    (field / "split.tsv").write_text("why,file,split\nnoisy,site0.wav,test\n,site1.wav,train\n")
    splits = splits_of(field)
    assert (splits["site0"], splits["site1"]) == ("test", "strong")
    assert (field / "split.tsv").read_text().splitlines()[1] == "noisy\tsite0.wav\ttest"
    assert splits_of(field) == splits


def test_folders_named_for_splits_are_kept(tmp_path):
    for name in ("train/a", "train/b", "train/c", "train/d", "test/e"):
        record(tmp_path, name)
    splits = splits_of(tmp_path)
    assert splits.pop("test/e") == "test"
    assert sorted(splits.values()) == ["strong"] * 3 + ["validation"]


def test_a_split_of_an_unknown_name_is_not_dealt_into_training(field):
    (field / "site0.txt").write_text("start,end,label,split\n0.2,0.5,owl,holdout\n")
    with pytest.raises(InputError, match=r"name the split 'holdout'\. Write train, validation"):
        list_corpus(field)
    (field / "corpus.yaml").write_text("columns: {split: null}")
    assert len(splits_of(field)) == 5


def test_the_rows_of_one_recording_must_agree_on_its_split(field):
    rows = "start,end,label,split\n0.1,0.2,owl,test\n0.3,0.5,owl,{}\n"
    (field / "site0.txt").write_text(rows.format("train"))
    with pytest.raises(InputError, match="labels of 'site0' name the splits test and train"):
        list_corpus(field)
    (field / "site0.txt").write_text(rows.format("Eval"))
    assert splits_of(field)["site0"] == "test"


def test_a_split_column_that_came_after_the_deal_is_not_ignored_in_silence(field):
    clip = next(iter(list_corpus(field).splits["strong"].tags))
    (field / f"{clip}.txt").write_text("start,end,label,split\n0.2,0.5,owl,test\n")
    assert f"'{clip}' is in strong, not test" in list_corpus(field).notes[1]


def test_a_read_only_folder_has_its_split_kept_elsewhere(field, tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_data_path", lambda _: tmp_path / "own")
    monkeypatch.setattr(os, "access", lambda *_: False)
    assert str(tmp_path / "own") in list_corpus(field).notes[0]
    assert not (field / "split.tsv").exists()
    assert splits_of(stage_corpus(field, tmp_path / "staged")) == splits_of(field)


def test_clips_of_one_recording_stay_together_and_are_one_unit(tmp_path):
    rows = ["path,recording,t0,t1,who"]
    for name in (f"{tape}{part}" for tape in "abcde" for part in "12"):
        record(tmp_path / "audio", name, labels=None)
        rows.append(f"C:\\tapes\\{name}.wav,{name[0]},0.2,0.5,owl")
    (tmp_path / "all.csv").write_text("\n".join(rows))
    (tmp_path / "corpus.yaml").write_text(
        "recordings: {audio: audio, labels: all.csv}\ncolumns: {onset: t0, offset: t1, label: who}"
    )
    test = load(tmp_path).splits["test"]
    tape = test.clips[0][0]
    assert (test.clips, test.units) == ([f"{tape}1", f"{tape}2"], [(tape,), (tape,)])


def test_sources_that_name_no_clip_are_refused_before_the_deal(field):
    (field / "sources.tsv").write_text("filename\tsource\nSite_1\tx\nSite_2\tx\n")
    with pytest.raises(InputError, match=r"sources\.tsv names no clip .* 'Site_1', .* 'site0'"):
        list_corpus(field)
    assert not (field / "split.tsv").exists()


def test_one_recording_is_refused(tmp_path):
    record(tmp_path, "only")
    with pytest.raises(InputError, match="1 labelled recording, of which none can go to valid"):
        list_corpus(tmp_path)
    assert not (tmp_path / "split.tsv").exists()


def test_a_staged_copy_is_the_same_corpus(field, corpus_folder, tmp_path):
    (field / "corpus.yaml").write_text(
        "recordings: {audio: ., embeddings: ../given.h5}\ncolumns: {confidence: null}"
    )
    (field / "site0.txt").write_text("0.2\t0.5\towl\t0.1\n")
    (field / "sources.tsv").write_text("filename\tsource\nsite1\tx\nsite2\tx\n")
    (tmp_path / "given.h5").write_text("vectors")
    for source in (corpus_folder, field):
        copy = shutil.copytree(
            stage_corpus(source, tmp_path / "staged"), tmp_path / "to" / source.name
        )
        here, there = load(source), load(copy)
        assert there.fingerprint == here.fingerprint
        assert [s.units for s in there.splits.values()] == [s.units for s in here.splits.values()]
    assert there.splits["test"].embeddings.read_text() == "vectors"
    assert len(list(copy.rglob("*.wav"))) == 5


@given(st.lists(st.sets(st.sampled_from("abcde")), max_size=14))
def test_every_class_is_dealt_to_training(classes):
    classes = {f"r{number}": labels for number, labels in enumerate(classes)}
    splits = deal(classes, [(clip,) for clip in classes], {})
    learnt = [classes[clip] for clip in classes if splits[clip] == "strong"]
    assert set().union(*learnt) == set().union(*classes.values())
    assert splits == deal(classes, [(clip,) for clip in reversed(classes)], {})


@given(st.integers(3, 30), st.integers(3, 6))
def test_a_rare_class_reaches_every_split(common, rare):
    classes = {f"r{n}": {"crow", "owl"} if n < rare else {"crow"} for n in range(common + rare)}
    splits = deal(classes, [(clip,) for clip in classes], {})
    assert {splits[f"r{n}"] for n in range(rare)} == {"strong", "validation", "test"}


def test_a_very_long_clip_gives_a_few_other_windows_in_each_pass():
    clip, rng = np.repeat([0, 1, 2, 3], [1, 360, 1, 2]), np.random.default_rng(0)
    first, second = fair_share(clip, rng), fair_share(clip, rng)
    assert np.bincount(clip[first]).tolist() == np.bincount(clip[second]).tolist() == [1, 4, 1, 2]
    assert set(first) != set(second)
    assert fair_share(np.array([0, 1, 1, 2]), rng).tolist() == [0, 1, 2, 3]
