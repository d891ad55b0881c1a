"""The header of a WAV file. This needs no NumPy, so that a decode pipe starts quickly."""

import struct

MIN_RATE, MAX_RATE = 1_000, 768_000
SAMPLE_BYTES = {"int16": 2, "int24": 3, "int32": 4, "float32": 4, "float64": 8}  # by sample format

_PCM, _IEEE_FLOAT = 1, 3
_UNKNOWN_SIZE = 0xFFFFFFFF


def wave_header(length: int, rate: int, channels: int = 1, sample_format: str = "int16") -> bytes:
    """The 44 bytes before the samples. Past RIFF's 4 GiB the sizes say: read to the end."""
    width = SAMPLE_BYTES[sample_format]
    size = width * channels * length
    sizes = (size + size % 2 + 36, size) if size + 37 < _UNKNOWN_SIZE else (_UNKNOWN_SIZE, _UNKNOWN_SIZE)
    encoding = _IEEE_FLOAT if sample_format.startswith("float") else _PCM
    byte_rate = min(width * channels * rate, _UNKNOWN_SIZE)
    layout = struct.pack("<IHHIIHH", 16, encoding, channels, rate, byte_rate, width * channels, 8 * width)
    return b"RIFF%bWAVEfmt %bdata%b" % (struct.pack("<I", sizes[0]), layout, struct.pack("<I", sizes[1]))
