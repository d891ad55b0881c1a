"""Decoding Kaldi's lossy matrices: CM, CM2 and CM3."""

import struct
from typing import BinaryIO

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.io.streams import read_exactly

TAGS = (b"CM ", b"CM2", b"CM3")

# A CM code maps linearly between the knots 0, 64, 192 and 255 and its column's four percentiles.
_KNOT_WEIGHTS = np.array([np.interp(np.arange(256), [0, 64, 192, 255], knot) for knot in np.eye(4)], np.float32)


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
    return (percentiles @ _KNOT_WEIGHTS).take(codes.T + np.arange(0, 256 * columns, 256))
