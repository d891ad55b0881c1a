"""Maximum-likelihood training of a diagonal mixture: the M-step, splitting, and growth from one Gaussian."""

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.gmm.diag import DiagGmm
from sparsekit.gmm.stats import GmmStats, accumulate

VARIANCE_FLOOR = 0.01  # as a share of each dimension's variance over all frames
CONSTANT_COLUMN_VARIANCE = 1e-6
MIN_WEIGHT = 1e-8
SPLIT_DEVIATIONS = 0.2
PASSES_PER_SIZE = 4
# While the mixture grows, its passes only place the components, and a sample of the frames does that as well.
GROWTH_FRAMES_PER_COMPONENT = 100
MIN_GROWTH_FRAMES = 5000


def variance_floor(stats: GmmStats, share: float = VARIANCE_FLOOR) -> np.ndarray:
    """Return that share of the variance of all frames, for each dimension; never zero."""
    total = stats.counts.sum()
    mean_square = stats.squares.sum(axis=0) / total
    variances = mean_square - (stats.sums.sum(axis=0) / total) ** 2
    constant = variances <= 1e-12 * mean_square  # all that is left is rounding
    return np.where(constant, CONSTANT_COLUMN_VARIANCE, share * variances)


def reestimate(gmm: DiagGmm, stats: GmmStats, *, floor: np.ndarray | float, min_count: float = 1e-3) -> DiagGmm:
    """Run the M-step. A component with at most `min_count` frames keeps its mean and variance."""
    seen = (stats.counts > min_count)[:, None]
    counts = np.where(seen, stats.counts[:, None], 1.0)
    means = np.where(seen, stats.sums / counts, gmm.means)
    variances = np.where(seen, np.maximum(stats.squares / counts - means**2, floor), gmm.variances)
    weights = np.maximum(stats.counts / stats.counts.sum(), MIN_WEIGHT)
    return DiagGmm(weights / weights.sum(), means, variances)


def split(gmm: DiagGmm, num_components: int, rng: np.random.Generator) -> DiagGmm:
    """Halve the heaviest components until there are `num_components`, moving the halves apart at random."""
    while gmm.num_components < num_components:
        heaviest = np.argsort(-gmm.weights, kind="stable")[: num_components - gmm.num_components]
        heaviest = heaviest[gmm.weights[heaviest] >= gmm.weights.max() / 2]
        shifts = SPLIT_DEVIATIONS * np.sqrt(gmm.variances[heaviest]) * rng.choice([-1, 1], (len(heaviest), gmm.dim))
        weights, means = gmm.weights.copy(), gmm.means.copy()
        weights[heaviest] /= 2
        means[heaviest] -= shifts
        gmm = DiagGmm(
            np.concatenate([weights, weights[heaviest]]),
            np.concatenate([means, gmm.means[heaviest] + shifts]),
            np.concatenate([gmm.variances, gmm.variances[heaviest]]),
        )
    return gmm


def train_gmm(frames: np.ndarray, num_components: int, *, seed: int = 0, num_iters: int = 10) -> DiagGmm:
    """Fit a mixture to frames (T, D): double it from one Gaussian, then run `num_iters` passes of EM at full size.

    The result is finite and has `num_components` components, even on one frame or on constant columns.
    """
    if num_components < 1:
        raise SparsekitError(f"a mixture needs at least 1 component, not {num_components}")
    if len(frames) == 0:
        raise SparsekitError("there are no frames to train a mixture on; check that the features are not empty")
    if not np.isfinite(frames).all():
        raise SparsekitError("the frames hold NaN or infinite values; compute the features again")
    rng = np.random.default_rng(seed)
    mean = frames.mean(axis=0, dtype=np.float64, keepdims=True)
    gmm = DiagGmm(np.ones(1), mean, np.ones_like(mean))
    stats, _ = accumulate(gmm, [frames])
    floor = variance_floor(stats)
    gmm = reestimate(gmm, stats, floor=floor)
    order = rng.permutation(len(frames))
    while gmm.num_components < num_components:
        gmm = split(gmm, min(2 * gmm.num_components, num_components), rng)
        sample = frames[order[: max(MIN_GROWTH_FRAMES, GROWTH_FRAMES_PER_COMPONENT * gmm.num_components)]]
        gmm = _run_em(gmm, sample, PASSES_PER_SIZE, floor)
    return _run_em(gmm, frames, num_iters, floor)


def _run_em(gmm: DiagGmm, frames: np.ndarray, num_iters: int, floor: np.ndarray) -> DiagGmm:
    for _ in range(num_iters):
        gmm = reestimate(gmm, accumulate(gmm, [frames])[0], floor=floor)
    return gmm
