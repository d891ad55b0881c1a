"""The four dictionary learners behind one pair of calls. Numba is loaded only by those that need it."""

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.sparse.orthonormal import largest_projections, pca_dictionary
lazy from sparsekit.sparse.gad import gad_dictionary
lazy from sparsekit.sparse.learning import ksvd_update, learn_dictionary, mod_update
lazy from sparsekit.sparse.omp import omp

METHODS = ("pca", "gad", "ksvd", "mod")
ORTHONORMAL = ("pca", "gad")


def learn(
    method: str, frames: np.ndarray, sparsity: int, rng: np.random.Generator, num_atoms: int | None = None
) -> np.ndarray:
    """Atoms as rows. By default, and always for PCA and GAD, there are as many as a frame has values."""
    dim = frames.shape[1]
    if method not in METHODS or (method in ORTHONORMAL and num_atoms not in (None, dim)):
        raise SparsekitError(
            f"cannot learn {num_atoms or dim} '{method}' atoms; use {METHODS}, the first two with {dim}"
        )
    if method == "pca":
        return pca_dictionary(frames)
    if method == "gad":
        return gad_dictionary(frames)
    return learn_dictionary(frames, num_atoms or dim, sparsity, ksvd_update if method == "ksvd" else mod_update, rng)


def encode(method: str, frames: np.ndarray, atoms: np.ndarray, sparsity: int) -> np.ndarray:
    """OMP codes, by the short cut where the method's atoms are orthonormal."""
    if method in ORTHONORMAL:
        return largest_projections(frames, atoms, sparsity)
    return omp(frames, atoms, sparsity)
