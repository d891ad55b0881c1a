"""Batch orthogonal matching pursuit (Rubinstein, Zibulevsky and Elad, 2008). Frames and unit-norm atoms are rows."""

import math
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np

from sparsekit.linear.aligned import aligned_rows
from sparsekit.linear.jit import cached_njit
from sparsekit.sparse.orthonormal import check_coding

_EPSILON = float(np.finfo(np.float64).eps)
_DEPENDENT = 1e-12  # an atom with less of its squared norm outside the chosen ones adds only rounding
_BLOCK_FRAMES = 256
_VECTOR = 16


@cached_njit(fastmath=True, inline="always")
def _largest(values: np.ndarray) -> int:
    """The index of the first largest magnitude. Magnitudes order as their bits do, and integers vectorise."""
    bits, magnitude = values.view(np.int64), np.int64(0x7FFFFFFFFFFFFFFF)
    peak, position = np.int64(0), len(bits)
    for index in range(len(bits)):
        peak = max(peak, bits[index] & magnitude)
    for index in range(len(bits)):
        position = min(position, index if bits[index] & magnitude == peak else len(bits))
    return position


@cached_njit(fastmath=True, inline="always")
def _subtract_earlier(basis: np.ndarray, count: int, start: int) -> None:
    """From row `count`, take each earlier row times its entry in column `count`. Columns before `start` are left."""
    whole, columns = count - count % 4, range(np.uint64(start), np.uint64(basis.shape[1]))
    row = basis[count]
    for at in range(0, whole, 4):  # four rows a pass, to load and store `row` less often
        first, second, third, fourth = basis[at], basis[at + 1], basis[at + 2], basis[at + 3]
        a, b, c, d = first[count], second[count], third[count], fourth[count]
        for column in columns:
            row[column] -= a * first[column] + b * second[column] + c * third[column] + d * fourth[column]
    for at in range(whole, count):
        first, a = basis[at], basis[at, count]
        for column in columns:
            row[column] -= a * first[column]


@cached_njit(fastmath=True, nogil=True, error_model="numpy")
def _pursue(grams: np.ndarray, correlations: np.ndarray, energies: np.ndarray, basis: np.ndarray) -> None:
    """Turn each row of correlations into its code. `grams` holds one Gram matrix, or one for each frame.

    Row h of `basis` is every atom's projection on the h-th orthonormalised chosen atom. Chosen atoms are swapped to
    the front, where their columns form the Cholesky factor and need no more work.
    """
    size, (sparsity, width) = correlations.shape[1], basis.shape
    order, residual, gains = np.empty(size, np.uint32), np.zeros(width), np.empty(sparsity)
    for frame in range(len(correlations)):
        gram, code, count = grams[frame % len(grams)], correlations[frame], 0
        for column in range(size):
            order[column], residual[column], code[column] = column, code[column], 0.0
        while count < sparsity:
            start = count - count % _VECTOR
            best = max(count, start + _largest(residual[start:]))
            order[count], order[best] = order[best], order[count]
            residual[count], residual[best] = residual[best], residual[count]
            for at in range(count):
                basis[at, count], basis[at, best] = basis[at, best], basis[at, count]
            row, source = basis[count], gram[order[count]]
            for column in range(np.uint64(start), np.uint64(size)):
                row[column] = source[order[column]]
            _subtract_earlier(basis, count, start)
            if residual[count] ** 2 <= _EPSILON * energies[frame] or row[count] <= _DEPENDENT:
                break
            scale = 1.0 / math.sqrt(row[count])
            gain = gains[count] = residual[count] * scale
            for column in range(np.uint64(start), np.uint64(width)):
                row[column] *= scale
                residual[column] -= gain * row[column]
            count += 1
        for step in range(count - 1, -1, -1):
            gain = gains[step]
            for later in range(np.uint64(step + 1), np.uint64(count)):
                gain -= basis[step, later] * gains[later]
            code[order[step]] = gains[step] = gain / basis[step, step]


def omp(frames: np.ndarray, atoms: np.ndarray, sparsity: int) -> np.ndarray:
    """Codes (T, K) with at most `sparsity` non-zeros, in float64. Quiet frames code as loud ones do.

    `atoms` is (K, D), or (T, K, D) for a dictionary a frame. Threads follow NUMBA_NUM_THREADS.
    """
    check_coding(frames, atoms, sparsity)
    frames, atoms = frames.astype(np.float64, copy=False), atoms.astype(np.float64, copy=False)
    is_shared = atoms.ndim == 2
    grams = (atoms @ atoms.T)[None] if is_shared else atoms @ atoms.swapaxes(1, 2)
    codes = frames @ atoms.T if is_shared else np.einsum("tkd,td->tk", atoms, frames, order="C")
    energies, width = np.einsum("td,td->t", frames, frames), -(-codes.shape[1] // _VECTOR) * _VECTOR

    def code_block(start: int) -> None:
        rows, basis = slice(start, start + _BLOCK_FRAMES), aligned_rows(sparsity, width, np.float64)
        basis[:] = 0
        _pursue(grams if is_shared else grams[rows], codes[rows], energies[rows], basis)

    with ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS) as pool:  # type: ignore[attr-defined]
        list(pool.map(code_block, range(0, len(frames), _BLOCK_FRAMES)))
    return codes
