"""Kernel ridge regression onto class indicators, through a bounded set of exemplars (Nystrom's approximation).

The kernel of two vectors is exp(cos - 1), where their cosine is taken about the exemplars' mean.
"""

from collections.abc import Iterable

import numpy as np
from scipy.linalg import cho_factor, cho_solve, cholesky, solve_triangular

from sparsekit.io.models import Arrays

RIDGE = 0.1
_JITTER = 2e-3  # keeps the exemplars' kernel positive definite in float32, even if some are equal


def _directions(vectors: np.ndarray, mean: np.ndarray) -> np.ndarray:
    centred = vectors - mean
    return centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), np.float32(1e-6))


def _kernel(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    cosines = first @ second.T
    return np.exp(cosines - 1, out=cosines)


def fit_kernel_ridge(
    exemplars: np.ndarray, blocks: Iterable[tuple[np.ndarray, np.ndarray]], num_classes: int
) -> Arrays:
    """Fit on streamed blocks of (float32 vectors, labels from 0). It is exact if the exemplars are all the vectors."""
    mean = exemplars.mean(axis=0)
    stored = _directions(exemplars, mean).astype(np.float16)
    directions, identity = stored.astype(np.float32), np.eye(len(stored), dtype=np.float32)
    root = cholesky(_kernel(directions, directions) + np.float32(_JITTER) * identity, lower=True, check_finite=False)
    products, sums = np.float32(RIDGE) * identity, np.zeros((len(stored), num_classes), np.float32)
    for vectors, labels in blocks:
        similarities = _kernel(_directions(vectors, mean), directions)
        features = solve_triangular(root, similarities.T, lower=True, overwrite_b=True, check_finite=False)
        products += features @ features.T
        sums += features @ np.eye(num_classes, dtype=np.float32)[labels]
    solved = cho_solve(cho_factor(products.astype(np.float64), overwrite_a=True), sums).astype(np.float32)
    return Arrays(mean=mean, exemplars=stored, weights=solve_triangular(root, solved, lower=True, trans="T"))


def kernel_ridge_scores(arrays: Arrays, vectors: np.ndarray) -> np.ndarray:
    """Of shape (vectors, classes): near 1 for a vector's class, and near 0 for the others."""
    return _kernel(_directions(vectors, arrays["mean"]), arrays["exemplars"].astype(np.float32)) @ arrays["weights"]
