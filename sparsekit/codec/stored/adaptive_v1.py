"""The decoder for version 1 of the adaptive codec, whose files give the same samples for ever.

Each frame was partly whitened by its own filter, cut into DRT blocks of 8 and quantised. Lossless whitened fully.
"""

import functools
import math
import struct

import numpy as np

from sparsekit.codec.drt import keyless_drt
from sparsekit.codec.stored import kernels_v1
from sparsekit.codec.stored.kernels_v1 import ESCAPE, PLAIN_CONTEXTS, TAP_BITS, TOTAL
from sparsekit.errors import SparsekitError

_BLOCK = 8
# Log2 of the frame length, the filters' order and resolution, the step, the DC offset, the bytes of frame settings.
_HEADER = struct.Struct("<BBBHhI")
_MAX_ORDER = 16
_LOSSLESS_STEP = 0
_FRACTION_BITS = 10  # of the lossy filter's signal
_LOSSY_LIMIT = 1 << 17 + _FRACTION_BITS
_LOSSLESS_LIMIT = 1 << 16
_STEP_OCTAVE = 256  # the header's step is logarithmic, in these parts of an octave
_GAIN_UNIT = 128  # each frame adds a multiple of this to it
_FINEST, _COARSEST = 7 * _STEP_OCTAVE, 30 * _STEP_OCTAVE
_FRAME_BITS = range(6, 15)


def decode(data: bytes, length: int, rate: int) -> np.ndarray:
    """Return `length` 16-bit samples."""
    if len(data) < _HEADER.size:
        raise SparsekitError(f"{len(data)} bytes are too few for an adaptive chunk")
    frame_bits, order, resolution, step, offset, settings_size = _HEADER.unpack_from(data)
    if frame_bits not in _FRAME_BITS or not 1 <= order <= _MAX_ORDER or resolution < 1:
        raise SparsekitError(f"no encoder writes frames of 2**{frame_bits} samples with {order} taps of {resolution}")
    frames = -(-length >> frame_bits)
    settings_end = _HEADER.size + settings_size
    settings = _decode_integers(data[_HEADER.size : settings_end], frames, 1 + order).cumsum(axis=0)
    gains, indices = settings[:, 0], settings[:, 1:]
    if np.abs(indices).max() >= resolution:
        raise SparsekitError("a frame's filter is unstable")
    taps = _filter_taps(indices, resolution)
    levels = _decode_integers(data[settings_end:], (frames << frame_bits) // _BLOCK, _BLOCK)
    if step == _LOSSLESS_STEP:
        signal = _restore(levels, taps, _LOSSLESS_LIMIT)
    else:
        signal = _restore(keyless_drt(levels).reshape(frames, -1) * _frame_steps(step, gains), taps, _LOSSY_LIMIT)
        signal = signal + (1 << _FRACTION_BITS - 1) >> _FRACTION_BITS
    return np.clip(signal[:length] + offset, -32768, 32767).astype(np.int16)


def _decode_integers(data: bytes, rows: int, columns: int) -> np.ndarray:
    words = np.frombuffer(data, "<u2", len(data) // 2).astype(np.int64)
    values, means = np.empty((rows, columns), np.int64), np.full(columns, kernels_v1.ONE, np.int64)
    arguments = words, len(words) - 1, _cumulative_counts(), means, rows, columns, values
    if len(words) < kernels_v1.STATE_WORDS or 2 * kernels_v1.unpack_v1(*arguments) != len(data):
        raise SparsekitError(f"{len(data)} coded bytes do not hold the {rows * columns} values declared")
    return values


@functools.cache
def _cumulative_counts() -> np.ndarray:
    """One row of rising counts, from 0 to TOTAL, for each context."""
    rows = []
    for context in range(PLAIN_CONTEXTS + 32):
        shifted = context >= PLAIN_CONTEXTS
        mean = 64 * (context - 32 * shifted) + 32  # in 1024ths, as are the scale and the edges
        # The logistic scale whose rounded values have that mean; the first context is for runs of zeros.
        scale = math.isqrt(mean * mean // 2 + 92 * mean * (not shifted) + 14000) if context else 80
        row = [0]
        for symbol in range(1, ESCAPE + 1):
            edge = 1024 * symbol - (128 if shifted else 460)
            # (1 + z/32)**32 stands for exp(z), whose last bit may differ between machines.
            below, above = (32 * scale) ** 32, (32 * scale + edge) ** 32
            row.append(symbol + (TOTAL - ESCAPE - 1) * (above - below) // (above + below))
        rows.append([*row, TOTAL])
    return np.array(rows, np.int64).reshape(-1)


def _filter_taps(indices: np.ndarray, resolution: int) -> np.ndarray:
    """The taps that follow the leading 1 of each frame's whitening filter, in fixed point: (frames, order).

    An index i stands for the reflection coefficient t (3 - t**2) / 2, with t = i / resolution.
    """
    reflections = (indices * (3 * resolution**2 - indices**2) << TAP_BITS - 1).T // resolution**3
    taps = reflections.copy()
    for size in range(1, len(taps)):
        taps[:size] += reflections[size] * taps[size - 1 :: -1] >> TAP_BITS
    return np.ascontiguousarray(taps.T)


def _frame_steps(step: int, gains: np.ndarray) -> np.ndarray:
    """The quantiser's step in each frame, as a column: close to 2**(logarithm / _STEP_OCTAVE)."""
    octaves, part = np.divmod(np.clip(step + gains[:, None] * _GAIN_UNIT, _FINEST, _COARSEST), _STEP_OCTAVE)
    return (65536 + part * (43008 + 88 * part) // _STEP_OCTAVE) << octaves >> 16


def _restore(residual: np.ndarray, taps: np.ndarray, limit: int) -> np.ndarray:
    frames, order = taps.shape
    signal = np.zeros(order + residual.size, np.int64)
    kernels_v1.restore_v1(
        residual.ravel(), taps[:, ::-1].flatten(), frames, residual.size // frames, order, limit, signal
    )
    return signal[order:]
