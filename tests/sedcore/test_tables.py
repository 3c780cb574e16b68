import pytest
from hypothesis import given
from hypothesis import strategies as st

from sedcore.data.clip_lists import read_listed, read_tagged
from sedcore.data.label_files import read_labels
from sedcore.data.labels import Event, merge_overlaps
from sedcore.data.tables import as_text_cell, from_text_cell
from sedcore.errors import InputError

CLEAN = (
    "filename\tonset\toffset\tevent_label\na.wav\t0.5\t1.25\tDog\na.wav\t2\t3\tCat\nb.wav\t\t\t\n"
)
EVENTS = {"a": [Event(0.5, 1.25, "Dog"), Event(2, 3, "Cat")], "b": []}


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "table.tsv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\t", ","),
        CLEAN.replace("\t", ", "),
        CLEAN.replace("\t", ";").replace("0.5", "0,5").replace("1.25", "1,250"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "My labels, version 2\n\n" + CLEAN.replace("\n", "\n\t\t\t\n\n"),
        CLEAN.replace("b.wav\t\t\t", "b.wav"),
        CLEAN.replace("b.wav\t\t\t", "b.wav\tNaN\tNaN\tNaN"),
        ',Event Label,OFFSET,Onset (s),Filename,note\n0,Cat,3,2,a.wav,"x, y"\n'
        '1,Dog,1.25,0.5,a.WAV,"far,\nfaint"\n2,,,,b.flac,\n',
    ],
)
def test_ordinary_ways_of_saving_give_the_clean_result(saved, text):
    assert read_labels(saved(text)).events == EVENTS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("1.25", "0.25"), "line 2: the offset 0.25 is before its onset 0.5"),
        (CLEAN.replace("0.5", "-1"), "line 2: the onset -1 is negative"),
        (CLEAN.replace("0.5", "0:01"), "line 2: onset must be a plain number"),
        (CLEAN.replace("\t3\t", "\t1,003\t"), "line 3: .* decimal comma or a thousands separator"),
        (CLEAN.replace("Cat", ""), "line 3: the event_label is empty"),
        (CLEAN.replace("\t", ",").replace("0.5", "0,5"), "line 2: more cells than"),
        (CLEAN.replace("Dog", '"Dog'), "Check the quotes"),
        (
            'file,start,end,label,note\na,1,2,Dog,"\na,3,4,Dog,"\n',
            "line 2: a quote .* closes on line 3, which would make one row",
        ),
        ("a.wav\tDog\t0.5\n", "needs a header"),
        (CLEAN.replace("event_label", "event_label\tonset"), "several columns could be 'onset'"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("", "It is empty"),
    ],
)
def test_a_broken_table_names_the_cause(saved, content, message):
    with pytest.raises(InputError, match=message):
        read_labels(saved(content))


def test_tags_are_a_set_over_rows(saved):
    text = "filename\tevent_labels\na.wav\tDog, Cat,Dog\na.wav\tOwl\nb.wav\t\n"
    assert read_tagged(saved(text)).tags == {"a": {"Dog", "Cat", "Owl"}, "b": set()}


def test_a_file_list_keeps_dots_that_are_no_suffix(saved):
    assert list(read_listed(saved("filename\nY_30.000_40.000.wav\nY_1.5\n")).tags) == [
        "Y_30.000_40.000",
        "Y_1.5",
    ]


@given(st.text("'=+-@a1"))
def test_a_text_cell_is_no_formula_and_reads_back(text):
    assert not as_text_cell(text).startswith(("=", "+", "-", "@"))
    assert from_text_cell(as_text_cell(text)) == text


def test_only_events_of_one_class_merge():
    events = [Event(0, 2, "a"), Event(1, 3, "a"), Event(1, 2, "b"), Event(4, 5, "a")]
    assert merge_overlaps(events) == [Event(0, 3, "a"), Event(1, 2, "b"), Event(4, 5, "a")]


def test_accents_saved_apart_are_the_same_name(saved):
    tags = read_tagged(
        saved(
            "filename,event_labels\ncafe\u0301.wav,be\u0301be\u0301\ncaf\u00e9.wav,b\u00e9b\u00e9\n"
        )
    ).tags
    assert tags == {"caf\u00e9": {"b\u00e9b\u00e9"}}
