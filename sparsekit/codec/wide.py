"""Lossless storage of 24-bit, 32-bit and floating-point samples.

The lossless coder takes each sample's top 24 bits on the chunk's own scale. Any other bits are close to noise, and
are only deflated.
"""

import struct
import zlib
from dataclasses import dataclass

import numpy as np

from sparsekit.codec import lossless
from sparsekit.errors import SparsekitError

_HEADER = struct.Struct("<hI")  # the power of two that makes the samples integers, and those integers' bytes


@dataclass(frozen=True)
class WideCodec:
    """For samples on the 16-bit scale that the floating-point type `dtype` holds exactly."""

    dtype: str

    def encode(self, samples: np.ndarray, rate: int, budget: int | None) -> bytes:
        values = np.ascontiguousarray(samples, self.dtype)
        exponent = lossless.BITS - 1 - int(np.frexp(np.abs(values).max())[1])
        integers = np.ldexp(values.astype(np.float64), exponent).astype(np.int64)
        coded = lossless.encode(integers, rate)
        rest = _bytes_of(values) ^ _bytes_of(self._scaled(integers, exponent))
        deflated = zlib.compress(rest[_by_size(integers)].T.tobytes(), 1) if rest.any() else b""
        return _HEADER.pack(exponent, len(coded)) + coded + deflated

    def decode(self, data: bytes, length: int, rate: int) -> np.ndarray:
        exponent, size = _HEADER.unpack_from(data.ljust(_HEADER.size))
        integers = lossless.decode(data[_HEADER.size : _HEADER.size + size], length)
        values = self._scaled(integers, exponent)
        if deflated := data[_HEADER.size + size :]:
            try:
                rest = np.frombuffer(zlib.decompressobj().decompress(deflated, values.nbytes), np.uint8)
                _bytes_of(values)[_by_size(integers)] ^= rest.reshape(values.itemsize, length).T
            except zlib.error, ValueError:
                raise SparsekitError(f"a chunk does not hold the low bits of {length} samples") from None
        if not np.isfinite(values).all():
            raise SparsekitError("a chunk holds NaN or infinite samples")
        return values

    def _scaled(self, integers: np.ndarray, exponent: int) -> np.ndarray:
        with np.errstate(over="ignore"):
            return np.ldexp(integers.astype(np.float64), -exponent).astype(self.dtype)


def _bytes_of(values: np.ndarray) -> np.ndarray:
    return values.view(np.uint8).reshape(len(values), -1)


def _by_size(integers: np.ndarray) -> np.ndarray:
    """An order in which neighbours have as many low bits left, which deflating needs."""
    return np.argsort(np.frexp(integers)[1].astype(np.int8), kind="stable")
