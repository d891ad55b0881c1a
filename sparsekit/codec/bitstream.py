"""One channel of one chunk in version 2 of the adaptive codec: its layout, and its decoder, which needs no NumPy.

A `Header`, then one rANS stream of 32-bit words:

| Part | Rows | Columns |
|---|---|---|
| Indices of the LPC filters' reflection coefficients | Frames | The order |
| Pitch filters | Subframes | PITCH_COLUMNS |
| Lossless: the residual | Samples | |
| Lossy: gains; the profile; shapes | Subframes; BLOCK; frames | 1; 1; SHAPE_TERMS |
| Lossy: levels | Blocks | BLOCK |
"""

import functools
import struct
from typing import Any, NamedTuple

from sparsekit.codec.kernels import entropy, synthesis
from sparsekit.codec.kernels.synthesis import BLOCK, HISTORY, SUBFRAMES
from sparsekit.compiled.kernel import zeros
from sparsekit.errors import SparsekitError

_HEADER = struct.Struct("<BBHiI")
MAX_SUBFRAME_LENGTH = 1 << 14


class Header(NamedTuple):
    """A lossless sample is the signal times `step` plus `offset`. A lossy `step` is logarithmic."""

    is_lossy: bool
    resolution: int  # of the reflection coefficients
    subframe_length: int
    offset: int
    step: int

    @property
    def order(self) -> int:
        return synthesis.LOSSY_ORDER if self.is_lossy else synthesis.LOSSLESS_ORDER

    def frames(self, length: int) -> int:
        return -(-length // (SUBFRAMES * self.subframe_length))


@functools.cache
def symbol_table() -> Any:
    table = zeros(entropy.TABLE_SIZE)
    entropy.fill_table(table, zeros(entropy.ESCAPE + 1, "q"))
    return table


def pack(header: Header, fields: Any, count: int) -> bytes:
    """The stored bytes of the first `count` fields that an encoder listed."""
    words = memoryview(bytearray(4 * (count + entropy.STATE_WORDS))).cast("I")
    return _HEADER.pack(*header) + words[entropy.pack_fields(fields, count, words) :]


def prediction_taps(indices: Any, frames: int, header: Header) -> Any:
    taps = zeros(frames * header.order)
    synthesis.filter_taps(indices, frames, header.order, header.resolution, taps, zeros(header.order, "q"))
    return taps


def decode_pcm16(data: bytes, length: int) -> Any:
    """Return a memory view of `length` 16-bit samples."""
    header, signal = decode_signal(data, length)
    scale = (1, synthesis.FRACTION_BITS) if header.is_lossy else (header.step, 0)
    samples = zeros(length, "h")
    synthesis.scale_to_pcm16(signal, length, *scale, header.offset, samples)
    return samples


def decode_signal(data: bytes, length: int) -> tuple[Header, Any]:
    """Return the header, and the signal after its HISTORY zeros, not yet scaled."""
    reader = Reader(data)
    header, blocks = reader.header, -(-length // BLOCK)
    frames, subframe_length = header.frames(length), header.subframe_length
    taps = prediction_taps(reader.matrix(frames, header.order), frames, header)
    pitch = reader.matrix(SUBFRAMES * frames, synthesis.PITCH_COLUMNS, is_gated=True)
    excitation, signal = zeros(HISTORY + blocks * BLOCK), zeros(HISTORY + blocks * BLOCK)
    if header.is_lossy:
        gains = reader.matrix(SUBFRAMES * frames, 1)
        profile, shapes = reader.matrix(BLOCK, 1), reader.matrix(frames, synthesis.SHAPE_TERMS)
        steps, work = zeros(SUBFRAMES * frames * BLOCK), (zeros(BLOCK, "q"), zeros(BLOCK, "q"))
        synthesis.quantiser_steps(header.step, gains, profile, shapes, SUBFRAMES * frames, steps)
        synthesis.decode_lossy(*reader.stream, taps, pitch, steps, blocks, subframe_length, *work, excitation, signal)
    else:
        envelope = zeros(HISTORY, "q")
        synthesis.decode_lossless(*reader.stream, taps, pitch, length, subframe_length, envelope, excitation, signal)
    if not reader.is_at_end():
        raise SparsekitError(f"{len(data)} coded bytes do not hold the {length} samples declared")
    return header, signal


class Reader:
    """A chunk's header, and a position in its rANS stream. `stream` is the first arguments of a kernel that reads."""

    def __init__(self, data: bytes) -> None:
        size = len(data) - _HEADER.size
        if size < 4 * entropy.STATE_WORDS or size % 4:
            raise SparsekitError(f"{len(data)} bytes are no adaptive chunk")
        self.header = header = Header(*_HEADER.unpack_from(data))
        self._words = words = memoryview(bytearray(data))[_HEADER.size :].cast("I")
        is_framed = 0 < header.subframe_length <= MAX_SUBFRAME_LENGTH and header.subframe_length % BLOCK == 0
        if not (is_framed and header.resolution and header.is_lossy <= 1 and words[0] < 1 << 31):
            raise SparsekitError("a chunk has a header that no encoder writes")
        self._cursor = zeros(2, "q")
        self._cursor[0], self._cursor[1] = words[0] << 32 | words[1], entropy.STATE_WORDS
        self.stream = self._cursor, words, len(words) - 1, symbol_table()

    def matrix(self, rows: int, columns: int, *, is_gated: bool = False) -> Any:
        values = zeros(rows * columns)
        entropy.take_matrix(*self.stream, values, zeros(columns, "q"), rows, columns, is_gated)
        return values

    def is_at_end(self) -> bool:
        return self._cursor.tolist() == [entropy.LEAST_STATE, len(self._words)]
