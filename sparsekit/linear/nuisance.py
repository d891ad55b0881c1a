"""Directions along which one speaker's recordings differ, and two ways to play them down."""

import numpy as np

from sparsekit.linear.subspace import leading_axes

# Eigenvalues of a float32 Gram matrix below this share of the largest are rounding.
RANK_TOLERANCE = 1e-5


def _residuals(vectors: np.ndarray, speakers: np.ndarray) -> np.ndarray:
    residuals = vectors.copy()
    for speaker in np.unique(speakers):
        residuals[speakers == speaker] -= vectors[speakers == speaker].mean(axis=0)
    return residuals


def within_speaker_directions(vectors: np.ndarray, speakers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the principal directions (rows) of vectors about their speakers' means, and their scatter, falling.

    They come from the recordings' Gram matrix, which is far smaller than a supervector's covariance.
    """
    residuals = _residuals(vectors, speakers)
    scatter, mixtures = np.linalg.eigh((residuals @ residuals.T).astype(np.float64))
    kept = np.flatnonzero(scatter > RANK_TOLERANCE * max(scatter[-1], 0))[::-1]
    return (mixtures[:, kept] / np.sqrt(scatter[kept])).T.astype(vectors.dtype) @ residuals, scatter[kept]


def nap_basis(vectors: np.ndarray, speakers: np.ndarray, rank: int) -> np.ndarray:
    """Nuisance attribute projection (Campbell et al., 2006): `suppress` removes the top `rank` directions whole."""
    return within_speaker_directions(vectors, speakers)[0][:rank]


def leading_wccn_basis(vectors: np.ndarray, speakers: np.ndarray, ridge: float, rank: int, seed: int) -> np.ndarray:
    """Within-class covariance normalisation: `suppress` whitens the scatter plus a ridge, in its top directions.

    The ridge is in units of a value's mean variance.
    """
    residuals = _residuals(vectors, speakers)
    axes, deviations = leading_axes(residuals, min(rank, *residuals.shape), seed)
    kept_share = 1 / np.sqrt(1 + deviations**2 / (ridge * residuals.var() + 1e-20))
    return (axes * np.sqrt(1 - kept_share)).T


def suppress(vectors: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Map each row v to v - U'(U v)."""
    return vectors - (vectors @ basis.T) @ basis if len(basis) else vectors
