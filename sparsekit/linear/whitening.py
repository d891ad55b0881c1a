"""Principal axes, and whitening with them."""

from typing import NamedTuple

import numpy as np

_BLOCK_ROWS = 8192


def principal_axes(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the mean, the variances by falling size, and the axes as rows, each with its largest entry positive."""
    mean = rows.mean(axis=0, dtype=np.float64)
    if 2 * len(rows) < rows.shape[1]:  # then there are only as many axes as rows, and this is far cheaper
        _, singular_values, axes = np.linalg.svd(rows - mean, full_matrices=False)
        scatters = singular_values**2
    else:
        blocks = (rows[start : start + _BLOCK_ROWS] - mean for start in range(0, len(rows), _BLOCK_ROWS))
        scatters, vectors = np.linalg.eigh(sum(block.T @ block for block in blocks))
        scatters, axes = scatters[::-1], vectors.T[::-1]
    signs = np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])
    return mean, np.maximum(scatters / len(rows), 0), axes * signs[:, None]


class Whitening(NamedTuple):
    """Centring, then a projection of shape (inputs, outputs) to uncorrelated values of unit variance."""

    mean: np.ndarray
    projection: np.ndarray

    def apply(self, rows: np.ndarray) -> np.ndarray:
        return (rows - self.mean) @ self.projection


def fit_whitening(rows: np.ndarray, size: int) -> Whitening:
    """Keep at most `size` axes. Those with almost no variance are not blown up."""
    mean, variances, axes = principal_axes(rows)
    deviations = np.sqrt(variances[:size] + 1e-6 * variances[0] + 1e-12)
    return Whitening(mean.astype(np.float32), np.ascontiguousarray(axes[:size].T / deviations, np.float32))
