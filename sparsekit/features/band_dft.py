"""Weighted sums over the spectra of many frames at once.

Frames are columns here, so that every step is a long vector operation or a matrix product. The DFT is two small
products, which BLAS runs faster than an FFT library runs one short transform after another.

How BLAS rounds a column depends on its place in a product and on that product's width. So recordings never share a
product, or their features would depend on how the work was split into jobs.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.linear.aligned import aligned_rows

_BLOCK_VALUES = 120_000  # of the spectra in hand; more would outgrow the cache, and fewer cost more calls
_MAX_FACTOR = 2500  # its matrix holds the square of this
_VECTOR_BANDS = 8  # neighbours that share one product, over only the bins that they reach
VECTOR_FRAMES = 16


class BandDft:
    """The windowed DFT of sample n = inner * a + b as a sum over a, then over b; then `weights` (bands, size // 2)."""

    def __init__(self, window: np.ndarray, size: int, weights: np.ndarray) -> None:
        inner = max(divisor for divisor in range(1, math.isqrt(size) + 1) if size % divisor == 0)
        if size // inner > _MAX_FACTOR:
            raise SparsekitError(f"a DFT of {size} points has too large a factor; use --round-to-power-of-two=true")
        self._length, self._bands = len(window), len(weights)
        self._first = _sums_over_a(window, inner, size // inner)
        self._second, row_of_bin = _sums_over_b(inner, size // inner)
        placed = np.zeros((len(weights) + -len(weights) % _VECTOR_BANDS, inner * len(self._second)), np.float32)
        placed[: len(weights), row_of_bin] = weights
        self._groups = [_trimmed(group) for group in np.split(placed, len(placed) // _VECTOR_BANDS)]

    def __call__(
        self, fill: Callable[[slice, np.ndarray], None], offsets: np.ndarray, spans: list[slice], *, power: bool
    ) -> np.ndarray:
        """The bands (bands, T) of T frames, each less its offset. `spans` cuts them into runs of whole vectors.

        `fill(which, frames)` writes those frames as the columns of an array.
        """
        (inner, sums, terms), count = self._first.shape, len(offsets)
        height = inner * max(sums, terms)
        blocks = [block for span in spans for block in _blocks(span, height)]
        widest = max((block.stop - block.start for block in blocks), default=1)
        bands = np.empty((len(self._groups), _VECTOR_BANDS, count), np.float32)
        here, there = aligned_rows(2, height * widest, np.float32)  # each step reads one and writes the other
        for which in blocks:
            width = which.stop - which.start
            frames = here[: terms * inner * width].reshape(-1, width)
            fill(which, frames[: self._length])
            frames[self._length :] = offsets[which]
            partial, parts = there[: sums * inner * width], here[: sums * inner * width]
            by_b = partial.reshape(sums, inner, width).swapaxes(0, 1)
            np.matmul(self._first, frames.reshape(terms, inner, width).swapaxes(0, 1), out=by_b)
            by_pair = parts.reshape(2 * inner, -1, width).swapaxes(0, 1)
            np.matmul(self._second, partial.reshape(by_pair.shape), out=by_pair)
            spectra, imaginary = np.square(parts, out=parts).reshape(2, -1, width)
            spectra += imaginary
            if not power:
                np.sqrt(spectra, out=spectra)
            for (bins, weights), group in zip(self._groups, bands, strict=True):
                np.matmul(weights, spectra[bins], out=group[:, which])
        return bands.reshape(len(bands) * _VECTOR_BANDS, count)[: self._bands]


def tiled_product(matrix: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """`matrix @ columns`, as one product for each vector of frames."""
    product, tiles = np.empty((len(matrix), columns.shape[1]), np.float32), columns.shape[1] // VECTOR_FRAMES
    given, made = (values.reshape(len(values), tiles, VECTOR_FRAMES).swapaxes(0, 1) for values in (columns, product))
    np.matmul(matrix, given, out=made)
    return product


def _sums_over_a(window: np.ndarray, inner: int, outer: int) -> np.ndarray:
    """For each b, the matrix that gives a pair of values, real and imaginary, for each remainder of a bin by `outer`.

    The signal is real, so remainders r and -r share a pair; 0 and outer / 2 have no imaginary part, and make pair 0.
    """
    terms = -(-len(window) // inner)
    angles = -2 * np.pi * np.outer(np.arange((outer + 1) // 2), np.arange(terms)) / outer
    pairs = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    pairs[0, 1] = (-1) ** np.arange(terms)
    by_b = np.pad(window, (0, terms * inner - len(window))).reshape(terms, inner).T
    sums = pairs.reshape(-1, terms) * by_b[:, None, :]
    # One more term takes a frame's offset from all of its samples.
    return np.concatenate([sums, -sums.sum(axis=2, keepdims=True)], axis=2).astype(np.float32, order="C")


def _sums_over_b(inner: int, outer: int) -> tuple[np.ndarray, np.ndarray]:
    """For each pair, the matrix that gives its bins' real and then imaginary parts; and each bin's row of the spectrum.

    A stretch of outer / 2 bins has one from each pair, so the rows are nearly in order of frequency.
    """
    size, pairs = inner * outer, (outer + 1) // 2
    bins = np.arange(size // 2)
    remainder, stretch = bins % outer, 2 * bins // outer
    pair = np.minimum(remainder, outer - remainder) % pairs
    shares = np.tile([1, 1j], (len(bins), 1))  # of the pair's two values
    shares[2 * remainder > outer] = 1, -1j
    shares[2 * remainder == outer] = 0, 1
    shares[remainder == 0] = 1, 0
    factors = shares[:, :, None] * np.exp(-2j * np.pi * bins[:, None, None] * np.arange(inner) / size)
    sums = np.zeros((pairs, 2, inner, 2, inner), np.float32)
    sums[pair, 0, stretch], sums[pair, 1, stretch] = factors.real, factors.imag
    return sums.reshape(pairs, 2 * inner, 2 * inner), stretch * pairs + pair


def _blocks(span: slice, height: int) -> Iterator[slice]:
    """Nearly equal parts, of whole vectors, for frames that each take `height` values."""
    count = span.stop - span.start
    parts = max(1, round(count * height / _BLOCK_VALUES))
    step = -(-count // (parts * VECTOR_FRAMES)) * VECTOR_FRAMES
    return (slice(start, min(start + step, span.stop)) for start in range(span.start, span.stop, step))


def _trimmed(weights: np.ndarray) -> tuple[slice, np.ndarray]:
    """The stretch of bins that some neighbouring bands reach, and their weights on it."""
    reached = np.flatnonzero(weights.any(axis=0))
    bins = slice(reached[0], reached[-1] + 1)
    return bins, weights[:, bins].copy()
