"""The greedy adaptive dictionary (Jafari and Plumbley, 2011)."""

import math

import numpy as np

from sparsekit.linear.jit import cached_njit
from sparsekit.sparse.orthonormal import complete_basis
from sparsekit.sparse.spherical import unit_rows

_SPENT = 1e-8  # a frame cannot become an atom once its residual shrinks to this share of its norm


@cached_njit(fastmath=True, nogil=True)
def _deflate(residual: np.ndarray, atom: np.ndarray) -> int:
    """Remove an atom from every row, and return the row with the least ratio of 1-norm to 2-norm, or -1."""
    sparsest, least = -1, 1e30
    for index in range(len(residual)):
        row, weight, absolute, squared = residual[index], 0.0, 0.0, 0.0
        for column in range(len(atom)):
            weight += row[column] * atom[column]
        for column in range(len(atom)):
            row[column] -= weight * atom[column]
            absolute += abs(row[column])
            squared += row[column] ** 2
        if squared > _SPENT**2 and absolute < least * math.sqrt(squared):
            sparsest, least = index, absolute / math.sqrt(squared)
    return sparsest


def gad_dictionary(frames: np.ndarray) -> np.ndarray:
    """An orthonormal basis of the sparsest residual frames, in the order found. QR completes it if they run out."""
    residual = unit_rows(np.array(frames, np.float64, order="C"))
    dim = frames.shape[1]
    atoms, count = np.zeros((dim, dim)), 0
    while count < dim and (row := _deflate(residual, atoms[count - 1])) >= 0:
        atom = residual[row] - (atoms @ residual[row]) @ atoms
        atoms[count] = atom / np.linalg.norm(atom)
        count += 1
    return complete_basis(atoms[:count])
