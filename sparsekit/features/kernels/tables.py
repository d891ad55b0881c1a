"""The tables that the kernels read. Each holds their arguments in order."""

from typing import NamedTuple, Self

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.features.kernels.bands import weighted_sums

_MAX_RADIX = 2500  # a frame's time grows with the radix


class Fft(NamedTuple):
    size: int
    radices: np.ndarray
    places: np.ndarray
    roots: np.ndarray

    @classmethod
    def plan(cls, points: int) -> Self:
        """An odd number of points is doubled, and its bins are then every second one."""
        size = points * (1 + points % 2)
        radices, rest = [], size // 2
        for radix in (4, *range(3, min(rest, _MAX_RADIX) + 1, 2), 2):
            while rest % radix == 0:
                radices.append(radix)
                rest //= radix
        if rest > 1:
            raise SparsekitError(f"a DFT of {points} points has too large a factor; use --round-to-power-of-two=true")
        places = np.arange(size // 2, dtype=np.int64).reshape(radices).T.ravel()
        roots = np.exp(-2j * np.pi * np.arange(size) / size).astype(np.complex64)
        return cls(size, np.array(radices, np.int64), np.append(places, 0), roots.view(np.float32))


class Matrix(NamedTuple):
    """A matrix less the zeros at each row's ends. Unlike BLAS, it rounds a column alike wherever that stands."""

    weights: np.ndarray
    reach: np.ndarray
    rows: int

    @classmethod
    def pack(cls, matrix: np.ndarray) -> Self:
        rows = [np.trim_zeros(row) for row in matrix]
        lengths = np.array([len(row) for row in rows])
        reach = np.stack([(matrix != 0).argmax(axis=1), lengths, lengths.cumsum() - lengths], axis=1, dtype=np.int64)
        return cls(np.concatenate(rows, dtype=np.float32), reach, len(rows))

    def times(self, columns: np.ndarray) -> np.ndarray:
        """For float32 columns, whose number is a multiple of `LANES`."""
        product = np.empty((self.rows, columns.shape[1]), np.float32)
        weighted_sums(*self, columns, columns.shape[1], product)
        return product
