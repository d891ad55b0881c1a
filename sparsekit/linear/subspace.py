"""The leading directions of many long vectors, and storing large matrices in 8 bits a value."""

import numpy as np
lazy from sklearn.utils.extmath import randomized_svd  # a second to import, and only training needs it

from sparsekit.io.models import Arrays


def leading_axes(centred: np.ndarray, count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The first principal axes as columns, and the deviations along them, by a randomised SVD."""
    _, singular_values, axes = randomized_svd(centred, count, n_oversamples=32, n_iter=2, random_state=seed)
    return axes.T, singular_values / np.float32(np.sqrt(len(centred)))


def to_bytes(rows: np.ndarray) -> Arrays:
    """Round each row to 8-bit `values` and one of the `scales`."""
    scales = np.maximum(np.abs(rows).max(axis=-1, keepdims=True), 1e-12) / 127
    return Arrays(values=np.rint(rows / scales).astype(np.int8), scales=scales.astype(np.float32))


def from_bytes(stored: Arrays) -> np.ndarray:
    return stored["values"] * stored["scales"]
