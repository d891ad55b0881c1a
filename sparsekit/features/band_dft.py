"""Weighted sums over the spectra of many frames at once.

Frames are columns here, so that every step is a long vector operation or a matrix product. The DFT is two small
products, which BLAS runs faster than an FFT library runs one short transform after another.
"""

import math
from collections.abc import Callable

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.sparse.aligned import aligned_rows

_BLOCK_VALUES = 65_000  # of the spectra in hand; more would outgrow the cache, and fewer cost more calls
_MAX_FACTOR = 2500  # its matrix holds the square of this
VECTOR_FRAMES = 16


class BandDft:
    """The windowed DFT of sample n = inner * a + b as a sum over a, then over b; and then `weights` (bands, bins).

    Bin k = k1 + outer * k2. The signal is real, so k1 runs only to outer / 2 and the other bins are mirrors.
    """

    def __init__(self, window: np.ndarray, size: int, weights: np.ndarray) -> None:
        inner = max(divisor for divisor in range(1, math.isqrt(size) + 1) if size % divisor == 0)
        outer, used = size // inner, -(-len(window) // inner)
        if outer > _MAX_FACTOR:
            raise SparsekitError(f"a DFT of {size} points has too large a factor; use --round-to-power-of-two=true")
        k1, b = np.arange(outer // 2 + 1), np.arange(inner)
        over_a = np.exp(-2j * np.pi * np.outer(k1, np.arange(used)) / outer)
        by_phase = np.pad(window, (0, used * inner - len(window))).reshape(used, inner).T
        first = np.stack([over_a.real, over_a.imag], axis=1).reshape(-1, used) * by_phase[:, None, :]
        # One more term takes a frame's offset from all of its samples.
        self._first = np.concatenate([first, -first.sum(axis=2, keepdims=True)], axis=2).astype(np.float32, order="C")
        bins = k1[:, None] + outer * b
        over_b = np.exp(-2j * np.pi * bins[:, :, None] * b / size)
        self._second = np.block([[over_b.real, -over_b.imag], [over_b.imag, over_b.real]]).astype(np.float32)
        folded = np.minimum(bins, size - bins).ravel()
        self._weights = (weights[:, folded] / np.bincount(folded)[folded]).astype(np.float32, order="C")
        self._length = len(window)

    def __call__(self, fill: Callable[[slice, np.ndarray], None], offsets: np.ndarray, *, power: bool) -> np.ndarray:
        """The bands (bands, T) of T frames, each less its offset. T is a multiple of `VECTOR_FRAMES`.

        `fill(which, frames)` writes those frames as the columns of an array.
        """
        (inner, half_bins, terms), count = self._first.shape, len(offsets)
        height = inner * max(half_bins, terms)
        blocks = max(1, round(count * height / _BLOCK_VALUES))
        step = max(1, -(-count // (blocks * VECTOR_FRAMES))) * VECTOR_FRAMES
        bands = np.empty((len(self._weights), count), np.float32)
        here, there = aligned_rows(2, height * step, np.float32)  # each step reads one and writes the other
        for start in range(0, count, step):
            which, width = slice(start, start + step), min(step, count - start)
            frames = here[: terms * inner * width].reshape(-1, width)
            fill(which, frames[: self._length])
            frames[self._length :] = offsets[which]
            size = half_bins * inner * width
            partial = there[:size].reshape(half_bins, inner, width)
            np.matmul(self._first, frames.reshape(terms, inner, width).swapaxes(0, 1), out=partial.swapaxes(0, 1))
            np.matmul(
                self._second, partial.reshape(-1, 2 * inner, width), out=here[:size].reshape(-1, 2 * inner, width)
            )
            squares = np.square(here[:size], out=here[:size]).reshape(-1, 2, inner * width)
            spectra = np.add(squares[:, 0], squares[:, 1], out=there[: size // 2].reshape(len(squares), -1))
            np.matmul(self._weights, (spectra if power else np.sqrt(spectra)).reshape(-1, width), out=bands[:, which])
        return bands
