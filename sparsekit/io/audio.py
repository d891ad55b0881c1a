"""Audio files, pipes and wave archives. Samples are float32 on the 16-bit scale, as in Kaldi."""

import logging
import math
import os
import re
import struct
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from io import BufferedReader
from typing import IO, BinaryIO

import numpy as np
import soundfile

from sparsekit.errors import SparsekitError, located
from sparsekit.io import audio_lengths
from sparsekit.io.blocks import regroup
from sparsekit.io.long_arrays import MOST_HELD_VALUES
from sparsekit.io.outputs import note_recording
from sparsekit.io.streams import is_plain_file, open_file, open_input, read_exactly
from sparsekit.io.wave_header import MAX_RATE, MIN_RATE, SAMPLE_BYTES, wave_header
lazy from sparsekit.io.ffmpeg import Decoder

log = logging.getLogger(__name__)

FULL_SCALE = 32768.0
MOST_LEVEL = FULL_SCALE * 2**32  # a frame's power then still fits float32
BLOCK_SAMPLES = 1 << 20
_SPOOL_BYTES = 1 << 25
_WIDE_SUBTYPES = ("PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ALAC_20", "ALAC_24", "ALAC_32")
_SAMPLE_FORMATS = {  # of libsndfile's subtypes; all others fit 16 bits
    **dict.fromkeys(("PCM_24", "ALAC_20", "ALAC_24", "DWVW_24"), "int24"),
    **dict.fromkeys(("PCM_32", "ALAC_32"), "int32"),
    **dict.fromkeys(("FLOAT", "VORBIS", "OPUS"), "float32"),
    "DOUBLE": "float64",
}
_UNKNOWN_LENGTH = (1 << 63) - 1  # libsndfile's SF_COUNT_MAX
# sox estimates the length of an MP3 that it converts to a pipe, and may be a frame or so out.
_ESTIMATE_SECONDS, _ESTIMATE_SHARE = 0.08, 0.01
# A chunk of odd size is followed by a byte of padding, which some writers leave out.
_UNPADDED_CHUNK = re.compile(rb"(?!.(?:data|fmt |fact|LIST|JUNK|bext|PEAK))[A-Za-z][\w ]{3}", re.DOTALL)
_CHUNK_OR_TAG = re.compile(rb"\0?(?:[\w ]{4}...[\0-\x0f]|ID3|TAG|APETAGEX)|\0*\Z", re.DOTALL)


class Audio:
    """An open recording, read in blocks of shape (samples, channels). `length` counts the samples of one channel.

    `name` is its key or file, for warnings. `is_wide` says that it is stored exactly, in more than 16 bits.
    `sample_format` is the format of a WAV file that would hold its very samples.
    """

    rate: int
    channels: int
    length: int
    name = "audio"
    is_wide = False
    sample_format = "int16"

    def blocks(self, size: int = BLOCK_SAMPLES) -> Iterator[np.ndarray]:
        """Yield the whole recording from its start, in blocks of about `size` samples."""
        raise NotImplementedError

    def exact_blocks(self) -> Iterator[np.ndarray]:
        """Like `blocks`, but of whatever type loses nothing: float32 would round the formats int32 and float64."""
        return self.blocks()

    def read(self) -> np.ndarray:
        """The whole recording."""
        blocks = list(self.blocks()) or [np.zeros((0, self.channels), np.float32)]
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)


class PcmWave(Audio):
    """16-bit RIFF, read directly: libsndfile takes a streamed header's size of 0 for an empty recording."""

    def __init__(self, stream: IO[bytes], rate: int, channels: int, size: int) -> None:
        self._stream, self._start = stream, stream.tell()
        self.rate, self.channels, self.length = rate, channels, size // (2 * channels)

    def blocks(self, size: int = BLOCK_SAMPLES) -> Iterator[np.ndarray]:
        return (self.stretch(start, min(start + size, self.length)) for start in range(0, self.length, size))

    def stretch(self, start: int, stop: int) -> np.ndarray:
        """These samples, without reading those before them."""
        self._stream.seek(self._start + 2 * self.channels * start)
        data = self._stream.read(2 * self.channels * (stop - start))
        return np.frombuffer(data, "<i2").reshape(-1, self.channels).astype(np.float32)


class _SoundFile(Audio):
    """What libsndfile reads, and knows the length of."""

    def __init__(self, file: soundfile.SoundFile, name: str) -> None:
        self._file, self.name, self.is_wide = file, name, file.subtype in _WIDE_SUBTYPES
        self.rate, self.channels, self.length = file.samplerate, file.channels, file.frames
        self.sample_format = _SAMPLE_FORMATS.get(file.subtype, "int16")
        audio_lengths.check_logged_size(file.extra_info)
        if file.format == "FLAC":
            try:
                file.seek(self.length - 1)
            except soundfile.SoundFileError:
                raise SparsekitError("lacks its last FLAC frame; it was cut short, so copy it again") from None

    def blocks(self, size: int = BLOCK_SAMPLES) -> Iterator[np.ndarray]:
        return self._blocks(size, "float32", _scaled)

    def exact_blocks(self) -> Iterator[np.ndarray]:
        return self._blocks(BLOCK_SAMPLES, "float64", partial(_scaled, most=float(np.finfo(np.float32).max)))

    def _blocks(self, size: int, dtype: str, scaled: Callable[[np.ndarray], np.ndarray]) -> Iterator[np.ndarray]:
        found = 0
        with located(self.name):
            try:
                if self._file.tell():
                    self._file.seek(0)
                while len(block := self._file.read(min(size, self.length), dtype=dtype, always_2d=True)):
                    found += len(block)
                    yield scaled(block)
            except soundfile.SoundFileError as error:
                raise SparsekitError(f"is damaged ({error}); copy it again") from None
            if found < self.length:
                raise audio_lengths.cut_short(found, self.length, "samples")


class _Ffmpeg(Audio):
    """The rest. Only decoding tells its length, so a short recording is kept, and a long one decoded again."""

    def __init__(self, stream: IO[bytes], name: str, *, to_end: bool = False) -> None:
        self._decoder = lambda: Decoder(stream, to_end)
        first = self._decoder()
        if first.tracks > 1:
            log.warning("%s: has %d audio tracks; using the first", name, first.tracks)
        self.rate, self.channels, self.is_wide, self.length = first.rate, first.channels, not first.is_lossy, 0
        self._held: list[np.ndarray] = []
        for block in map(_scaled, first.blocks()):
            self.length += len(block)
            self._held = [*self._held, block] if self.length * self.channels <= MOST_HELD_VALUES else []
        self.sample_format = first.sample_format

    def blocks(self, size: int = BLOCK_SAMPLES) -> Iterator[np.ndarray]:
        return regroup(self._held or map(_scaled, self._decoder().blocks()), size)

    def exact_blocks(self) -> Iterator[np.ndarray]:
        fits_float32 = self.sample_format not in ("int32", "float64")
        return self.blocks() if fits_float32 else map(_scaled, self._decoder().blocks("dbl"))


def _scaled(block: np.ndarray, most: float = MOST_LEVEL) -> np.ndarray:
    check_level(block, most / FULL_SCALE, full_scale=1)
    return block * np.float32(FULL_SCALE)


def check_level(block: np.ndarray, most: float = MOST_LEVEL, full_scale: float = FULL_SCALE) -> None:
    peak = float(np.maximum(block.max(initial=0), -block.min(initial=0)))
    if not math.isfinite(peak):
        raise SparsekitError("holds NaN or infinite samples; make the audio again")
    if peak > most:
        raise SparsekitError(f"peaks at {peak / full_scale:.3g} times full scale, which overflows; scale it down")


def open_audio(rxfilename: str) -> Audio:
    """Open a `wav.scp` value: a file, `command |`, or an offset into a wave archive."""
    if is_plain_file(rxfilename) and os.path.isfile(rxfilename):
        return _open_seekable(open_file(rxfilename), rxfilename)
    with open_input(rxfilename) as stream:
        if not rxfilename.endswith("|") and not is_plain_file(rxfilename):
            with located(rxfilename):
                return read_wave(stream)
        spool = _spool(stream, b"", None)
    return _open_seekable(spool, rxfilename)


def read_wave(stream: BufferedReader) -> Audio:
    """Take one RIFF object from an archive."""
    header = bytes(read_exactly(stream, 8))
    if not header.startswith(b"RIFF"):
        raise SparsekitError("is not a RIFF wave; for a list of audio files, write 'scp:' before its name")
    size = int.from_bytes(header[4:], "little")
    return _open_seekable(_spool(stream, header, None if size in (0, 0xFFFFFFFF) else size), "wave")


def _spool(stream: IO[bytes], head: bytes, size: int | None) -> IO[bytes]:
    """Copy `size` bytes, or all, to where they can be sought: memory, or a temporary file when they are many."""
    spool = tempfile.SpooledTemporaryFile(_SPOOL_BYTES)  # noqa: SIM115 (it lives as long as its Audio)
    spool.write(head)
    end = 1 << 62 if size is None else len(head) + size
    while chunk := stream.read(min(end - spool.tell(), 1 << 20)):
        spool.write(chunk)
    spool.seek(0)
    return spool


def _open_seekable(stream: IO[bytes], name: str) -> Audio:
    try:
        note_recording(stream)
        with located(name):
            audio = _recognise(stream, name)
            if not MIN_RATE <= audio.rate <= MAX_RATE:
                raise SparsekitError(f"declares {audio.rate} Hz, outside {MIN_RATE} to {MAX_RATE}; mend its header")
    except BaseException:
        stream.close()
        raise
    audio.name = name
    weakref.finalize(audio, stream.close)
    return audio


def _recognise(stream: IO[bytes], name: str) -> Audio:
    head = stream.read(1024)
    if not head:
        raise SparsekitError("is empty (0 bytes); replace it or remove its entry")
    if head.startswith(b"RIFF") and head[8:12] == b"WAVE":
        return _open_riff(stream, name, riff_size=int.from_bytes(head[4:8], "little"))
    if head.startswith((b"ID3", b"\xff")):  # libsndfile stops at its estimate of an MP3's length
        return _Ffmpeg(stream, name)
    if head.startswith(b"OggS") and audio_lengths.count_ogg_streams(stream) > 1:
        return _Ffmpeg(stream, name)  # and at the end of the first of several streams
    if not head.startswith(b"NIST_1A"):
        return _open_decoded(stream, name)
    if b"shorten" in head:
        raise SparsekitError(f"is shorten-compressed SPHERE; in wav.scp write: KEY sph2pipe -f wav -p {name} |")
    audio = _open_decoded(stream, name)
    audio_lengths.check_sphere(head, audio.length, audio.channels)
    return audio


def _open_decoded(stream: IO[bytes], name: str) -> Audio:
    stream.seek(0)
    try:
        file = soundfile.SoundFile(stream)
    except soundfile.SoundFileError, TypeError:
        return _Ffmpeg(stream, name)
    is_streamed = file.frames == _UNKNOWN_LENGTH or (not file.frames and file.format in ("RF64", "CAF"))
    if is_streamed or file.subtype.startswith("MPEG") or not file.seekable():
        to_end = file.format == "RF64"
        file.close()
        return _Ffmpeg(stream, name, to_end=to_end)
    audio = _SoundFile(file, name)
    if file.format == "FLAC" and audio_lengths.flac_runs_on(stream, audio.length):
        file.close()
        return _Ffmpeg(stream, name)
    return audio


def _open_riff(stream: IO[bytes], name: str, riff_size: int) -> Audio:
    """Walk the chunks to the data, whose declared size libsndfile does not check."""
    end = stream.seek(0, os.SEEK_END)
    position, encoding, channels, rate, byte_rate, bits = 12, 0, 0, 0, 0, 0
    layout, is_padded = b"", True
    while position + 8 <= end:
        stream.seek(position)
        chunk, size = struct.unpack("<4sI", stream.read(8))
        position += 8
        if chunk == b"fmt " and position + 16 <= end:
            layout = stream.read(max(16, min(size, 256)))
            encoding, channels, rate, byte_rate, bits = struct.unpack_from("<HHII2xH", layout)
        elif chunk == b"data":
            present = end - position
            slack = _ESTIMATE_SECONDS * byte_rate + _ESTIMATE_SHARE * size if name.endswith("|") else 0
            if size > present + slack and not (audio_lengths.is_placeholder(size) or riff_size in (0, 0xFFFFFFFF)):
                raise audio_lengths.cut_short(present, size, "bytes")
            runs_on = size < present and (not size or (riff_size + 8 < end and _holds_audio(stream, position + size)))
            if (encoding, bits) == (1, 16) and channels:
                stream.seek(position)
                return PcmWave(stream, rate, channels, present if runs_on else min(size, present))
            if not is_padded:  # the libraries would lose their way, so they get the two chunks that matter
                stream.seek(position - 8)
                head = b"WAVEfmt " + struct.pack("<I", len(layout)) + layout + bytes(len(layout) % 2)
                stream = _spool(
                    stream, b"RIFF" + struct.pack("<I", min(len(head) + 8 + present, 0xFFFFFFFF)) + head, None
                )
            return _Ffmpeg(stream, name, to_end=True) if runs_on else _open_decoded(stream, name)
        position = stream.seek(position + size)
        if size % 2 and _UNPADDED_CHUNK.match(stream.read(5)):
            is_padded = False
        else:
            position += size % 2
    raise SparsekitError("is a WAV file with no data; it was cut short, so copy it again")


def _holds_audio(stream: IO[bytes], position: int) -> bool:
    """Whether samples go on past their declared end, as a recorder that crashed or a very long pipe leaves them."""
    stream.seek(position)
    rest = stream.read(1 << 20)
    return len(rest) > 1024 and not _CHUNK_OR_TAG.match(rest)


def to_pcm16(samples: np.ndarray) -> np.ndarray:
    """Round to 16-bit integers; loud samples clip and never wrap."""
    if samples.dtype == "<i2":
        return samples
    return np.clip(np.rint(samples), -FULL_SCALE, FULL_SCALE - 1).astype("<i2")


def check_fits_pcm16(blocks: Iterable[np.ndarray], remedy: str) -> None:
    """Refuse samples that 16 bits would clip, or whose rounding would leave an error within 20 dB of them."""
    peak = power = error = 0.0
    for block in blocks:
        values = block.astype(np.float64)
        peak = max(peak, np.abs(values).max(initial=0))
        power, error = power + np.square(values).sum(), error + np.square(values - np.rint(values)).sum()
    if peak > FULL_SCALE:
        raise SparsekitError(
            f"peaks at {peak / FULL_SCALE:.6g} times full scale, so 16-bit samples would clip it; {remedy}"
        )
    if 100 * error > power:
        raise SparsekitError(
            f"peaks at {peak:.3g} on the 16-bit scale of +-32768, so it would be rounded away; {remedy}"
        )


def fit_for_pcm16(audio: Audio) -> Audio:
    """The recording, if 16 bits can hold it. A lossy decoder's overshoot is no part of it, and may clip."""
    if audio.is_wide:
        check_fits_pcm16(audio.blocks(), "scale it so that it peaks just under full scale")
    return audio


def write_wave(stream: BinaryIO, samples: np.ndarray, rate: int) -> None:
    """Write samples of shape (n,) or (n, channels) as the 16-bit RIFF that Kaldi reads."""
    write_wave_blocks(stream, [samples], len(samples), rate, samples.shape[1] if samples.ndim == 2 else 1)


def write_wave_blocks(
    stream: BinaryIO, blocks: Iterable[np.ndarray], length: int, rate: int, channels: int = 1
) -> None:
    stream.write(wave_header(length, rate, channels))
    stream.writelines(to_pcm16(block).tobytes() for block in blocks)


def write_exact_wave(stream: BinaryIO, audio: Audio) -> None:
    """Write a recording in its own sample format. Kaldi reads only int16."""
    sample_format, width = audio.sample_format, SAMPLE_BYTES[audio.sample_format]
    stream.write(wave_header(audio.length, audio.rate, audio.channels, sample_format))
    for block in audio.exact_blocks():
        if sample_format == "int16":
            stream.write(to_pcm16(block).tobytes())
        elif sample_format.startswith("float"):
            stream.write((block / FULL_SCALE).astype(f"<f{width}").tobytes())
        else:
            words = (block * 65536.0).astype("<i4").reshape(-1, 1)
            stream.write(words.view(np.uint8)[:, 4 - width :].tobytes())
    stream.write(bytes(width * audio.channels * audio.length % 2))  # RIFF pads a chunk to an even size
