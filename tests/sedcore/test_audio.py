import av
import numpy as np
import pytest
import soundfile

from sedcore.data import decoders
from sedcore.data.audio import UnreadableAudioError, audio_files, named_audio, read_audio
from sedcore.data.decoders import decode
from tests.support.corpora import write_noise

RATE = 16_000
# Loud and then quiet, so that the first frames of an MP3 misjudge its length.
SOUND = np.random.default_rng(0).normal(0, np.repeat([0.1, 1e-4, 1e-4, 1e-4, 1e-4, 0.1], RATE))


def encoded(path, codec, **options):
    frame = av.AudioFrame.from_ndarray(SOUND.astype("float32")[None], "flt", "mono")
    frame.sample_rate, frame.pts = RATE, 0
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, rate=RATE, layout="mono")
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def altered(path, change):
    soundfile.write(path, SOUND, RATE)
    path.write_bytes(change(path.read_bytes()))
    return path


def decoded(path):
    damage = []
    samples = np.concatenate([block.samples[:, 0] for block in decode(path, damage.append)])
    return samples, "; ".join(damage)


def wav_claiming(size):
    def change(wav):
        return wav[:4] + bytes(4) + wav[8:40] + size.to_bytes(4, "little") + wav[44:]

    return change


@pytest.mark.parametrize(
    ("name", "change", "seconds"),
    [
        ("unfinished.wav", wav_claiming(0), 6),
        ("stale.wav", wav_claiming(2 * RATE), 6),
        ("streamed.wav", wav_claiming(2**32 - 1), 6),
        ("with_cover.wav", lambda wav: wav + b"id3 \x00\x00\x01\x00" + b"\x07" * 2**16, 6),
        ("no_length.mp3", lambda mp3: mp3.replace(b"Xing", bytes(4), 1), 6),
        ("joined.mp3", lambda mp3: mp3 * 2, 12),
        ("joined.ogg", lambda ogg: ogg * 2, 12),
        ("joined.flac", lambda flac: flac * 2, 12),
        ("tagged.ogg", lambda ogg: ogg + b"TAG" + bytes(125), 6),
    ],
)
def test_a_wrong_header_loses_nothing(tmp_path, name, change, seconds):
    samples, damage = decoded(altered(tmp_path / name, change))
    assert (len(samples) / RATE, damage) == (pytest.approx(seconds, abs=0.2), "")


@pytest.mark.parametrize("name", ["cut.wav", "cut.flac"])
def test_a_file_that_is_cut_short_gives_what_it_has_and_says_so(tmp_path, name, monkeypatch):
    monkeypatch.setattr(decoders, "BLOCK_SECONDS", 2)  # so that FFmpeg takes over midway
    samples, damage = decoded(altered(tmp_path / name, lambda content: content[:-16_000]))
    assert 5.1 < len(samples) / RATE < 5.6
    np.testing.assert_allclose(samples, SOUND[: len(samples)], atol=1e-4)
    assert "of the 6.0 s in its header" in damage


@pytest.mark.parametrize("name", ["a.aiff", "a.caf", "a.w64", "a.rf64"])
def test_other_uncompressed_files_that_are_cut_short_say_so(tmp_path, name):
    assert decoded(altered(tmp_path / name, lambda content: content))[1] == ""
    samples, damage = decoded(altered(tmp_path / name, lambda content: content[: -2 * RATE]))
    assert (len(samples) / RATE, damage) == (pytest.approx(5, abs=0.01), "its end is missing")


def test_a_streamed_caf_file_states_no_size_and_is_whole(tmp_path):
    def streamed(caf):
        at = caf.index(b"data") + 4
        return caf[:at] + b"\xff" * 8 + caf[at + 8 :]

    samples, damage = decoded(altered(tmp_path / "a.caf", streamed))
    assert (len(samples), damage) == (len(SOUND), "")


@pytest.mark.parametrize("lost_bytes", [10, 8000])
def test_an_ogg_file_that_is_cut_short_says_so(tmp_path, lost_bytes):
    samples, damage = decoded(altered(tmp_path / "a.ogg", lambda ogg: ogg[:-lost_bytes]))
    assert 0 < len(samples) < len(SOUND)
    assert damage == "its end is missing"


def test_sounds_after_a_damaged_part_keep_their_time(tmp_path):
    path = altered(tmp_path / "a.flac", lambda flac: flac[:9000] + bytes(9000) + flac[18_000:])
    samples, damage = decoded(path)
    np.testing.assert_allclose(samples[-RATE:], SOUND[-RATE:], atol=1e-4)
    assert len(samples) == len(SOUND)
    assert "silence stands in for" in damage


def test_damage_is_logged_where_nobody_asks(tmp_path, caplog):
    read_audio(altered(tmp_path / "a.wav", lambda wav: wav[: 44 + 2 * RATE]), RATE)
    assert "a.wav is damaged: 1.0 s could be read, of the 6.0 s" in caplog.text


def test_an_mp3_has_no_seams_between_blocks(tmp_path, monkeypatch):
    path = encoded(tmp_path / "a.mp3", "libmp3lame", write_xing="0")
    monkeypatch.setattr(decoders, "BLOCK_SECONDS", 1)
    np.testing.assert_allclose(decoded(path)[0], soundfile.read(path)[0], atol=1e-6)


def test_a_phones_recording_is_read(tmp_path):
    path = encoded(tmp_path / "a.m4a", "aac")
    assert audio_files(tmp_path) == [path]
    assert np.corrcoef(read_audio(path, RATE)[: len(SOUND)], SOUND)[0, 1] > 0.9


def test_text_is_no_audio(tmp_path):
    (tmp_path / "a.wav").write_text("not audio")
    with pytest.raises(UnreadableAudioError, match=r"Cannot read .*a\.wav: invalid data"):
        read_audio(tmp_path / "a.wav", RATE)


@pytest.mark.parametrize(("gains", "gain"), [((1, -1), 1), ((-0.9, 1), 1), ((1, 0), 0.5)])
def test_channels_are_averaged_unless_they_cancel(tmp_path, gains, gain):
    soundfile.write(tmp_path / "a.wav", np.outer(SOUND, gains), RATE, "FLOAT")
    np.testing.assert_allclose(read_audio(tmp_path / "a.wav", RATE), gain * SOUND, atol=1e-6)


def test_linked_folders_are_followed_once(tmp_path):
    write_noise(tmp_path / "field/north/dawn.wav", 0.1)
    write_noise(tmp_path / "disk/dawn.wav", 0.1)
    for link, target in {"south": "../disk", "latest": "north", "north/up": "../.."}.items():
        (tmp_path / "field" / link).symlink_to(target)
    assert list(named_audio([tmp_path / "field"])) == ["north/dawn.wav", "south/dawn.wav"]
