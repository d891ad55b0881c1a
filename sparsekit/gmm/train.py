"""Maximum-likelihood training of a diagonal mixture: the M-step, splitting, and growth from one Gaussian."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.gmm.diag import DiagGmm
from sparsekit.gmm.stats import Accumulator, GmmStats
from sparsekit.linear.threads import block_threads

CONSTANT_COLUMN_VARIANCE = 1e-6
MAX_VALUE = 1e16  # a block's sum of squares must fit in float32
SPLIT_DEVIATIONS = 0.2
PASSES_PER_DOUBLING = 12
# From this size a mixture doubles in two steps, so that the new components go where they are most needed.
LARGE_MIXTURE = 16
# While the mixture grows, its passes only place the components, and a sample of the frames does that as well.
GROWTH_FRAMES_PER_COMPONENT = 100
MIN_GROWTH_FRAMES = 5000
MOMENTUM = 0.85

EStep = Callable[[DiagGmm, np.ndarray], Accumulator]


@dataclass(frozen=True)
class MStep:
    """Re-estimation from statistics, by Kaldi's rules and with its defaults.

    Attributes
    ----------
    min_gaussian_occupancy : Frames that a Gaussian needs to be updated
    min_gaussian_weight : Weight that a Gaussian needs to be updated
    min_variance : Floor on variances
    relative_min_variance : A second floor, as a share of each dimension's variance over all frames
    remove_low_count_gaussians : Remove the Gaussians that are not updated
    """

    min_gaussian_occupancy: float = 10.0
    min_gaussian_weight: float = 1e-5
    min_variance: float = 0.001
    relative_min_variance: float = 0.0
    remove_low_count_gaussians: bool = True

    def floor(self, stats: GmmStats) -> np.ndarray:
        """The least variance of each dimension; never zero."""
        total = stats.counts.sum()
        mean_square = stats.squares.sum(axis=0) / total
        variances = mean_square - (stats.sums.sum(axis=0) / total) ** 2
        floor = np.maximum(self.min_variance, self.relative_min_variance * variances)
        is_rounding = floor <= 1e-14 * mean_square + 1e-20
        return np.where(is_rounding, np.maximum(floor, CONSTANT_COLUMN_VARIANCE), floor)

    def __call__(self, gmm: DiagGmm, stats: GmmStats, flags: str = "mvw", floor: np.ndarray | None = None) -> DiagGmm:
        """Update the means, variances and weights whose letters are in `flags`."""
        if stats.sums.shape != gmm.means.shape:
            raise SparsekitError(
                f"the statistics are of {stats.sums.shape} components and values, but the mixture is of "
                f"{gmm.means.shape}; accumulate them with this mixture"
            )
        if stats.counts.sum() <= 0:
            raise SparsekitError("the statistics hold no frames; accumulate them again")
        shares = stats.counts / stats.counts.sum()
        seen = (stats.counts > max(self.min_gaussian_occupancy, 0)) & (shares > self.min_gaussian_weight)
        counts = np.where(seen, stats.counts, 1.0)[:, None]
        found = stats.sums / counts
        means = np.where(seen[:, None] & ("m" in flags), found, gmm.means)
        floor = self.floor(stats) if floor is None else floor
        spread = np.maximum(stats.squares / counts - found**2 + (found - means) ** 2, floor)
        variances = np.where(seen[:, None] & ("v" in flags), spread, gmm.variances)
        weights = np.maximum(shares, max(self.min_gaussian_weight, 1e-30)) if "w" in flags else gmm.weights
        kept = seen | (not self.remove_low_count_gaussians)
        kept[-1] |= not kept.any()
        return DiagGmm(weights[kept] / weights[kept].sum(), means[kept], variances[kept])


# Whatever the frames' scale and number, this keeps every component and floors variances at 1% of the overall ones.
SCALE_FREE = MStep(1e-3, 1e-8, min_variance=0.0, relative_min_variance=0.01, remove_low_count_gaussians=False)


def split(
    gmm: DiagGmm,
    num_components: int,
    rng: np.random.Generator,
    deviations: float = SPLIT_DEVIATIONS,
    *,
    by_breadth: bool = False,
) -> DiagGmm:
    """Halve the heaviest components until there are `num_components`, moving the halves apart at random.

    `by_breadth` multiplies each weight by the geometric mean of the variances, as a broad Gaussian has more to gain.
    """
    while gmm.num_components < num_components:
        loads = gmm.weights * np.exp(np.log(gmm.variances).mean(axis=1)) if by_breadth else gmm.weights
        heaviest = np.argsort(-loads, kind="stable")[: num_components - gmm.num_components]
        heaviest = heaviest[loads[heaviest] >= (0 if by_breadth else loads.max() / 2)]
        shifts = deviations * np.sqrt(gmm.variances[heaviest]) * rng.choice([-1, 1], (len(heaviest), gmm.dim))
        weights, means = gmm.weights.copy(), gmm.means.copy()
        weights[heaviest] /= 2
        means[heaviest] -= shifts
        gmm = DiagGmm(
            np.concatenate([weights, weights[heaviest]]),
            np.concatenate([means, gmm.means[heaviest] + shifts]),
            np.concatenate([gmm.variances, gmm.variances[heaviest]]),
        )
    return gmm


def train_gmm(
    frames: np.ndarray,
    num_components: int,
    *,
    seed: int = 0,
    num_iters: int = 10,
    update: MStep = SCALE_FREE,
    threads: int = 0,
) -> DiagGmm:
    """Fit a mixture to frames (T, D): grow it from one Gaussian, then run `num_iters` passes of EM at full size.

    By default the result is finite and has `num_components` components, even on one frame or on constant columns.
    """
    if num_components < 1:
        raise SparsekitError(f"a mixture needs at least 1 component, not {num_components}")
    if len(frames) == 0:
        raise SparsekitError("there are no frames to train a mixture on; check that the features are not empty")
    if not -MAX_VALUE < frames.min() <= frames.max() < MAX_VALUE:
        raise SparsekitError(f"the frames hold NaN or infinite values, or some past {MAX_VALUE:g}; check the features")
    with block_threads(threads) as map_blocks:

        def expect(gmm: DiagGmm, frames: np.ndarray) -> Accumulator:
            accumulator = Accumulator(gmm, map_blocks)
            accumulator.add(frames)
            return accumulator

        return _train(frames, num_components, num_iters, update, expect, np.random.default_rng(seed))


def _train(
    frames: np.ndarray, num_components: int, num_iters: int, update: MStep, expect: EStep, rng: np.random.Generator
) -> DiagGmm:
    grow = replace(update, min_gaussian_occupancy=SCALE_FREE.min_gaussian_occupancy, remove_low_count_gaussians=False)
    mean = frames.mean(axis=0, dtype=np.float64, keepdims=True)
    gmm = DiagGmm(np.ones(1), mean, np.ones_like(mean))
    stats = expect(gmm, frames).stats()
    floor = update.floor(stats)
    gmm = grow(gmm, stats, floor=floor)
    order, used = rng.permutation(len(frames)), 0
    while gmm.num_components < num_components:
        is_large = gmm.num_components >= LARGE_MIXTURE
        grown = math.ceil(gmm.num_components * (math.sqrt(2) if is_large else 2))
        gmm = split(gmm, min(grown, num_components), rng, by_breadth=is_large)
        size = min(len(frames), max(MIN_GROWTH_FRAMES, GROWTH_FRAMES_PER_COMPONENT * gmm.num_components))
        for _ in range(PASSES_PER_DOUBLING // (2 if is_large else 1)):
            # A fresh sample each pass, so that none is overfitted.
            sample = frames[order.take(np.arange(used, used + size), mode="wrap")]
            gmm, used = grow(gmm, expect(gmm, sample).stats(), floor=floor), (used + size) % len(frames)
    gmm = _em_with_momentum(gmm, frames, num_iters - 1, grow, expect, floor)
    return update(gmm, expect(gmm, frames).stats(), floor=floor) if num_iters else gmm


def _em_with_momentum(
    gmm: DiagGmm, frames: np.ndarray, num_iters: int, update: MStep, expect: EStep, floor: np.ndarray
) -> DiagGmm:
    """EM that starts each pass beyond the last result, in the direction it was moving. That saves most of the passes.

    A start that lowers the likelihood is taken back, and the plain result stands.
    """
    plain, best = gmm, -np.inf
    for _ in range(num_iters):
        accumulator = expect(gmm, frames)
        if accumulator.log_likelihood < best and gmm is not plain:
            gmm = plain
            continue
        before, plain, best = plain, update(gmm, accumulator.stats(), floor=floor), accumulator.log_likelihood
        weights = plain.weights * (plain.weights / before.weights) ** MOMENTUM
        variances = np.maximum(plain.variances * (plain.variances / before.variances) ** MOMENTUM, floor)
        gmm = DiagGmm(weights / weights.sum(), plain.means + MOMENTUM * (plain.means - before.means), variances)
    return plain


def size_for(num_frames: int, limit: int, frames_per_component: int) -> int:
    """`limit` if that leaves each component enough frames, or else the largest power of two that does."""
    affordable = max(1, num_frames // frames_per_component)
    return limit if affordable >= limit else 1 << (affordable.bit_length() - 1)
