"""Ogg Opus in memory, through libsndfile, less the 768 zero bytes with which it pads its comment header."""

import io
import re
import struct

import numpy as np
import soundfile

from sparsekit.errors import SparsekitError
from sparsekit.io.audio import FULL_SCALE

RATES = (8000, 12000, 16000, 24000, 48000)
MIN_BITRATE, MAX_BITRATE = 6_000, 256_000  # what libsndfile's compression levels 1 and 0 stand for
_PADDING = struct.Struct("<HH")  # where the zeros were, and how many


def write_opus(samples: np.ndarray, rate: int, bitrate: float) -> bytes:
    """Code one channel on the 16-bit scale. The bitrate is a target, which the encoder follows loosely."""
    level = min(max((MAX_BITRATE - bitrate) / (MAX_BITRATE - MIN_BITRATE), 0), 1)
    file = io.BytesIO()
    soundfile.write(file, samples / FULL_SCALE, rate, format="OGG", subtype="OPUS", compression_level=level)
    data = file.getvalue()
    padding = re.search(rb"\0{64,}", data[:1024])
    start, end = padding.span() if padding else (0, 0)
    return _PADDING.pack(start, end - start) + data[:start] + data[end:]


def read_opus(data: bytes, rate: int, length: int) -> np.ndarray:
    """Undo `write_opus`, which was given `length` samples at `rate`."""
    try:
        start, zeros = _PADDING.unpack_from(data)
        data = data[_PADDING.size :]
        with soundfile.SoundFile(io.BytesIO(data[:start] + bytes(zeros) + data[start:])) as file:
            if (file.subtype, file.samplerate, file.channels, file.frames) == ("OPUS", rate, 1, length):
                samples = file.read(length, dtype="float32")
                if len(samples) == length:
                    return samples * FULL_SCALE
    except soundfile.SoundFileError, struct.error, TypeError:
        pass
    raise SparsekitError(f"a chunk is not {length} samples of Opus")
