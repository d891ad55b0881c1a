"""Linear discriminant analysis with a ridge, from statistics that add across jobs."""

from collections.abc import Iterable

import numpy as np
from scipy.linalg import eigh
from scipy.sparse import csr_array

from sparsekit.io.models import Arrays


def lda_statistics(blocks: Iterable[tuple[np.ndarray, np.ndarray]]) -> Arrays:
    """Class counts, class sums and the sum of outer products, from blocks of (float32 vectors, labels from 0)."""
    stats = Arrays()
    for vectors, labels in blocks:
        members = csr_array((np.ones(len(labels)), (labels, np.arange(len(labels)))))
        centre = vectors.mean(axis=0)
        centred = vectors - centre  # the large product can then be float32
        spread = np.outer(centred.sum(axis=0, dtype=np.float64) + len(vectors) / 2 * centre.astype(np.float64), centre)
        products = centred.T @ centred + spread + spread.T
        _add(stats, Arrays(counts=members.sum(axis=1), sums=members @ vectors, products=products))
    return stats


def _add(total: Arrays, stats: Arrays) -> None:
    """Either side may have met fewer classes than the other."""
    for name, array in stats.items():
        shorter, longer = sorted([total.get(name, array[:0]), array], key=len)
        total[name] = longer.copy()
        total[name][: len(shorter)] += shorter


def _moments(stats: Arrays, shrinkage: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The class means, their centre, and the covariance within classes plus a ridge of `shrinkage` mean variances."""
    counts, means = stats["counts"], stats["sums"] / stats["counts"][:, None]
    within = (stats["products"] - means.T @ stats["sums"]) / counts.sum()
    # With one unit a class there is no scatter, and the distances between the classes set the scale.
    within.flat[:: len(within) + 1] += shrinkage * within.diagonal().mean() + 1e-4 * means.var(axis=0).mean() + 1e-9
    return means, counts @ means / counts.sum(), within


def solve_lda(shards: Iterable[Arrays], shrinkage: float) -> Arrays:
    """Weights and biases that give log-likelihoods up to a constant, from the statistics of each shard."""
    stats = Arrays()
    for shard in shards:
        _add(stats, shard)
    means, centre, within = _moments(stats, shrinkage)
    weights = np.linalg.solve(within, (means - centre).T)
    return Arrays(weights=weights, bias=-np.einsum("cd,dc->c", means + centre, weights) / 2)


def discriminant_axes(stats: Arrays, shrinkage: float) -> tuple[np.ndarray, np.ndarray]:
    """Fisher's axes as columns, best first, and the mean. Within a class the projections have unit variance.

    A class counts as the root of its size, so that a common one, such as silence, does not take the first axes.
    """
    means, centre, within = _moments(stats, shrinkage)
    spread = (means - centre) * stats["counts"][:, None] ** 0.25
    axes = eigh(spread.T @ spread, within)[1][:, ::-1]
    return axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(axes))]), centre
