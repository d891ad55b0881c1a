"""Sparse codes by thresholding projections, and the spherical k-means that learns their atoms."""

import numpy as np

_BLOCK_ROWS = 1024


def unit_rows(rows: np.ndarray) -> np.ndarray:
    """Scale each row to unit norm; a zero row stays zero."""
    norms = np.linalg.norm(rows, axis=1, keepdims=True)
    return rows / np.where(norms > 0, norms, 1)


def spherical_kmeans(rows: np.ndarray, num_atoms: int, rng: np.random.Generator, *, rounds: int = 10) -> np.ndarray:
    """Learn unit atoms (num_atoms, D). A row belongs to the atom with its largest projection, of either sign."""
    from scipy.sparse import csc_array

    atoms = rows[rng.integers(len(rows), size=num_atoms)]
    atoms = unit_rows(atoms + 1e-2 * rng.standard_normal(atoms.shape, np.float32))  # the noise parts repeated rows
    for _ in range(rounds):
        blocks = (rows[start : start + _BLOCK_ROWS] for start in range(0, len(rows), _BLOCK_ROWS))
        nearest = np.concatenate([np.abs(block @ atoms.T).argmax(axis=1) for block in blocks])
        weights = np.einsum("nd,nd->n", rows, atoms[nearest])
        members = csc_array((weights, nearest, np.arange(len(rows) + 1)), shape=(num_atoms, len(rows)))
        atoms = unit_rows(atoms + members @ rows)  # the old atom keeps an unused one in place
    return atoms


def threshold_codes(projections: np.ndarray, sparsity: int) -> np.ndarray:
    """Shrink each row by its (sparsity + 1)th largest magnitude, and split it by sign: (T, K) becomes (T, 2K)."""
    rank = projections.shape[1] - sparsity - 1
    thresholds = np.partition(np.abs(projections), rank, axis=1)[:, rank, None]
    codes = np.concatenate([projections - thresholds, -thresholds - projections], axis=1)
    return np.maximum(codes, 0, out=codes)
