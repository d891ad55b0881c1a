"""Whole recordings through a codec, a chunk at a time: any length, rate and number of channels."""

import io
from collections.abc import Iterable, Iterator
from typing import BinaryIO, NamedTuple

import numpy as np

from sparsekit.codec.registry import DEFAULT_CODEC, LOSSLESS, WIDE_METHODS, Codec, find_codec, load_coder
from sparsekit.errors import SparsekitError, located
from sparsekit.io import compressed_audio
from sparsekit.io.audio import BLOCK_SAMPLES, Audio, check_fits_pcm16, check_level, to_pcm16, write_wave_blocks
from sparsekit.io.blocks import regroup
from sparsekit.io.compressed_audio import Chunk, CompressedAudio
from sparsekit.io.long_arrays import row_blocks
from sparsekit.io.outputs import note_recording


def compress(samples: np.ndarray, rate: int, codec: str = DEFAULT_CODEC, ratio: float | None = None) -> bytes:
    """Compress a recording that is in memory.

    Parameters
    ----------
    samples : ndarray of shape (n,) or (n, channels)
        Signed integers or floats, on the 16-bit scale of +-32768. Only `lossless` keeps their fractions.
    rate : int
        Samples a second.
    codec : str, default="adaptive"
        A name that `sparsekit list-codecs` prints.
    ratio : float, optional
        16-bit PCM bytes over stored bytes, for `adaptive` and `opus`. The default is 4.

    Returns
    -------
    bytes
        What a `.drt` file holds.

    Examples
    --------
    >>> noise = np.random.default_rng(0).integers(-999, 999, 16000)
    >>> len(compress(noise, 16000, ratio=8)) <= 2 * 16000 / 8
    True
    """
    samples, chosen = np.asarray(samples), find_codec(codec, ratio)
    if samples.ndim not in (1, 2):
        raise SparsekitError(f"samples must have the shape (n,) or (n, channels), not {samples.shape}")
    if samples.dtype.kind not in "if" or not np.isfinite(samples).all():
        raise SparsekitError(
            f"the samples ({samples.dtype}) must be signed integers or floats, and not NaN or infinite"
        )
    if samples.dtype != np.int16:
        with located("the audio"):
            check_fits_pcm16(row_blocks(samples), "give int16, or multiply floats within +-1 by 32768")
        if not np.array_equal(to_pcm16(samples), samples):
            chosen = for_sample_format(chosen, "float32" if samples.dtype == np.float32 else "float64")
    block = samples[:, None] if samples.ndim == 1 else samples
    stored = io.BytesIO()
    encode_blocks([block], rate, block.shape[1], chosen).write(stored)
    return stored.getvalue()


def decompress(data: bytes) -> tuple[np.ndarray, int]:
    """Check and decode compressed audio that is in memory.

    Parameters
    ----------
    data : bytes
        What `compress` returned, or a `.drt` file holds.

    Returns
    -------
    samples : ndarray of shape (n, channels)
        On the 16-bit scale: int16, or floats if `lossless` stored more than 16 bits.
    rate : int
        Samples a second.

    Examples
    --------
    >>> samples, rate = decompress(compress(np.array([3, -8, 5]), 8000, "lossless"))
    >>> samples[:, 0].tolist(), rate
    ([3, -8, 5], 8000)
    """
    audio = DecodedAudio(CompressedAudio.read(io.BytesIO(data)))
    chunks = list(audio.exact_blocks()) or [np.zeros((0, audio.channels), np.int16)]
    return chunks[0] if len(chunks) == 1 else np.concatenate(chunks), audio.rate


def for_sample_format(codec: Codec, sample_format: str) -> Codec:
    """`lossless` has a method for each sample format. Other codecs round to 16 bits."""
    return codec._replace(method=WIDE_METHODS.get(sample_format, codec.method)) if codec == LOSSLESS else codec


class ChunkJob(NamedTuple):
    """Samples of shape (n, channels) to code in `room` bytes. No job depends on another, so any process can run it."""

    method: int
    samples: np.ndarray
    rate: int
    room: int | None

    def run(self) -> Chunk:
        coder, coded, channels = load_coder(self.method), list[bytes](), self.samples.shape[1]
        for channel in range(channels):
            budget = None if self.room is None else (self.room - sum(map(len, coded))) // (channels - channel)
            coded.append(coder.encode(self.samples[:, channel], self.rate, budget))
        return Chunk(len(self.samples), coded)


def chunk_jobs(
    blocks: Iterable[np.ndarray], rate: int, channels: int, codec: Codec, *, key_bytes: int = 0
) -> Iterator[ChunkJob]:
    """Cut blocks of shape (n, channels) into jobs. The codec's ratio counts every stored byte, and `key_bytes` more."""
    longest = min(compressed_audio.MAX_CHUNK_LENGTH, compressed_audio.MAX_CHUNK_SAMPLES // channels)
    length = longest // 128 * 64  # half the limit, in whole blocks and key bytes
    overhead = compressed_audio.HEADER_BYTES + key_bytes
    for chunk in regroup(blocks, length, least=length):  # a short last chunk would be mostly header
        samples = chunk if codec.method in WIDE_METHODS.values() else to_pcm16(chunk)
        if codec == LOSSLESS and not np.array_equal(samples, chunk):
            raise SparsekitError("has samples of more than the 16 bits that it declares; convert it to float WAV")
        overhead += compressed_audio.chunk_overhead(channels)
        room = None if codec.ratio is None else int(2 * chunk.size / codec.ratio) - overhead
        yield ChunkJob(codec.method, samples, rate, room)
        overhead = 0


def encode_blocks(blocks: Iterable[np.ndarray], rate: int, channels: int, codec: Codec) -> CompressedAudio:
    """Code blocks of shape (n, channels) in this process."""
    stored = CompressedAudio(codec.method, rate, channels)
    for job in chunk_jobs(blocks, rate, channels, codec):
        stored.append(job.run())
    return stored


def stored_ratio(stored: CompressedAudio, key_bytes: int = 0) -> float:
    """16-bit PCM bytes over stored bytes."""
    return 2 * stored.length * stored.channels / (stored.stored_bytes + key_bytes)


class DecodedAudio(Audio):
    """Compressed audio, read like any other recording."""

    def __init__(self, stored: CompressedAudio) -> None:
        note_recording(f"{stored.stored_bytes:x}-{stored.checksum}")
        self._stored, self._coder = stored, load_coder(stored.method)
        self.rate, self.channels, self.length = stored.rate, stored.channels, stored.length
        self.sample_format = next((name for name, method in WIDE_METHODS.items() if method == stored.method), "int16")
        self.is_wide = self.sample_format != "int16"

    def blocks(self, size: int = BLOCK_SAMPLES) -> Iterator[np.ndarray]:
        for samples in self.exact_blocks():
            if self.is_wide:
                check_level(samples)
            for start in range(0, len(samples), size):
                yield samples[start : start + size].astype(np.float32)

    def exact_blocks(self) -> Iterator[np.ndarray]:
        for length, channels in self._stored.chunks():
            try:
                columns = [self._coder.decode(data, length, self.rate) for data in channels]
            except SparsekitError as error:
                raise SparsekitError(f"{error}; the file is damaged, so compress the original again") from None
            yield columns[0][:, None] if len(columns) == 1 else np.column_stack(columns)


def write_pcm16(stream: BinaryIO, audio: DecodedAudio) -> None:
    """Write the 16-bit RIFF that Kaldi reads."""
    write_wave_blocks(stream, audio.exact_blocks(), audio.length, audio.rate, audio.channels)
