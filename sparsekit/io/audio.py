"""Audio files, pipes and wave archives. Samples are float32 on the 16-bit scale, as in Kaldi."""

import os
import struct
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from io import BufferedReader
from typing import IO, BinaryIO

import numpy as np
import soundfile

from sparsekit.errors import SparsekitError, located
from sparsekit.io.streams import is_plain_file, open_file, open_input, read_exactly

FULL_SCALE = 32768.0
BLOCK_SAMPLES = 1 << 20
MIN_RATE, MAX_RATE = 1_000, 768_000
_STREAMED_SIZES = (0, 0x7FFFF000, 0xFFFFFFFF)  # what programs declare when they write to a pipe
_SPOOL_BYTES = 1 << 25


class Audio:
    """An open recording, read in blocks of shape (samples, channels). `length` counts the samples of one channel."""

    rate: int
    channels: int
    length: int

    def blocks(self, size: int = BLOCK_SAMPLES) -> Iterator[np.ndarray]:
        """Yield the whole recording from its start, in blocks of about `size` samples."""
        raise NotImplementedError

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
    """Any other format that libsndfile knows, told by its content."""

    def __init__(self, stream: IO[bytes], name: str) -> None:
        self._name = name
        stream.seek(0)
        try:
            self._file = soundfile.SoundFile(stream)
        except (soundfile.SoundFileError, TypeError):
            raise SparsekitError("is not WAV, SPHERE, FLAC, MP3 or Ogg audio, or is damaged; convert it") from None
        self.rate, self.channels, self.length = self._file.samplerate, self._file.channels, self._file.frames

    def blocks(self, size: int = BLOCK_SAMPLES) -> Iterator[np.ndarray]:
        found = 0
        try:
            if self._file.tell():
                self._file.seek(0)
            while len(block := self._file.read(min(size, self.length), dtype="float32", always_2d=True)):
                if not np.isfinite(block).all():
                    raise SparsekitError(f"{self._name}: holds NaN or infinite samples; make the audio again")
                found += len(block)
                yield block * np.float32(FULL_SCALE)
        except soundfile.SoundFileError as error:
            raise SparsekitError(f"{self._name}: is damaged ({error}); copy it again") from None
        if found < self.length and self._file.format != "MP3":  # an MP3's length is only an estimate
            raise SparsekitError(f"{self._name}: {_cut_short(found, self.length, 'samples')}")


def _cut_short(found: int, declared: int, unit: str) -> str:
    return f"holds {found} of the {declared} {unit} that its header declares; it was cut short, so copy it again"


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
    return _open_seekable(_spool(stream, header, None if size in _STREAMED_SIZES else size), "wave")


def _spool(stream: BinaryIO, head: bytes, size: int | None) -> IO[bytes]:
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
        with located(name):
            audio = _recognise(stream, name)
            if not MIN_RATE <= audio.rate <= MAX_RATE:
                raise SparsekitError(f"declares {audio.rate} Hz, outside {MIN_RATE} to {MAX_RATE}; mend its header")
    except BaseException:
        stream.close()
        raise
    weakref.finalize(audio, stream.close)
    return audio


def _recognise(stream: IO[bytes], name: str) -> Audio:
    head = stream.read(1024)
    if not head:
        raise SparsekitError("is empty (0 bytes); replace it or remove its entry")
    if head.startswith(b"RIFF") and head[8:12] == b"WAVE":
        return _open_riff(stream, name, is_streamed=int.from_bytes(head[4:8], "little") in _STREAMED_SIZES)
    if not head.startswith(b"NIST_1A"):
        return _SoundFile(stream, name)
    if b"shorten" in head:
        raise SparsekitError(f"is shorten-compressed SPHERE; in wav.scp write: KEY sph2pipe -f wav -p {name} |")
    audio = _SoundFile(stream, name)
    declared = head.partition(b"sample_count -i ")[2].split()[:1]
    if declared and declared[0].isdigit() and int(declared[0]) > audio.length * audio.channels:
        raise SparsekitError(_cut_short(audio.length, int(declared[0]), "samples"))
    return audio


def _open_riff(stream: IO[bytes], name: str, *, is_streamed: bool) -> Audio:
    """Walk the chunks to the data, whose declared size libsndfile does not check."""
    end = stream.seek(0, os.SEEK_END)
    position, encoding, channels, rate, bits = 12, 0, 0, 0, 0
    while position + 8 <= end:
        stream.seek(position)
        chunk, size = struct.unpack("<4sI", stream.read(8))
        position += 8
        if chunk == b"fmt " and position + 16 <= end:
            encoding, channels, rate, bits = struct.unpack("<HHI6xH", stream.read(16))
        elif chunk == b"data":
            present = end - position
            if size > present and not (is_streamed or size in _STREAMED_SIZES):
                raise SparsekitError(_cut_short(present, size, "bytes"))
            if (encoding, bits) == (1, 16) and channels:
                return PcmWave(stream, rate, channels, min(size or present, present))
            if size == 0 and present:
                raise SparsekitError("declares no samples but holds some; rewrite it as 16-bit PCM")
            return _SoundFile(stream, name)
        position += size + size % 2
    raise SparsekitError("is a WAV file with no data; it was cut short, so copy it again")


def _wave_header(length: int, rate: int, channels: int = 1) -> bytes:
    """The 44 bytes before 16-bit samples. Past RIFF's 4 GiB the sizes say: read to the end."""
    size = 2 * channels * length
    sizes = (size + 36, size) if size + 36 < 0xFFFFFFFF else (0xFFFFFFFF, 0xFFFFFFFF)
    layout = struct.pack("<IHHIIHH", 16, 1, channels, rate, 2 * channels * rate, 2 * channels, 16)
    return b"RIFF%bWAVEfmt %bdata%b" % (struct.pack("<I", sizes[0]), layout, struct.pack("<I", sizes[1]))


def to_pcm16(samples: np.ndarray) -> np.ndarray:
    """Round to 16-bit integers; loud samples clip and never wrap."""
    if samples.dtype == "<i2":
        return samples
    return np.clip(np.rint(samples), -FULL_SCALE, FULL_SCALE - 1).astype("<i2")


def write_wave(stream: BinaryIO, samples: np.ndarray, rate: int) -> None:
    """Write samples of shape (n,) or (n, channels) as the 16-bit RIFF that Kaldi reads."""
    write_wave_blocks(stream, [samples], len(samples), rate, samples.shape[1] if samples.ndim == 2 else 1)


def write_wave_blocks(
    stream: BinaryIO, blocks: Iterable[np.ndarray], length: int, rate: int, channels: int = 1
) -> None:
    stream.write(_wave_header(length, rate, channels))
    stream.writelines(to_pcm16(block).tobytes() for block in blocks)
