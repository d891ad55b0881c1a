"""Codes with an l1 penalty, and a dictionary learned for them by gradient descent."""

import math

import numpy as np

from sparsekit.sparse.spherical import unit_rows

STEPS = 100
EPOCHS = 5
_BATCH_ROWS = 256


def _largest_eigenvalue(matrix: np.ndarray) -> float:
    """Of the matrix times its transpose."""
    return float(np.linalg.eigvalsh(matrix.T @ matrix)[-1])


def lasso_codes(rows: np.ndarray, atoms: np.ndarray, penalty: float, *, steps: int = STEPS) -> np.ndarray:
    """Minimise |x - a D|^2 / 2 + penalty |a|_1 for each row by FISTA."""
    step = 1 / _largest_eigenvalue(atoms)
    descent, threshold = np.eye(len(atoms), dtype=atoms.dtype) - step * atoms @ atoms.T, step * penalty
    codes = step * rows @ atoms.T
    for start in range(0, len(rows), _BATCH_ROWS):
        pull = codes[start : start + _BATCH_ROWS]
        current, ahead, pace = np.zeros_like(pull), np.zeros_like(pull), 1.0
        for _ in range(steps):
            moved = ahead @ descent + pull
            moved -= moved.clip(-threshold, threshold)
            next_pace = (1 + math.sqrt(1 + 4 * pace**2)) / 2
            current, ahead, pace = moved, moved + (pace - 1) / next_pace * (moved - current), next_pace
        pull[:] = current
    return codes


def learn_lasso_dictionary(
    rows: np.ndarray, num_atoms: int, density: float, rng: np.random.Generator
) -> tuple[np.ndarray, float]:
    """Return unit atoms, and the penalty at which about `density` of a code is non-zero."""
    atoms, penalty = unit_rows(rng.standard_normal((num_atoms, rows.shape[1]), np.float32)), 1.0
    for _ in range(EPOCHS):
        for batch in np.array_split(rng.permutation(len(rows)), -(-len(rows) // _BATCH_ROWS)):
            codes = lasso_codes(rows[batch], atoms, penalty)
            if codes.any():
                atoms = unit_rows(atoms + 0.5 / _largest_eigenvalue(codes) * codes.T @ (rows[batch] - codes @ atoms))
            penalty *= float(np.clip(np.count_nonzero(codes) / codes.size / density, 0.5, 2)) ** 0.3
    return atoms, penalty
