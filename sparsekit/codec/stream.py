"""Whole recordings through a codec, a chunk at a time: any length, rate and number of channels."""

import io
from collections.abc import Iterable, Iterator
from typing import BinaryIO

import numpy as np

from sparsekit.codec.registry import DEFAULT_CODEC, LOSSLESS, Codec, find_codec, load_coder
from sparsekit.errors import SparsekitError, located
from sparsekit.io import compressed_audio
from sparsekit.io.audio import BLOCK_SAMPLES, Audio, check_fits_pcm16, to_pcm16, write_wave_blocks
from sparsekit.io.blocks import regroup
from sparsekit.io.compressed_audio import Chunk, CompressedAudio
from sparsekit.io.long_arrays import row_blocks


def compress(samples: np.ndarray, rate: int, codec: str = DEFAULT_CODEC, ratio: float | None = None) -> bytes:
    """The stored form of samples shaped (n,) or (n, channels). Whatever their type, they are on the 16-bit scale."""
    samples = np.asarray(samples)
    if samples.ndim not in (1, 2):
        raise SparsekitError(f"samples must have the shape (n,) or (n, channels), not {samples.shape}")
    if samples.dtype.kind not in "if" or not np.isfinite(samples).all():
        raise SparsekitError(
            f"the samples ({samples.dtype}) must be signed integers or floats, and not NaN or infinite"
        )
    if samples.dtype != np.int16:
        with located("the audio"):
            check_fits_pcm16(row_blocks(samples), "give int16, or multiply floats within +-1 by 32768")
    block = samples[:, None] if samples.ndim == 1 else samples
    stored = io.BytesIO()
    encode_blocks([block], rate, block.shape[1], find_codec(codec, ratio)).write(stored)
    return stored.getvalue()


def decompress(data: bytes) -> tuple[np.ndarray, int]:
    """Return 16-bit samples of shape (n, channels), and their rate."""
    audio = read_decoded(io.BytesIO(data))
    return audio.read().astype(np.int16), audio.rate


def encode_blocks(
    blocks: Iterable[np.ndarray], rate: int, channels: int, codec: Codec, *, key_bytes: int = 0
) -> CompressedAudio:
    """Code blocks of shape (n, channels). The codec's ratio counts every stored byte, and `key_bytes` more."""
    coder, stored = load_coder(codec.method), CompressedAudio(codec.method, rate, channels)
    longest = min(compressed_audio.MAX_CHUNK_LENGTH, compressed_audio.MAX_CHUNK_SAMPLES // channels)
    length = longest // 128 * 64  # half the limit, in whole blocks and key bytes
    for chunk in regroup(blocks, length, least=length):  # a short last chunk would be mostly header
        samples = to_pcm16(chunk)
        if codec == LOSSLESS and not np.array_equal(samples, chunk):
            raise SparsekitError("is not 16-bit audio, which is all that lossless keeps exactly; round it to 16 bits")
        room = None if codec.ratio is None else _room(stored, len(chunk), codec.ratio, key_bytes)
        coded: list[bytes] = []
        for channel in range(channels):
            budget = None if room is None else (room - sum(map(len, coded))) // (channels - channel)
            coded.append(coder.encode(samples[:, channel], rate, budget))
        stored.append(Chunk(len(chunk), coded))
    return stored


def stored_ratio(stored: CompressedAudio, key_bytes: int = 0) -> float:
    """16-bit PCM bytes over stored bytes."""
    return 2 * stored.length * stored.channels / (stored.stored_bytes + key_bytes)


class DecodedAudio(Audio):
    """Compressed audio, read like any other recording."""

    def __init__(self, stored: CompressedAudio) -> None:
        self._stored, self._coder = stored, load_coder(stored.method)
        self.rate, self.channels, self.length = stored.rate, stored.channels, stored.length

    def blocks(self, size: int = BLOCK_SAMPLES) -> Iterator[np.ndarray]:
        for samples in self.pcm_chunks():
            for start in range(0, len(samples), size):
                yield samples[start : start + size].astype(np.float32)

    def pcm_chunks(self) -> Iterator[np.ndarray]:
        for length, channels in self._stored.chunks():
            try:
                samples = np.column_stack([self._coder.decode(data, length, self.rate) for data in channels])
            except SparsekitError as error:
                raise SparsekitError(f"{error}; the file is damaged, so compress the original again") from None
            yield samples


def read_decoded(stream: BinaryIO) -> DecodedAudio:
    """The reader for a table of compressed audio."""
    return DecodedAudio(CompressedAudio.read(stream))


def write_decoded(stream: BinaryIO, stored: CompressedAudio, binary: bool = True) -> None:
    """Write the 16-bit RIFF that Kaldi reads."""
    audio = DecodedAudio(stored)
    write_wave_blocks(stream, audio.pcm_chunks(), audio.length, audio.rate, audio.channels)


def _room(stored: CompressedAudio, length: int, ratio: float, key_bytes: int) -> int:
    """The bytes left for the next chunk's channels. What earlier chunks did not use is passed on."""
    allowed = int(2 * stored.channels * (stored.length + length) / ratio)
    spent = stored.stored_bytes + key_bytes + compressed_audio.chunk_overhead(stored.channels)
    return allowed - spent
