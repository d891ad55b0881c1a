"""Dictionary learning and OMP as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from sparsekit.linear.threads import one_thread
from sparsekit.sparse.dictionaries import ORTHONORMAL, encode, learn
from sparsekit.sparse.orthonormal import check_coding

_BLOCK_FRAMES = 8192  # so that the pursuit's float64 copies stay small


class DictionaryCoder(TransformerMixin, BaseEstimator):
    """Learns a dictionary from frames, a frame a row, and codes frames on it by orthogonal matching pursuit.

    Parameters
    ----------
    method : {"pca", "gad", "ksvd", "mod"}, default="ksvd"
    n_atoms : int, optional
        By default as many as a frame has values, which is all that "pca" and "gad" allow.
    sparsity : int, optional
        Most non-zeros in a code. By default half of a frame's values.

    Attributes
    ----------
    atoms_ : ndarray of shape (n_atoms, n_features)

    Examples
    --------
    >>> frames = np.random.default_rng(0).normal(size=(100, 8))
    >>> codes = DictionaryCoder("pca", sparsity=3).fit_transform(frames)
    >>> codes.shape, set(np.count_nonzero(codes, axis=1).tolist())
    ((100, 8), {3})
    """

    def __init__(
        self,
        method: str = "ksvd",
        n_atoms: int | None = None,
        sparsity: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.method = method
        self.n_atoms = n_atoms
        self.sparsity = sparsity
        self.random_state = random_state

    @one_thread()
    def fit(self, X: Any, y: Any = None) -> Self:
        frames = validate_data(self, X, dtype=[np.float64, np.float32])
        dim = frames.shape[1]
        self.sparsity_ = max(1, min(dim // 2, self.n_atoms or dim)) if self.sparsity is None else self.sparsity
        check_coding(frames, np.empty((self.n_atoms or dim, dim)), self.sparsity_)
        self.atoms_ = learn(self.method, frames, self.sparsity_, np.random.default_rng(self.random_state), self.n_atoms)
        return self

    @one_thread()
    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        frames = validate_data(self, X, dtype=[np.float64, np.float32], reset=False)
        atoms = self.atoms_.astype(frames.dtype)
        codes = np.empty((len(frames), len(atoms)), frames.dtype if self.method in ORTHONORMAL else np.float64)
        for rows in gen_batches(len(frames), _BLOCK_FRAMES):
            codes[rows] = encode(self.method, frames[rows], atoms, self.sparsity_)
        return codes

    @one_thread()
    def inverse_transform(self, codes: Any) -> np.ndarray:
        return codes @ self.atoms_
