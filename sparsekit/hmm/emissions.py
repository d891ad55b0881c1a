"""The Gaussian mixtures of all of a model's states, evaluated and re-estimated together."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sparsekit.gmm.diag import LEAST_LOG_RATIO, DiagGmm
from sparsekit.gmm.stats import Accumulator, GmmStats
from sparsekit.gmm.train import SCALE_FREE, split


class Evaluation(NamedTuple):
    """Frames under every state: log-likelihoods (S, T), and each Gaussian's share of its state (S, M, T)."""

    log_likelihoods: np.ndarray
    shares: np.ndarray
    expanded: list[np.ndarray]


@dataclass(frozen=True, eq=False)
class StateMixtures:
    """S states of M diagonal Gaussians: `weights` (S, M), `means` and `variances` (S, M, D)."""

    weights: np.ndarray
    means: np.ndarray
    variances: np.ndarray

    @classmethod
    def flat(cls, num_states: int, mean: np.ndarray, variance: np.ndarray) -> StateMixtures:
        return cls(np.ones((num_states, 1)), np.tile(mean, (num_states, 1, 1)), np.tile(variance, (num_states, 1, 1)))

    @cached_property
    def pooled(self) -> DiagGmm:
        """All the Gaussians in a row, so that one product evaluates them."""
        dim = self.means.shape[2]
        return DiagGmm(self.weights.ravel(), self.means.reshape(-1, dim), self.variances.reshape(-1, dim))

    def evaluate(self, frames: np.ndarray) -> Evaluation:
        expanded = list(self.pooled.expanded_blocks(frames))
        densities = np.hstack([self.pooled.projection @ block.T for block in expanded]).reshape(*self.weights.shape, -1)
        peaks = densities.max(axis=1)
        densities -= peaks[:, None]
        np.exp(np.maximum(densities, LEAST_LOG_RATIO / 2, out=densities), out=densities)
        totals = densities.sum(axis=1)
        densities /= totals[:, None]
        return Evaluation(peaks + np.log(totals).astype(np.float64), densities, expanded)

    def reestimated(self, stats: GmmStats, floor: np.ndarray) -> StateMixtures:
        """The M-step. A Gaussian that saw no frames keeps its mean and variance."""
        pooled = SCALE_FREE(self.pooled, stats, floor=floor)
        weights, shape = pooled.weights.reshape(self.weights.shape), self.means.shape
        weights = weights / weights.sum(axis=1, keepdims=True)
        return StateMixtures(weights, pooled.means.reshape(shape), pooled.variances.reshape(shape))

    def grown(self, num_gaussians: int, rng: np.random.Generator) -> StateMixtures:
        states = zip(self.weights, self.means, self.variances, strict=True)
        grown = [split(DiagGmm(*state), num_gaussians, rng) for state in states]
        return StateMixtures(
            *(np.array([getattr(gmm, name) for gmm in grown]) for name in ("weights", "means", "variances"))
        )


class StateAccumulator(Accumulator):
    """The E-step's sums, given how much of each frame each state owns."""

    def add_evaluation(self, evaluation: Evaluation, occupancy: np.ndarray) -> None:
        shares = evaluation.shares
        posteriors, start = (shares * occupancy.astype(shares.dtype)[:, None]).reshape(-1, shares.shape[2]), 0
        for block in evaluation.expanded:
            self._moments += posteriors[:, start : start + len(block)] @ block
            start += len(block)


def frame_statistics(batches: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The mean and variance of all frames. A constant column borrows the least variance of the others."""
    count = sum(map(len, batches))
    mean = np.sum([batch.sum(axis=0, dtype=np.float64) for batch in batches], axis=0) / count
    squares = [np.square(batch - mean.astype(batch.dtype)).sum(axis=0, dtype=np.float64) for batch in batches]
    variance = np.sum(squares, axis=0) / count
    varies = variance > 1e-13 * mean**2
    return mean, np.where(varies, variance, variance[varies].min() if varies.any() else 1.0)
