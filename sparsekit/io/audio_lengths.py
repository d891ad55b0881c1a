"""Whether an audio file holds all that it declares. Decoders hand over what they find and do not say."""

import os
import re
import struct
from typing import IO

from sparsekit.errors import SparsekitError

# Writers to a pipe declare 0 or about 2 or 4 GiB: sox 0x7FFFF000 in whole blocks (0x7F000000 in AIFF), lame 0x7FFFFFFF.
_PLACEHOLDERS = (range(1), range(0x7EFF_0000, 0x8001_0000), range(0xFFFF_0000, 1 << 32))
# How libsndfile logs the outer size of an AIFF, RIFX, Wave64, RF64 or AU file that is of another size.
_WRONG_SIZE = re.compile(r"^ *(?:FORM|RIFX|riff|Riff size|Data Size) *: (\d+) \(should be (\d+)\)", re.MULTILINE)
_SLOPPY_BYTES = 8  # some writers count the outer chunk's own header
_OGG_PAGE = struct.Struct("<5xB20xB")  # flags, and the count of segments (RFC 3533)
_FIRST_PAGE, _LAST_PAGE = 2, 4
_MP3_FRAME_COUNT = re.compile(rb"(?:(?:Xing|Info)\0\0\0[\x01\x03\x07\x0f]|VBRI\0\x01.{8})(.{4})", re.DOTALL)
_FLAC_TAIL_BYTES = 1 << 16
_MAX_MP3_FRAME_BYTES = 1441
_MPEG1_KBPS = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0)
_MPEG2_KBPS = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0)


def cut_short(found: int, declared: int, unit: str) -> SparsekitError:
    return SparsekitError(
        f"holds {found} of the {declared} {unit} that its header declares; it was cut short, so copy it again"
    )


def is_placeholder(size: int) -> bool:
    """Whether a declared size only means: read to the end."""
    return any(size in sizes for sizes in _PLACEHOLDERS)


def check_logged_size(libsndfile_log: str) -> None:
    if found := _WRONG_SIZE.search(libsndfile_log):
        declared, present = map(int, found.groups())
        if declared > present + _SLOPPY_BYTES and not is_placeholder(declared):
            raise cut_short(present, declared, "bytes")


def check_sphere(header: bytes, length: int, channels: int) -> None:
    """`sample_count` is that of one channel, though some writers sum the channels."""
    found = re.search(rb"sample_count -i (\d+)", header)
    if found and length < int(found[1]) != length * channels:
        raise cut_short(length, int(found[1]), "samples")


def count_ogg_streams(stream: IO[bytes]) -> int:
    """Walk the pages, the last of which must be whole and must end its stream."""
    end, position, flags, count = stream.seek(0, os.SEEK_END), stream.seek(0), 0, 0
    while len(header := stream.read(_OGG_PAGE.size)) == _OGG_PAGE.size and header.startswith(b"OggS"):
        flags, segments = _OGG_PAGE.unpack(header)
        count += bool(flags & _FIRST_PAGE)
        position = stream.seek(position + _OGG_PAGE.size + segments + sum(stream.read(segments)))
    if position > end or not flags & _LAST_PAGE:
        raise SparsekitError(
            "lacks the last page of its Ogg stream; it was cut short, so copy it again, or convert it to WAV"
        )
    return count


def flac_runs_on(stream: IO[bytes], length: int) -> bool:
    """Whether a FLAC file goes on past its declared length. Call this when a decoder has sought its last sample."""
    position, end = stream.tell(), stream.seek(0, os.SEEK_END)
    stream.seek(8)
    block_size = int.from_bytes(stream.read(2))
    stream.seek(max(0, end - _FLAC_TAIL_BYTES))
    tail = stream.read()
    stream.seek(position)
    starts = reversed([sync.start() for sync in re.finditer(rb"\xff[\xf8\xf9]", tail)])
    ends = (_flac_frame_end(tail[start : start + 16].ljust(16, b"\0"), block_size) for start in starts)
    return position < end or next(filter(None, ends), 0) > length


def _flac_frame_end(header: bytes, block_size: int) -> int:
    """The number of samples up to a frame's end, or 0 if this is no frame's header (RFC 9639, section 9.1)."""
    ones = 8 - (~header[4] & 0xFF).bit_length()  # the number is coded as in UTF-8
    number, at = header[4] & 0x7F >> ones, 4 + min(max(ones, 1), 7)
    for byte in header[5:at]:
        number = number << 6 | byte & 0x3F
    code, extra = header[2] >> 4, {6: 1, 7: 2}.get(header[2] >> 4, 0)
    size = int.from_bytes(header[at : at + extra]) + 1 if extra else 1 << code if code > 7 else 144 << code
    crc = 0
    for byte in header[: at + extra + {12: 1, 13: 2, 14: 2}.get(header[2] & 15, 0) + 1]:
        crc ^= byte
        for _ in range(8):
            crc = crc << 1 ^ (0x107 if crc & 0x80 else 0)
    return 0 if crc else number * (1 if header[1] & 1 else block_size) + (192 if code == 1 else size)


def check_mp3(stream: IO[bytes], start: int, frames: int, last_frame: bytes) -> None:
    """Judge by the Xing or VBRI frame before the audio at byte `start`, or else by whether the last frame is whole."""
    stream.seek(max(0, start - _MAX_MP3_FRAME_BYTES))
    found = _MP3_FRAME_COUNT.search(stream.read(start - stream.tell()))
    if found and frames + 1 < (declared := int.from_bytes(found[1])):  # some encoders count that frame too
        raise cut_short(frames, declared, "MP3 frames")
    if len(last_frame) < _mp3_frame_bytes(int.from_bytes(last_frame[:4])):
        raise SparsekitError("ends within an MP3 frame; it was cut short, so copy it again, or convert it to WAV")


def _mp3_frame_bytes(header: int) -> int:
    """The size of a Layer III frame without its padding byte (ISO 11172-3 and 13818-3); 0 for anything else."""
    version, rate_index = header >> 19 & 3, header >> 10 & 3
    if header & 0xFFE6_0000 != 0xFFE2_0000 or version == 1 or rate_index == 3:
        return 0
    rate = (44100, 48000, 32000)[rate_index] // {3: 1, 2: 2, 0: 4}[version]
    samples, kbps = (1152, _MPEG1_KBPS) if version == 3 else (576, _MPEG2_KBPS)
    return samples * kbps[header >> 12 & 15] * 1000 // (8 * rate)
