"""Kaldi's lossy matrices: CM, CM2 and CM3. This is the one module that imports kaldiio, and only to write."""

import itertools
import math
import struct
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
lazy from kaldiio.compression_header import GlobalHeader

from sparsekit.errors import SparsekitError
from sparsekit.io.long_arrays import Rows, lazily, map_rows, row_blocks
from sparsekit.io.spool import Spool, take_array
from sparsekit.io.streams import read_exactly

TAGS = (b"CM ", b"CM2", b"CM3")

_BLOCK_VALUES = 1 << 20
_LARGEST = np.finfo(np.float32).max.item()
_FIXED_RANGES = {4: (-32768, 32767), 6: (0, 255), 7: (0, 1)}  # of the methods that have one

# A CM code maps linearly between the knots 0, 64, 192 and 255 and its column's four percentiles.
_KNOTS = np.array([0, 64, 192, 255], np.float32)
_KNOT_STEPS = np.diff(_KNOTS)
_KNOT_WEIGHTS = np.array([np.interp(np.arange(256), _KNOTS, knot) for knot in np.eye(4)], np.float32)


def read_compressed(stream: BinaryIO, tag: bytes) -> Rows:
    """Decode the matrix that follows the three bytes of its tag."""
    header = read_exactly(stream, 16 if tag == b"CM " else 17)
    low, span, rows, columns = struct.unpack("<ffii", header[-16:])
    if min(rows, columns) < 0 or not abs(low) + abs(span) < _LARGEST:
        raise SparsekitError("the header of a compressed matrix is damaged; make the archive again")
    if rows == 0 or columns == 0:
        return np.zeros((0, 0), np.float32)

    def scaled(codes: np.ndarray) -> np.ndarray:
        return codes.astype(np.float32) * (span / (256**codes.itemsize - 1)) + low

    if tag != b"CM ":
        return map_rows(scaled, take_array(stream, (rows, columns), "<u2" if tag == b"CM2" else "u1"))
    values = scaled(take_array(stream, (columns, 4), "<u2")[:]) @ _KNOT_WEIGHTS
    codes = take_array(stream, (columns * rows,), np.uint8)
    starts = np.arange(0, values.size, 256, dtype=np.min_scalar_type(values.size))[:, None]  # narrow, so faster

    def decoded(by_column: np.ndarray) -> np.ndarray:
        return values.take((by_column + starts).T, mode="clip")

    def read(start: int, stop: int) -> np.ndarray:
        return decoded(np.array([codes[at + start : at + stop] for at in range(0, len(codes), rows)]))

    return decoded(codes.reshape(columns, rows)) if isinstance(codes, np.ndarray) else lazily(rows, read)


def write_compressed(stream: BinaryIO, matrix: Rows, method: int) -> None:
    """Write a matrix, from its tag on, by one of Kaldi's methods 1 to 7."""
    if method in _FIXED_RANGES:  # kaldiio would wrap around
        matrix = map_rows(lambda rows: rows.clip(*_FIXED_RANGES[method]), matrix)
    # kaldiio looks only at the extremes and the shape, so it is spared a long matrix.
    extremes = np.array([(block.min(), block.max()) for block in row_blocks(matrix)]).ravel()
    header = GlobalHeader.compute(np.broadcast_to(extremes, (min(len(matrix), 9), len(extremes))), method)
    header.rows, header.cols = matrix.shape
    if not math.isfinite(header.range) or np.isnan(extremes).any():
        raise SparsekitError("holds NaN or infinite values, which cannot be compressed; compute the features again")
    header.write(stream)
    if header.type != "CM":
        stream.writelines(header.float_to_uint(block).tobytes() for block in row_blocks(matrix))
        return
    codes = Spool()  # they follow the levels of every column
    for columns in _column_groups(matrix):
        levels, coded = _code_columns(columns, header)
        stream.write(levels.data)
        codes.append(coded)
    stream.writelines(block.data for block in row_blocks(codes.joined()))


def _column_groups(matrix: Rows) -> Iterator[np.ndarray]:
    """The columns as rows, a few at a time. A long matrix is turned block by block, so that it is read only once."""
    (length, width), step = matrix.shape, max(1, _BLOCK_VALUES // len(matrix))
    if isinstance(matrix, np.ndarray):
        yield from (matrix[:, at : at + step].T.copy() for at in range(0, width, step))
        return
    turned, edges = Spool(), [0]
    for block in row_blocks(matrix):
        turned.append(block.T.ravel())
        edges.append(edges[-1] + len(block))
    values = turned.joined()
    for at in range(0, width, step):
        group = np.empty((min(step, width - at), length), matrix.dtype)
        for start, stop in itertools.pairwise(edges):
            first = start * width + at * (stop - start)
            group[:, start:stop] = values[first : first + len(group) * (stop - start)].reshape(len(group), -1)
        yield group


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
    codes = _KNOT_STEPS @ shares.clip(0, 1, out=shares).reshape(3, -1)
    return np.ascontiguousarray(levels), (codes + 0.5).astype(np.uint8)
