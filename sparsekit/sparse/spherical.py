"""Vectors of unit norm, and k-means among them."""

import numpy as np


def unit_rows(rows: np.ndarray) -> np.ndarray:
    """Scale each row to unit norm; a zero row stays zero."""
    norms = np.linalg.norm(rows, axis=-1, keepdims=True)
    return rows / np.where(norms > 0, norms, 1)


def spherical_kmeans(rows: np.ndarray, num_atoms: int, rng: np.random.Generator, *, rounds: int) -> np.ndarray:
    """Learn unit atoms (num_atoms, D). A row belongs to the atom with its largest projection, of either sign."""
    atoms = rows[rng.integers(len(rows), size=num_atoms)]
    atoms = unit_rows(atoms + 1e-2 * rng.standard_normal(atoms.shape, np.float32))  # the noise parts repeated rows
    for _ in range(rounds):
        matches = rows @ atoms.T
        matches *= np.abs(matches) == np.abs(matches).max(axis=1, keepdims=True)
        atoms = unit_rows(0.01 * atoms + matches.T @ rows)  # the old atom keeps an unused one in place
    return atoms
