import uuid

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sedcore.encoders import store
from sedcore.encoders.store import Part, cached_embeddings
from sedcore.files import cache_folder


def fetch(name, clips, fail_within=None):
    """Clip n is n steps of the value n, in a part each. Returns the clips that were computed."""
    computed = []

    def compute(places):
        for clip in (clips[place] for place in places):
            for step in range(clip):
                yield Part(np.full((1, 2, 3), clip, np.float16), 0.1, step == clip - 1)
                if clip == fail_within:
                    raise KeyboardInterrupt
            computed.append(clip)

    stored = cached_embeddings(name, list(map(str, clips)), compute)
    assert stored.edges.tolist() == np.cumsum([0, *clips]).tolist()
    assert stored.vectors.tolist() == [[[n] * 3] * 2 for n in clips for _ in range(n)]
    return computed


@given(st.lists(st.lists(st.integers(1, 5), min_size=1, max_size=5), min_size=2, max_size=2))
def test_a_changed_corpus_computes_only_its_new_clips_and_keeps_one_file(corpora):
    name, (first, second) = uuid.uuid4().hex, corpora
    fetch(name, first)

    assert fetch(name, second) == [clip for clip in second if clip not in first]
    (file,) = (cache_folder() / "embeddings" / name).glob("*.float16")
    assert file.stat().st_size == sum(second) * 12


def test_interrupted_work_goes_on_from_the_last_whole_clip():
    with pytest.raises(KeyboardInterrupt):
        fetch("interrupted", [1, 2, 3, 4], fail_within=3)

    assert fetch("interrupted", [1, 2, 3, 4]) == [3, 4]


def test_an_interrupted_reordering_loses_no_clip(monkeypatch):
    def one_part(*arguments):
        yield next(all_parts(*arguments))
        raise KeyboardInterrupt

    all_parts = store._parts
    fetch("reordered", [2, 3, 4])
    with monkeypatch.context() as patch:
        patch.setattr(store, "_parts", one_part)
        with pytest.raises(KeyboardInterrupt):
            fetch("reordered", [1, 2, 3, 4])

    assert fetch("reordered", [1, 2, 3, 4]) == []


@pytest.mark.parametrize("pattern", ["*.float16", "index.json"])
def test_a_damaged_cache_is_computed_again(pattern):
    name = uuid.uuid4().hex
    fetch(name, [1, 2])
    (file,) = (cache_folder() / "embeddings" / name).glob(pattern)
    file.write_bytes(file.read_bytes()[:-4])

    assert fetch(name, [1, 2]) == [1, 2]
