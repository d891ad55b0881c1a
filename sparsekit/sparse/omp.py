"""Batch orthogonal matching pursuit (Rubinstein, Zibulevsky and Elad, 2008). Frames and unit-norm atoms are rows."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from sparsekit.linear.aligned import aligned_rows
from sparsekit.sparse.kernels.long_pursuit import DRAFTS, pursue_many
from sparsekit.sparse.kernels.pursuit import TILE
from sparsekit.sparse.kernels.short_pursuit import pursue_few
from sparsekit.sparse.orthonormal import check_coding

_BLOCK_FRAMES = 512
_FEW = 64  # about where the two pursuits are equally fast


def omp(frames: np.ndarray, atoms: np.ndarray, sparsity: int) -> np.ndarray:
    """Codes (T, K) with at most `sparsity` non-zeros, in float64. Quiet frames code as loud ones do.

    `atoms` is (K, D), or (T, K, D) for a dictionary a frame. Threads follow NUMBA_NUM_THREADS.
    """
    check_coding(frames, atoms, sparsity)
    frames, atoms = frames.astype(np.float64, copy=False), atoms.astype(np.float64, copy=False)
    is_shared, size = atoms.ndim == 2, atoms.shape[-2]
    codes = frames @ atoms.T if is_shared else np.einsum("tkd,td->tk", atoms, frames, order="C")
    energies, width = np.einsum("td,td->t", frames, frames), size + -size % TILE
    grams = np.ascontiguousarray(atoms @ atoms.swapaxes(-1, -2))

    def code_block(start: int) -> None:
        rows = slice(start, start + _BLOCK_FRAMES)
        gram, step = (grams, 0) if is_shared else (grams[rows], size * size)
        task = gram, step, codes[rows], energies[rows], len(codes[rows]), size, sparsity
        lines, indices = aligned_rows(6, DRAFTS * width, np.float64), aligned_rows(5, DRAFTS * width, np.int64)
        state = np.empty((sparsity, sparsity)), *lines[:3], indices[0]
        if sparsity <= _FEW:
            rough_grams = aligned_rows(size, width, np.float32)
            pursue_few(*task, *state, rough_grams, *aligned_rows(4, width, np.float32), indices[1])
        else:
            basis, drafts = aligned_rows(2, DRAFTS * sparsity * width, np.float64)
            pursue_many(*task, *state, basis, drafts, *lines[3:], *indices[1:])

    with ThreadPoolExecutor(int(os.environ.get("NUMBA_NUM_THREADS") or os.process_cpu_count() or 1)) as pool:
        list(pool.map(code_block, range(0, len(frames), _BLOCK_FRAMES)))
    return codes
