import numpy as np
import pytest
import soundfile
import torch
import torchaudio
from hypothesis import given
from hypothesis import strategies as st

from sedcore.data import cache, decoders
from sedcore.data.features import FeatureSettings, extract
from sedcore.data.windows import tile
from sedcore.progress import silently
from tests.support.corpora import write_noise

PAPER = FeatureSettings()


def test_ten_seconds_are_500_frames_of_torchaudios_log_mel(tmp_path):
    path = write_noise(tmp_path / "a.wav", 10, 44_100)
    frames, duration = extract(path, PAPER)
    transform = torchaudio.transforms.MelSpectrogram(
        44_100, 2048, 1764, 882, n_mels=64, power=1, center=False, norm="slaney", mel_scale="slaney"
    )
    samples = np.pad(soundfile.read(path, dtype="float32")[0], (2048 - 882) // 2)
    assert (frames.shape, duration) == ((500, 64), 10)
    np.testing.assert_allclose(frames, transform(torch.from_numpy(samples)).log().T, atol=0.005)


def test_reading_in_blocks_changes_nothing(tmp_path, monkeypatch):
    path = write_noise(tmp_path / "a.wav", 3.7, 48_000)
    whole, _ = extract(path, PAPER)
    monkeypatch.setattr(decoders, "BLOCK_SECONDS", 1)
    np.testing.assert_allclose(extract(path, PAPER)[0], whole, atol=0.01)


@pytest.mark.parametrize(
    ("suffix", "rate", "channels"),
    [
        ("wav", 8_000, 1),
        ("wav", 44_101, 6),
        ("flac", 96_000, 2),
        ("ogg", 22_050, 2),
        ("mp3", 48_000, 2),
    ],
)
def test_a_tone_lands_on_the_same_frames_and_band_in_any_format(tmp_path, suffix, rate, channels):
    time = np.arange(2 * rate) / rate
    tone = 0.3 * np.sin(2 * np.pi * 1000 * time) * ((time >= 1) & (time < 1.5))
    soundfile.write(path := tmp_path / f"a.{suffix}", np.tile(tone[:, None], channels), rate)
    frames, duration = extract(path, PAPER)
    band = frames[60].argmax()
    assert duration == pytest.approx(2, abs=0.001)
    assert band == 15  # 1 kHz is 15 Slaney mels, of 60 up to 22,050 Hz in 65 steps
    loud = np.flatnonzero(frames[:, band] > frames[60, band] - 0.6)
    assert (loud[0], loud[-1]) == (50, 74)


def test_silence_and_a_single_sample_give_finite_frames(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.zeros(1), 44_100)
    frames, _ = extract(tmp_path / "a.wav", PAPER)
    assert frames.shape == (1, 64)
    assert np.isfinite(frames).all()


@given(st.lists(st.integers(1, 40), min_size=1, max_size=5), st.integers(1, 12))
def test_windows_cover_every_frame_and_stay_within_their_clip(lengths, size):
    starts = np.cumsum([0, *lengths[:-1]])
    covered = [set() for _ in lengths]
    for clip, start, length in zip(*tile(starts, np.array(lengths), size), strict=True):
        assert length == min(size, lengths[clip])
        covered[clip] |= set(range(start, start + length))
    assert covered == [set(range(s, s + n)) for s, n in zip(starts, lengths, strict=True)]


class TestCache:
    @pytest.fixture
    def paths(self, tmp_path):
        return [write_noise(tmp_path / f"{n}.wav", 0.2, seed=n) for n in range(7)]

    @staticmethod
    def extracted(paths, settings=PAPER):
        totals = []

        def track(items, total, description):
            totals.append(total)
            return items

        return cache.cached_features(paths[0].parent, paths, settings, track), sum(totals)

    def test_only_changed_audio_is_extracted_again(self, paths):
        assert [self.extracted(paths)[1] for _ in range(2)] == [7, 0]
        write_noise(paths[3], 0.2, seed=99)
        cached, count = self.extracted(paths)
        assert count == 1
        expected = np.concatenate([extract(path, PAPER)[0] for path in paths])
        np.testing.assert_array_equal(cached.frames, expected)

    def test_other_settings_are_extracted_anew(self, paths):
        self.extracted(paths)
        cached, count = self.extracted(paths, FeatureSettings(mel_bands=20))
        assert (count, cached.frames.shape[1]) == (7, 20)

    def test_an_interrupted_extraction_goes_on(self, paths, monkeypatch):
        def interrupting(items, total, description):
            yield from (item for item, _ in zip(items, range(5), strict=False))
            raise KeyboardInterrupt

        monkeypatch.setattr(cache, "CLIPS_PER_PART", 2)
        with pytest.raises(KeyboardInterrupt):
            cache.cached_features(paths[0].parent, paths, PAPER, interrupting)
        assert self.extracted(paths)[1] == 3

    def test_unreadable_files_are_named(self, paths):
        paths[1].write_text("not audio")
        cached = cache.cached_features(paths[0].parent, paths, PAPER, silently)
        assert list(cached.unreadable) == [paths[1]]
        assert len(cached.clips) == 6
