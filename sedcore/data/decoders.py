"""Every sample that an audio file holds, also where its header is wrong or a part is damaged.

libsndfile is quick, but trusts headers and gives up at damage. FFmpeg (PyAV) reads the rest.
"""

import mmap
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sedcore.errors import InputError, counted

if TYPE_CHECKING:
    from av.container import InputContainer

BLOCK_SECONDS = 30
SLACK_SECONDS = 0.25
"""Codecs pad a recording by less than this."""
LONGEST_GAP_SECONDS = 600
UNKNOWN_SIZE = 0x7FFF_0000
"""Programs that stream a WAV put this much or more in its header."""
UNKNOWN_AIFF_SIZE = 0x7F00_0000
UNKNOWN_LONG_SIZE = 2**48
"""For the fields of 64 bits."""
FLAC_HEADER = b"fLaC\x00\x00\x00\x22"
LONGEST_OGG_PAGE = 65_307

Report = Callable[[str], None]
"""Is told what could not be read."""


class UnreadableAudioError(InputError):
    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(path, cause)
        self.path = path
        self.cause = cause

    def __str__(self) -> str:
        return f"Cannot read {self.path}: {self.cause}."


class Block(NamedTuple):
    rate: int
    samples: NDArray[np.float32]
    """(samples, channels)"""

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate


class _WavHeader(NamedTuple):
    seconds: float = 0.0
    is_stale: bool = False
    """More audio follows: the recorder stopped before it had updated the header."""


def decode(path: Path, report: Report) -> Iterator[Block]:
    import soundfile

    try:
        wav = _wav_header(path)
        if _stated_bytes(path) > path.stat().st_size + 1:  # a last byte may be padding
            report("its end is missing")
    except OSError as error:
        cause = str(error.strerror).lower() if path.exists() else "no such file"
        raise UnreadableAudioError(path, cause) from None
    promised, delivered, is_done = wav.seconds, 0.0, False
    with suppress(soundfile.LibsndfileError), _forward_only_file()(path) as file:
        if file.frames < UNKNOWN_LONG_SIZE:
            promised = max(promised, file.frames / file.samplerate)
        if file.format == "OGG" and not _ogg_is_closed(path):
            report("its end is missing")
        if not wav.is_stale and _packets_fit(path, file):
            size, left = BLOCK_SECONDS * file.samplerate, file.frames
            while len(samples := file.read(min(size, left), "float32", always_2d=True)):
                left -= len(samples)
                delivered += len(samples) / file.samplerate
                yield Block(file.samplerate, samples)
            is_done = delivered > 0
    if not is_done:
        skip, delivered = delivered, 0.0
        for block in _decode_with_ffmpeg(path, wav.is_stale, report):
            yield Block(block.rate, block.samples[max(0, round((skip - delivered) * block.rate)) :])
            delivered += block.seconds
    if not delivered:
        raise UnreadableAudioError(path, "it holds no samples")
    if delivered < promised - SLACK_SECONDS:
        report(f"{delivered:.1f} s could be read, of the {promised:.1f} s in its header")


def excerpt(path: Path, start: float, seconds: float) -> Block | None:
    """From about `start` on. None where the file cannot be entered there."""
    import av

    parts: list[Block] = []
    with suppress(av.FFmpegError), _open(path) as container:
        container.seek(round(start * av.time_base))
        for time, block in _frames(container):
            early = round((start - (start if time is None else time)) * block.rate)
            parts.append(Block(block.rate, block.samples[max(0, early) :]))
            if sum(part.seconds for part in parts) >= seconds:
                break
    whole = next(_joined(iter(parts)), None)
    return whole and Block(whole.rate, whole.samples[: round(seconds * whole.rate)])


@cache
def _forward_only_file() -> Any:
    import soundfile

    class ForwardOnly(soundfile.SoundFile):  # type: ignore[misc]
        def seekable(self) -> bool:
            """Or soundfile seeks after each read, which garbles the next frames of an MP3."""
            return False

    return ForwardOnly


def _wav_header(path: Path) -> _WavHeader:
    with path.open("rb") as file:
        if not re.fullmatch(b"RIFF....WAVE", file.read(12), re.DOTALL):
            return _WavHeader()
        bytes_a_second = 0
        while len(chunk := file.read(8)) == 8:
            size, start = int.from_bytes(chunk[4:], "little"), file.tell()
            if chunk[:4] == b"fmt ":
                bytes_a_second = int.from_bytes(file.read(12)[8:], "little")
            file.seek(start + size + size % 2)
            if chunk[:4] == b"data" and bytes_a_second:
                left, after = path.stat().st_size - file.tell(), file.read(4096)
                is_chunk = re.match(rb"(?!RIFF)[\w ]{4}", after) and (
                    int.from_bytes(after[4:8], "little") <= left
                )
                is_audio = not (is_chunk or after.startswith(b"ID3")) and (any(after) or not size)
                return _WavHeader(
                    size / bytes_a_second if size < UNKNOWN_SIZE else 0.0,
                    is_stale=is_audio and left > SLACK_SECONDS * bytes_a_second,
                )
    return _WavHeader()


def _stated_bytes(path: Path) -> int:
    """The size that an AIFF, CAF, W64 or RF64 file says it has, or 0. libsndfile does not tell."""
    with path.open("rb") as file:
        head, size = file.read(28), 0
        if re.match(b"FORM....AIF[FC]", head, re.DOTALL):
            size = 8 + int.from_bytes(head[4:8], "big")
            return size if size < UNKNOWN_AIFF_SIZE else 0
        if head.startswith(b"riff"):
            size = int.from_bytes(head[16:24], "little")
        elif head.startswith(b"RF64"):
            size = 8 + int.from_bytes(head[20:28], "little")
        elif head.startswith(b"caff"):
            size, chunk = 8, b""
            while size < path.stat().st_size and not chunk.startswith(b"data"):
                file.seek(size)
                chunk = file.read(12)
                size += 12 + int.from_bytes(chunk[4:], "big")
    return size if size < UNKNOWN_LONG_SIZE else 0


def _packets_fit(path: Path, file: Any) -> bool:
    """A compressed file is a chain of packets, whose length its header may only guess."""
    if file.format == "FLAC":
        return not _is_joined_flac(path)
    if file.format not in ("MP3", "OGG"):
        return True
    import av

    with suppress(av.FFmpegError), _open(path) as container:
        stream = container.streams.audio[0]
        ticks = sum(packet.duration or 0 for packet in container.demux(stream))
        seconds = float(ticks * (stream.time_base or 0))
        return bool(abs(seconds - file.frames / file.samplerate) <= SLACK_SECONDS)
    return True


def _is_joined_flac(path: Path) -> bool:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.rfind(FLAC_HEADER) > content.find(FLAC_HEADER)


def _ogg_is_closed(path: Path) -> bool:
    """Ogg states no length, but marks its last page."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - LONGEST_OGG_PAGE))
        page = file.read().rpartition(b"OggS\0")[2]
    if len(page) < 22 or not page[0] & 4:
        return False
    sizes_end = 22 + page[21]
    return len(page) >= sizes_end + sum(page[22:sizes_end])


def _open(path: Path, ignore_length: bool = False) -> "InputContainer":
    import av

    options = {"protocol_whitelist": "file", "ignore_length": str(int(ignore_length))}
    container = av.open(str(path.absolute()), options=options)
    if not container.streams.audio:
        container.close()
        raise UnreadableAudioError(path, "it holds no audio")
    return container


def _decode_with_ffmpeg(path: Path, ignore_length: bool, report: Report) -> Iterator[Block]:
    import av

    try:
        with _open(path, ignore_length) as container:
            start = 0.0 if container.format.name == "flac" else None  # others may begin at any time
            yield from _joined(_with_gaps_filled(_frames(container, report), start, report))
    except av.FFmpegError as error:
        raise UnreadableAudioError(path, str(error.strerror).lower()) from None


def _frames(
    container: "InputContainer", report: Report = lambda _: None
) -> Iterator[tuple[float | None, Block]]:
    """Each decoded frame with its time, where it has one."""
    import av

    converter = cache(lambda *_: av.AudioResampler("flt"))
    damaged, reached = [], 0.0
    try:
        for packet in container.demux(container.streams.audio[0]):
            try:
                frames = packet.decode()
            except av.FFmpegError:
                damaged.append(reached)
                continue
            for frame in frames:
                kind = frame.format.name, frame.layout.name, frame.sample_rate
                for floats in converter(*kind).resample(frame):
                    samples = np.asarray(floats.to_ndarray(), np.float32).reshape(
                        floats.samples, -1
                    )
                    reached += floats.samples / floats.sample_rate
                    yield frame.time, Block(floats.sample_rate, samples)
    except av.FFmpegError:
        if not reached:
            raise
        report(f"nothing could be read after {reached:.1f} s")
    if damaged and reached:
        packets = counted(len(damaged), "packet")
        report(f"{packets} could not be decoded, the first at {damaged[0]:.1f} s")


def _with_gaps_filled(
    frames: Iterator[tuple[float | None, Block]], expected: float | None, report: Report
) -> Iterator[Block]:
    """Silence stands in for what is lost, so that later sounds stay where their labels are."""
    lost = 0.0
    for time, block in frames:
        gap = 0.0 if time is None or expected is None else time - expected
        if 0.02 < gap < LONGEST_GAP_SECONDS:
            lost += gap
            shape = round(gap * block.rate), block.samples.shape[1]
            yield Block(block.rate, np.zeros(shape, np.float32))
        yield block
        start = expected if time is None else time
        expected = None if start is None else start + block.seconds
    if lost > SLACK_SECONDS:
        report(f"silence stands in for {lost:.1f} s that are missing")


def _joined(parts: Iterator[Block]) -> Iterator[Block]:
    for (rate, _), alike in groupby(parts, lambda part: (part.rate, part.samples.shape[1])):
        waiting, seconds = [], 0.0
        for part in alike:
            waiting.append(part.samples)
            if (seconds := seconds + part.seconds) >= BLOCK_SECONDS:
                yield Block(rate, np.concatenate(waiting))
                waiting, seconds = [], 0.0
        if waiting:
            yield Block(rate, np.concatenate(waiting))
