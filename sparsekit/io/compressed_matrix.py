"""Kaldi's lossy matrices: CM, CM2 and CM3. This is the one module that imports kaldiio, and only to write."""

import math
import struct
from typing import Any, BinaryIO

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.io.streams import read_exactly

TAGS = (b"CM ", b"CM2", b"CM3")

_BLOCK_VALUES = 1 << 20
_FIXED_RANGES = {4: (-32768, 32767), 6: (0, 255), 7: (0, 1)}  # of the methods that have one

# A CM code maps linearly between the knots 0, 64, 192 and 255 and its column's four percentiles.
_KNOTS = np.array([0, 64, 192, 255], np.float32)
_KNOT_WEIGHTS = np.array([np.interp(np.arange(256), _KNOTS, knot) for knot in np.eye(4)], np.float32)


def read_compressed(stream: BinaryIO, tag: bytes) -> np.ndarray:
    """Decode the matrix that follows the three bytes of its tag."""
    header = read_exactly(stream, 16 if tag == b"CM " else 17)
    low, span, rows, columns = struct.unpack("<ffii", header[-16:])
    if min(rows, columns) < 0 or not abs(low) + abs(span) < np.finfo(np.float32).max.item():
        raise SparsekitError("the header of a compressed matrix is damaged; make the archive again")
    if rows == 0 or columns == 0:
        return np.zeros((0, 0), np.float32)

    def read_scaled(count: int, dtype: str) -> np.ndarray:
        codes = np.frombuffer(read_exactly(stream, count * np.dtype(dtype).itemsize), dtype)
        return codes * np.float32(span / np.iinfo(codes.dtype).max) + np.float32(low)

    if tag != b"CM ":
        return read_scaled(rows * columns, "<u2" if tag == b"CM2" else "u1").reshape(rows, columns)
    percentiles = read_scaled(4 * columns, "<u2").reshape(columns, 4)
    codes = np.frombuffer(read_exactly(stream, rows * columns), np.uint8).reshape(columns, rows)
    values, matrix = percentiles @ _KNOT_WEIGHTS, np.empty((rows, columns), np.float32)
    step, starts = max(1, _BLOCK_VALUES // columns), np.arange(0, 256 * columns, 256)
    for at in range(0, rows, step):
        values.take(codes[:, at : at + step].T + starts, out=matrix[at : at + step], mode="clip")
    return matrix


def write_compressed(stream: BinaryIO, matrix: np.ndarray, method: int) -> None:
    """Write a matrix, from its tag on, by one of Kaldi's methods 1 to 7."""
    from kaldiio.compression_header import GlobalHeader

    if method in _FIXED_RANGES:  # kaldiio would wrap around
        matrix = matrix.clip(*_FIXED_RANGES[method])
    header = GlobalHeader.compute(matrix, method)
    if not math.isfinite(header.range) or (method in _FIXED_RANGES and np.isnan(matrix).any()):
        raise SparsekitError("holds NaN or infinite values, which cannot be compressed; compute the features again")
    header.write(stream)
    if header.type != "CM":
        stream.write(header.float_to_uint(matrix).tobytes())
        return
    step = max(1, _BLOCK_VALUES // len(matrix))
    coded = [_code_columns(matrix[:, at : at + step].T.copy(), header) for at in range(0, matrix.shape[1], step)]
    stream.writelines(part.data for parts in zip(*coded, strict=True) for part in parts)


def _code_columns(columns: np.ndarray, header: Any) -> tuple[np.ndarray, np.ndarray]:
    """CM's percentiles and codes, for columns given as rows. kaldiio has this step too, at half of Kaldi's speed."""
    count, steps = columns.shape[1], np.arange(4)
    ranks = [0, count // 4, 3 * (count // 4), -1] if count > 4 else np.minimum(steps, count - 1)
    levels = np.minimum(header.float_to_uint(np.sort(columns)[:, ranks]) - steps, 65532)
    levels = (np.maximum.accumulate(levels, axis=1) + steps).astype("<u2")  # strictly rising
    percentiles = header.uint_to_float(levels).T[:, :, None]
    widths = np.maximum(percentiles[1:] - percentiles[:-1], np.float32(1e-30))
    shares = columns - percentiles[:-1]
    with np.errstate(over="ignore"):
        shares /= widths
    codes = np.diff(_KNOTS) @ shares.clip(0, 1, out=shares).reshape(3, -1)
    return np.ascontiguousarray(levels), (codes + 0.5).astype(np.uint8)
