import pytest
from hypothesis import given
from hypothesis import strategies as st

from sedcore.data.clip_lists import read_tagged
from sedcore.data.label_columns import parse_columns
from sedcore.data.label_files import holds_labels, read_labels
from sedcore.data.label_formats import WRITERS, label_file, write_label_file
from sedcore.data.labels import Event, refuse_case_twins
from sedcore.data.names import match_names
from sedcore.errors import InputError

DCASE = "filename|onset|offset|event_label"
RAVEN = "Selection|View|Channel|Begin Time (s)|End Time (s)"
JAY = [Event(1.5, 4, "jay")]


@pytest.fixture
def saved(tmp_path):
    def save(*lines, name="pond.txt"):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_text("".join(f"{line}\n" for line in lines).replace("|", "\t"), "utf-8")
        return path

    return save


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("tut.txt", {"audio/x1": [(0.5, 2.5, "car")]}),
        ("scaper.txt", {"scaper": [(1, 3, "bell")]}),
        ("audacity.txt", {"audacity": [(1, 2, "wren")]}),
        ("raven.txt", {"raven": [(1.5, 2.5, "wren")]}),
        ("raven_two_views.txt", {"r": [(1, 2, "wren"), (5, 6, "wren")]}),
        ("raven_many_files.txt", {"r1": [(3, 6, "Wren")], "r2": [(9, 12, "Wren")]}),
        ("audioset.tsv", {"clipA_30000": [(0.5, 2, "/m/0aaa")]}),
        ("birdnet.csv", {"/data/in/r1": [(3, 6, "Wren")]}),
        ("not_present.tsv", {"c_1": [(0, 0.96, "/m/0aaa")]}),
        ("soft.tsv", {"p": [(0, 1, "car"), (2, 3, "bird")]}),
        ("one_second_rows.tsv", {"p": [(0, 1, "car"), (1, 2, "car"), (2, 3, "car")]}),
    ],
)
def test_the_samples_of_users_files(real_data, name, expected):
    if not (folder := real_data.parent / "inputs/labels").is_dir():
        pytest.skip("there are no samples of users' files beside the test data")
    assert read_labels(folder / name).events == expected


@pytest.mark.parametrize(
    "lines",
    [
        ["1.5|4.0|jay"],
        ["Morning survey", "1,5|4,0|jay", "\\|800,0|6000,0"],
        ["1.5|4.0|jay|0.8", "5.0|6.0|crow|0.2"],
        ["pond.wav|1.5|4.0|jay"],
        ["pond.wav,park,1.5,4.0,jay"],
        ["pond.wav|park|1.5|4.0|jay|mixture|p01"],
        [f"{RAVEN}|Species", "1|Waveform 1|1|1.5|4|jay", "1|Spectrogram 1|1|1.5|4|jay"],
        [f"{RAVEN}|Annotation", "1|Spectrogram 1|1|1.5|4|jay", "1|Spectrogram 1|2|1.5|4|jay"],
        [f"{RAVEN}|Begin File|File Offset (s)|Species", "1|x|1|1,261.5|1264|pond.wav|1.5|jay"],
        ["segment_id|start_time_seconds|end_time_seconds|label", "pond|1.5|4|jay"],
        ["Start (s),End (s),Scientific name,Common name,Confidence", "1.5,4,G. glandarius,jay,1"],
        [f"{DCASE}|present", "pond|1.5|4|jay|PRESENT", "pond|5|6|jay|NOT_PRESENT"],
        ["recording|start|end|class", "pond.wav|1.5|4|jay"],
    ],
)
def test_every_format_gives_the_same_event(saved, lines):
    assert read_labels(saved(*lines)).events == {"pond": JAY}


def test_clips_without_events_are_kept(saved):
    headerless = saved("a.wav|park", "pond.wav|park|1.5|4|jay", "b.wav")
    assert read_labels(headerless).events == {"a": [], "pond": JAY, "b": []}
    birdnet = saved(f"{RAVEN}|Common Name|Begin Path", "1|Spectrogram 1|1|0|3|nocall|a.wav")
    assert read_labels(birdnet).events == {"a": []}
    assert read_labels(saved(DCASE)).events == {}


def test_doubtful_and_touching_rows_are_noted(saved):
    path = saved(f"{DCASE}|confidence", "a|0|1|jay|0.5", "a|1|2|jay|0.9", "b|0|1|jay|0.49")
    labels = read_labels(path)
    assert labels.events == {"a": [(0, 1, "jay"), (1, 2, "jay")], "b": []}
    assert "1 row with a confidence under 0.5 left out" in labels.notes[0]
    assert "event F1 will mislead" in labels.notes[1]
    assert read_labels(path, parse_columns(["confidence="])).events["b"] == [(0, 1, "jay")]


def test_tags_heed_presence_confidence_and_the_known_classes(saved):
    rows = ["a|Chirp, tweet,Dog|yes|1", "b|None|yes|1", "c|Dog|no|1", "d|Dog|yes|0.1"]
    path = saved("filename|labels|present|confidence", *rows)
    tags = read_tagged(path, classes=["Chirp, tweet", "None"]).tags
    assert tags == {"a": {"Chirp, tweet", "Dog"}, "b": {"None"}, "c": set(), "d": set()}


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([DCASE, "a.wav|0|1|jay", "a.flac|2|3|jay"], "'a.wav' and 'a.flac' would be one clip"),
        ([DCASE, "a.wav|0.000|9600000.000|jay"], "seem to be in samples"),
        ([DCASE, "a.wav|500|1300|jay"], "seem to be in milliseconds"),
        (["500|1300|jay"], "seem to be in milliseconds"),
        (["n/a|2.0|jay", "3.0|4.0|jay"], "line 1: onset must be a plain number"),
        (["1.0|2.0", "3.0|4.0|jay"], "line 1: the event_label is empty"),
        ([f"{DCASE}|present", "a|0|1|jay|UNK"], "line 2: 'UNK' says neither present nor absent"),
        ([f"{DCASE}|confidence", "a|0|1|jay|80"], "no number from 0 to 1.*--column confidence="),
        ([f"{RAVEN}|Who", "1|x|1|0|1|jay"], "a column for 'label'.*Who.*--column ROLE=NAME"),
        (["file|start|t1|label", "a|0|1|jay"], "a column for 'offset'.*--column ROLE=NAME"),
        (["take|start|end|label", "a.wav|0|1|x", "b.wav|0|1|x"], "a column for 'filename'"),
        ([f"{RAVEN}|Species|Annotation", "1|x|1|0|1|jay|call"], "could be .*Species, Annotation"),
        ([f"{RAVEN}|Species", "1|Waveform|1|0|1|jay", "1|Spectrogram|1|0|1|tit"], "views agree"),
        ([f"{RAVEN}|Begin File|Species", "1|x|1|0|1|a|jay", "2|x|1|61|62|b|jay"], "File Offset"),
        ([f"{RAVEN}|File Offset (s)|Species", "1|x|1|61|62|1|jay"], "Add .* Begin File"),
    ],
)
def test_what_could_be_misread_is_refused(saved, lines, message):
    with pytest.raises(InputError, match=message):
        read_labels(saved(*lines))


def test_long_events_pass_where_the_header_says_seconds(saved):
    path = saved("onset (s)|offset (s)|label", "500|1300|rain")
    assert read_labels(path).events == {"pond": [(500, 1300, "rain")]}


def test_chosen_columns_go_before_the_usual_names(saved):
    path = saved("take|t0|t1|label|Who|t0_ms", "a.wav|1.5|4|call|jay|1500")
    columns = parse_columns(["file=take", "onset=t0", "offset=t1", "label=who"])
    assert read_labels(path, columns).events == {"a": JAY}
    assert "no column 'Whom'" in read_labels(path, columns | {"label": "Whom"}).notes[0]
    with pytest.raises(InputError, match="'t0_ms' is in milliseconds"):
        read_labels(path, columns | {"onset": "t0_ms"})
    with pytest.raises(InputError, match=r"unknown role 'lable'\. Did you mean 'label'"):
        parse_columns(["lable=Who"])


def test_a_folder_of_label_files_is_one_table(saved, tmp_path):
    raven = f"{RAVEN}|Begin File|Species", "1|Spectrogram 1|1|1.5|4|dawn.wav|jay"
    saved(*raven, name="north/dawn.Table.1.selections.txt")
    saved("1.5|4.0|jay", name="south/dawn.wav.txt")
    saved(RAVEN, name="calm.Table.1.selections.txt")
    saved(name="still.txt")
    saved("Recorded in May.", name="README.txt")
    assert holds_labels(tmp_path)
    assert read_labels(tmp_path).events == {
        "north/dawn": JAY,
        "south/dawn": JAY,
        "calm": [],
        "still": [],
    }
    saved("1.5|4.0|jay", name="calm.txt")
    with pytest.raises(InputError, match=r"Both .* label 'calm'"):
        read_labels(tmp_path)


def test_frame_scores_are_no_labels(saved, tmp_path):
    saved("onset|offset|jay|tit", "0|0.02|0.1|0.9", name="a.tsv")
    assert not holds_labels(tmp_path)


def test_names_match_by_their_ends_where_there_is_no_rival():
    names = ["/in/north/a", "b", "c", "x/d", "y/d"]
    matched = match_names(names, {"north/a", "south/a", "deep/b", "x/c", "y/c", "d"})
    assert list(matched.values()) == ["north/a", "deep/b", "c", "x/d", "y/d"]
    assert match_names(["north/a", "b"], {"south/a", "b"})["north/a"] == "north/a"


@pytest.mark.parametrize("twin", ["Jay", "jay.", "\uff4aay", "jay\0"])
def test_classes_that_look_alike_are_refused(twin):
    with pytest.raises(InputError, match="Use one spelling"):
        refuse_case_twins([("labels.tsv", {"jay", twin})])


milliseconds = st.integers(0, 100_000)
events = st.builds(
    lambda onset, length, label: Event(onset / 1000, (onset + length) / 1000, label),
    milliseconds,
    milliseconds,
    st.sampled_from(["jay", "Chirp, tweet", "=1+1", '5" bell', "7", "None", "mésange"]),
)


@given(st.sampled_from(sorted(WRITERS)), st.lists(events, max_size=5))
def test_written_labels_read_back(tmp_path_factory, tool, written):
    folder = tmp_path_factory.mktemp("written")
    write_label_file(label_file(folder, "north/a.1", tool), tool, written, top_hertz=8000)
    assert read_labels(folder).events == {"north/a.1": sorted(written)}


def test_a_label_file_is_never_overwritten(saved, tmp_path):
    saved("1.5|4.0|jay")
    with pytest.raises(InputError, match=r"pond\.txt exists"):
        label_file(tmp_path, "pond", "audacity")
