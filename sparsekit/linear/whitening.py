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
    """Centring, then a projection of shape (inputs, outputs) to uncorrelated values."""

    mean: np.ndarray
    projection: np.ndarray

    def apply(self, rows: np.ndarray) -> np.ndarray:
        return (rows - self.mean) @ self.projection


def fit_whitening(rows: np.ndarray, size: int, *, exponent: float = 0.5, ridge: float = 0.0) -> Whitening:
    """Keep at most `size` principal axes, scaled so that the outputs have a mean variance of 1.

    Each axis is divided by its variance to the power `exponent`: 0.5 whitens fully, and less lifts weak axes less.
    `ridge` times the largest variance is first added to all.
    """
    mean, variances, axes = principal_axes(rows)
    variances = np.maximum(variances[:size] + ridge * variances[0], 1e-10)
    gains = variances**-exponent / np.sqrt(np.mean(variances ** (1 - 2 * exponent)))
    return Whitening(mean.astype(np.float32), np.ascontiguousarray(axes[:size].T * gains, np.float32))


def shrunk_whitener(residuals: np.ndarray, shrinkage: float) -> np.ndarray:
    """A square float32 matrix whose rows whiten the covariance plus a ridge of `shrinkage` mean variances."""
    variances, axes = np.linalg.eigh((residuals.T @ residuals).astype(np.float64) / len(residuals))
    return (axes / np.sqrt(np.maximum(variances, 0) + shrinkage * variances.mean() + 1e-8)).T.astype(np.float32)
