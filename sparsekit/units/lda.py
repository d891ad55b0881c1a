"""Linear discriminant analysis with a ridge, from statistics that add across jobs."""

from collections.abc import Iterable

import numpy as np

from sparsekit.io.models import Arrays


def lda_statistics(blocks: Iterable[tuple[np.ndarray, np.ndarray]], num_classes: int) -> Arrays:
    """Class counts, class sums and the sum of outer products, from blocks of (float32 vectors, labels)."""
    stats = Arrays()
    for vectors, labels in blocks:
        members, centre = np.eye(num_classes)[:, labels], vectors.mean(axis=0)
        centred = vectors - centre  # the large product can then be float32
        spread = np.outer(centred.sum(axis=0, dtype=np.float64) + len(vectors) / 2 * centre.astype(np.float64), centre)
        _add(
            stats,
            Arrays(
                counts=members.sum(axis=1), sums=members @ vectors, products=centred.T @ centred + spread + spread.T
            ),
        )
    return stats


def _add(total: Arrays, stats: Arrays) -> None:
    for name, array in stats.items():
        total[name] = total.get(name, 0) + array


def solve_lda(shards: Iterable[Arrays], shrinkage: float) -> Arrays:
    """Weights and biases that give log-likelihoods up to a constant. The ridge is `shrinkage` mean variances."""
    stats = Arrays()
    for shard in shards:
        _add(stats, shard)
    counts, means = stats["counts"], stats["sums"] / stats["counts"][:, None]
    within = (stats["products"] - means.T @ stats["sums"]) / counts.sum()
    centre = counts @ means / counts.sum()
    # With one unit a class there is no scatter, and the distances between the classes set the scale.
    within.flat[:: len(within) + 1] += shrinkage * within.diagonal().mean() + 1e-4 * means.var(axis=0).mean() + 1e-9
    weights = np.linalg.solve(within, (means - centre).T)
    return Arrays(weights=weights, bias=-np.einsum("cd,dc->c", means + centre, weights) / 2)
