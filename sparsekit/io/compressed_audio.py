"""The stored form of compressed audio: one object, in a file of its own or after a key in a Kaldi archive.

A header, its CRC-32 (which covers the chunks too), then the chunks. A chunk is its length in samples and, for each
channel, a count of bytes and those bytes; what they mean depends on the method. Numbers are little-endian.
From version 2 on, a channel of no bytes repeats the one before it, as mono saved as stereo does.

A decode pipe imports this module, so it imports little itself.
"""

import itertools
import struct
import tempfile
import weakref
import zlib
from collections.abc import Iterable, Iterator
from typing import IO, BinaryIO, NamedTuple, Self

from sparsekit.errors import SparsekitError
from sparsekit.io.wave_header import MAX_RATE, MIN_RATE

MAGIC = b"\0DRT"
VERSION = 2
ADAPTIVE_METHOD = 16  # the first of the methods that version 2 added
MAX_CHANNELS = 1024
MAX_CHUNK_LENGTH = 1 << 19
MAX_CHUNK_SAMPLES = 1 << 22  # over all channels

_HEADER = struct.Struct("<4sBBHIQQ")  # magic, version, method, channels, rate, length, bytes of chunks
_NUMBER = struct.Struct("<I")
HEADER_BYTES = _HEADER.size + _NUMBER.size
_PIECE_BYTES = 1 << 20
_MOST_BYTES_A_SAMPLE = 20  # with the chunks' own overhead
REPLACED = "the archive was replaced, or is damaged; restore it, or if it was moved, run sparsekit fix-data-dir"
_DAMAGED = "the file is damaged, so restore it or compress the original again"


class Chunk(NamedTuple):
    length: int
    channels: list[bytes]


def chunk_overhead(channels: int) -> int:
    """The bytes that a chunk takes besides its channels' own."""
    return _NUMBER.size * (1 + channels)


class CompressedAudio:
    """One recording's coded chunks, kept in memory or, when they are many, in a temporary file."""

    def __init__(self, method: int, rate: int, channels: int) -> None:
        if not (1 <= channels <= MAX_CHANNELS and MIN_RATE <= rate <= MAX_RATE):
            limits = f"1 to {MAX_CHANNELS} channels at {MIN_RATE} to {MAX_RATE} Hz"
            raise SparsekitError(f"has {channels} channels at {rate} Hz, but the stored form holds {limits}")
        self.method, self.rate, self.channels = method, rate, channels
        self.length = self._body_bytes = 0
        self._crc: int | None = None
        self._body: IO[bytes] = tempfile.SpooledTemporaryFile(16 * _PIECE_BYTES)  # noqa: SIM115 (closed below)
        weakref.finalize(self, self._body.close)

    @property
    def stored_bytes(self) -> int:
        return HEADER_BYTES + self._body_bytes

    @property
    def checksum(self) -> str:
        """The CRC-32 as 8 hexadecimal digits, by which a decode pipe knows its recording."""
        return f"{self._checksum():08x}"

    @staticmethod
    def declared_bytes(head: bytes) -> int:
        """The size that an object's first bytes declare, unchecked."""
        return HEADER_BYTES + _HEADER.unpack_from(head.ljust(HEADER_BYTES, b"\0"))[-1]

    def append(self, chunk: Chunk) -> None:
        channels = chunk.channels
        if _version_of(self.method) > 1:
            channels = [b"" if data == before else data for before, data in itertools.pairwise([b"", *channels])]
        self._extend([_NUMBER.pack(chunk.length), *(_NUMBER.pack(len(data)) + data for data in channels)])
        self.length += chunk.length

    def chunks(self) -> Iterator[Chunk]:
        position = 0
        while position < self._body_bytes:
            self._body.seek(position)
            length = self._take_number()
            if not 0 < length <= min(MAX_CHUNK_LENGTH, MAX_CHUNK_SAMPLES // self.channels):
                raise SparsekitError(f"declares a chunk of {length} samples, outside the limits; {_DAMAGED}")
            channels = [self._take(self._take_number(), 16 * length + 4096) for _ in range(self.channels)]
            for channel in range(1, self.channels) if _version_of(self.method) > 1 else ():
                channels[channel] = channels[channel] or channels[channel - 1]
            position = self._body.tell()
            yield Chunk(length, channels)

    @classmethod
    def read(cls, stream: BinaryIO, checksum: str = "") -> Self:
        """Take one object from a stream. It is checked whole first, so that no damaged sample is ever handed on.

        If a `checksum` is given, any recording that has another is refused.
        """
        head = stream.read(HEADER_BYTES)
        if checksum and _checksum_in(head) != checksum and len(head) == HEADER_BYTES:
            raise SparsekitError(f"is not the recording with the checksum {checksum}; {REPLACED}")
        if not MAGIC.startswith(head[: len(MAGIC)]):
            raise SparsekitError("is not compressed audio; name a file, or an ARCHIVE:OFFSET, that sparsekit wrote")
        if len(head) < HEADER_BYTES:
            raise SparsekitError("ends within its header; it was cut short, so restore it")
        _, version, method, channels, rate, length, size = _HEADER.unpack_from(head)
        if version != _version_of(method):
            raise SparsekitError(f"has format version {version} and method {method}; upgrade sparsekit, or {_DAMAGED}")
        audio = cls(method, rate, channels)
        audio.length = length
        if size > channels * (_MOST_BYTES_A_SAMPLE * length + 8192):  # or the rest of the archive would be read
            raise SparsekitError(f"declares {size} bytes for {length} samples; {_DAMAGED}")
        audio._extend(_read_pieces(stream, size))
        if audio._body_bytes < size:
            raise SparsekitError(f"ends after {audio._body_bytes} of {size} bytes; it was cut short, so restore it")
        if audio.checksum != _checksum_in(head):
            raise SparsekitError(f"does not match its checksum; {_DAMAGED}")
        if (found := sum(chunk.length for chunk in audio.chunks())) != length:
            raise SparsekitError(f"declares {length} samples but holds {found}; {_DAMAGED}")
        return audio

    def write(self, stream: BinaryIO) -> None:
        stream.write(self._header() + _NUMBER.pack(self._checksum()))
        stream.writelines(self._pieces())

    def _header(self) -> bytes:
        shape = self.channels, self.rate, self.length
        return _HEADER.pack(MAGIC, _version_of(self.method), self.method, *shape, self._body_bytes)

    def _checksum(self) -> int:
        if self._crc is None:
            self._crc = zlib.crc32(self._header())
            for piece in self._pieces():
                self._crc = zlib.crc32(piece, self._crc)
        return self._crc

    def _pieces(self) -> Iterator[bytes]:
        self._body.seek(0)
        return _read_pieces(self._body, self._body_bytes)

    def _extend(self, pieces: Iterable[bytes]) -> None:
        self._body.seek(self._body_bytes)
        self._crc = None
        for piece in pieces:
            self._body_bytes += self._body.write(piece)

    def _take_number(self) -> int:
        return int.from_bytes(self._take(_NUMBER.size, _NUMBER.size), "little")

    def _take(self, size: int, limit: int) -> bytes:
        if size > min(limit, self._body_bytes - self._body.tell()):
            raise SparsekitError(f"declares more bytes in a chunk than it can hold; {_DAMAGED}")
        return self._body.read(size)


def declared_checksum(path: str, offset: int) -> str | None:
    """The checksum in the header of the object at this place, if there is one. The audio is not read."""
    try:
        with open(path, "rb", buffering=0) as stream:
            stream.seek(offset)
            return _checksum_in(stream.read(HEADER_BYTES))
    except OSError, ValueError:
        return None


def _version_of(method: int) -> int:
    return VERSION if method >= ADAPTIVE_METHOD else 1


def _checksum_in(head: bytes) -> str | None:
    is_header = len(head) == HEADER_BYTES and head.startswith(MAGIC)
    return f"{_NUMBER.unpack_from(head, _HEADER.size)[0]:08x}" if is_header else None


def write_compressed(stream: BinaryIO, audio: CompressedAudio, binary: bool = True) -> None:
    """The writer for a `TableWriter`."""
    if not binary:
        raise SparsekitError("compressed audio has no text form; remove ',t' from the specifier")
    audio.write(stream)


def _read_pieces(stream: IO[bytes], size: int) -> Iterator[bytes]:
    while piece := stream.read(min(size, _PIECE_BYTES)):
        size -= len(piece)
        yield piece
