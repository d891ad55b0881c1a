"""A short cut for the `decompress-audio` of a `wav.scp`, which Kaldi starts once a recording.

It loads neither NumPy nor the option parser. Whatever is unusual, damage included, is left to the binary itself.
"""

import re
import sys
from collections.abc import Sequence

from sparsekit.errors import SparsekitError
from sparsekit.io.compressed_audio import ADAPTIVE_METHOD, CompressedAudio
from sparsekit.io.wave_header import wave_header
lazy from sparsekit.codec.bitstream import decode_pcm16

_ARGUMENTS = re.compile(r"(?:--checksum=([0-9a-f]{8})\0)?(/[^|\0]+):([0-9]{1,18})\0-")


def try_decoding(argv: Sequence[str]) -> bool:
    """Write the WAV to standard output and return True, or else do nothing."""
    if not (match := _ARGUMENTS.fullmatch("\0".join(argv))):
        return False
    try:
        with open(match[2], "rb") as archive:
            archive.seek(int(match[3]))
            stored = CompressedAudio.read(archive, match[1] or "")
    except OSError, SparsekitError:
        return False
    if stored.method != ADAPTIVE_METHOD:
        return False
    output = sys.stdout.buffer
    output.write(wave_header(stored.length, stored.rate, stored.channels))
    for length, channels in stored.chunks():
        frames = memoryview(bytearray(2 * length * len(channels))).cast("h")
        for channel, data in enumerate(channels):
            frames[channel :: len(channels)] = decode_pcm16(data, length)
        output.writelines([frames])
    output.flush()
    return True
