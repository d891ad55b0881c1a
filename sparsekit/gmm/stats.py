"""Sufficient statistics of a diagonal mixture, which jobs gather apart and then add."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from sparsekit.gmm.diag import DiagGmm


@dataclass(frozen=True, eq=False)
class GmmStats:
    """Posterior-weighted sums of 1, x and x^2 in float64: `counts` (C,), `sums` and `squares` (C, D)."""

    counts: np.ndarray
    sums: np.ndarray
    squares: np.ndarray

    def __add__(self, other: "GmmStats") -> "GmmStats":
        return GmmStats(self.counts + other.counts, self.sums + other.sums, self.squares + other.squares)


def accumulate(gmm: DiagGmm, utterances: Iterable[np.ndarray]) -> tuple[GmmStats, float]:
    """Run the E-step over matrices of frames; return the statistics and the total log-likelihood.

    No block spans two utterances, so the float32 products are the same however utterances are shared among jobs.
    """
    moments = np.zeros(gmm.projection.shape)
    log_likelihood = 0.0
    for frames in utterances:
        for expanded in gmm.expanded_blocks(frames):
            densities, totals, frame_likelihoods = gmm.relative_densities(expanded)
            expanded /= totals[:, None]  # cheaper than normalising the densities, which outnumber these values
            moments += densities @ expanded
            log_likelihood += float(frame_likelihoods.sum(dtype=np.float64))
    counts, first, second = np.split(moments, [1, gmm.dim + 1], axis=1)
    centre = gmm.centre.astype(np.float64)
    sums = first + counts * centre
    return GmmStats(counts[:, 0], sums, second + centre * (first + sums)), log_likelihood
