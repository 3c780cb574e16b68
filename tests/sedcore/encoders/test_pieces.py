from itertools import count, islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sedcore.encoders.pieces import Cutting, cut, piece_seconds


@given(st.integers(1, 300), st.integers(1, 100), st.integers(1, 9), st.integers(1, 6))
def test_the_pieces_new_steps_are_the_audio_once_over(length, block, step, steps):
    audio = np.arange(1, length + 1, dtype=np.float32)
    pieces = list(cut(np.split(audio, range(block, length, block)), Cutting(step, steps)))
    joined = np.concatenate([piece.samples[piece.repeated_steps * step :] for piece in pieces])

    assert len(joined) == step * max(1, (2 * length + step) // (2 * step))
    assert joined.tolist() == [*audio, *[0] * step][: len(joined)]
    assert {len(piece.samples) for piece in pieces} == {min(step * steps, len(joined))}
    assert [piece.is_last for piece in pieces] == [False] * (len(pieces) - 1) + [True]
    assert pieces[-1].samples.tolist() == joined[-len(pieces[-1].samples) :].tolist()


def test_a_recording_is_read_only_as_far_as_its_pieces_are_taken():
    blocks = count()
    list(islice(cut((np.zeros(100, np.float32) for _ in blocks), Cutting(10, 5)), 5))

    assert next(blocks) == 3


@pytest.mark.parametrize("frame_seconds", [0.016, 0.02, 0.04, 0.08, 0.128])
@pytest.mark.parametrize("seconds", [1, 5, 10])
def test_the_length_of_a_piece_is_the_clips_at_any_frame_rate(seconds, frame_seconds):
    assert piece_seconds(int(np.ceil(seconds / frame_seconds)), frame_seconds) == seconds
