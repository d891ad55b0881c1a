"""Linear discriminant analysis with a ridge, from statistics that add across jobs."""

from collections.abc import Iterable

import numpy as np
import scipy.linalg
from scipy.linalg.blas import ssyrk

from sparsekit.io.models import Arrays


def lda_statistics(vectors: np.ndarray, labels: np.ndarray, num_classes: int) -> Arrays:
    """Class counts and means, and the scatter about those means. With few vectors, their deviations stand for it."""
    members = np.eye(num_classes, dtype=np.float32)[:, labels]
    counts = members.sum(axis=1, dtype=np.float64)
    means = members @ vectors / np.maximum(counts, 1).astype(np.float32)[:, None]
    deviations = vectors - means[labels]
    if len(vectors) < vectors.shape[1]:
        return Arrays(counts=counts, means=means, deviations=deviations)
    return Arrays(counts=counts, means=means, scatter=_scatter(deviations))


def _scatter(rows: np.ndarray) -> np.ndarray:
    """The lower triangle of rows' rows."""
    return ssyrk(1.0, rows.T).T


def solve_lda(shards: Iterable[Arrays], ridge: float) -> Arrays:
    """Weights and biases that give log posteriors up to a constant. `ridge` is a share of the within-class trace."""
    scatter, rows, counts, means = None, [], [], []
    for shard in shards:
        counts.append(shard["counts"])
        means.append(shard["means"])
        if "scatter" in shard:
            scatter = shard["scatter"] if scatter is None else scatter + shard["scatter"]
        else:
            rows.append(shard["deviations"])
    totals = np.sum(counts, axis=0)
    class_means = sum(count[:, None] * mean for count, mean in zip(counts, means, strict=True)) / totals[:, None]
    if len(counts) > 1:  # what the shards' own class means took out
        rows += [np.sqrt(count)[:, None] * (mean - class_means) for count, mean in zip(counts, means, strict=True)]
    centre = totals @ class_means / totals.sum()
    targets = (class_means - centre).T.astype(np.float32)
    deviations = np.concatenate([np.zeros((0, len(centre))), *rows], dtype=np.float32)
    if scatter is None and len(deviations) < len(centre):  # Woodbury's identity gives the smaller system
        gram = ssyrk(1.0, deviations.T, trans=1).T
        penalty = _penalty(gram, targets, ridge)
        weights = (targets - deviations.T @ _solve(gram, penalty, deviations @ targets)) / penalty
    else:
        within = _scatter(deviations) if len(deviations) else np.zeros((len(centre), len(centre)), np.float32)
        within += 0 if scatter is None else scatter
        weights = _solve(within, _penalty(within, targets, ridge), targets)
    weights = weights * np.float32(totals.sum())
    bias = np.log(totals / totals.sum()) - np.einsum("cd,dc->c", class_means + centre, weights) / 2
    return Arrays(weights=weights, bias=bias)


def _penalty(scatter: np.ndarray, targets: np.ndarray, ridge: float) -> np.float32:
    """With one unit a class there is no scatter, and the distances between the classes set the scale."""
    return np.float32(ridge * (scatter.trace() + 1e-3 * np.square(targets).sum()) + 1e-12)


def _solve(lower: np.ndarray, penalty: np.float32, right: np.ndarray) -> np.ndarray:
    lower.flat[:: len(lower) + 1] += penalty
    return scipy.linalg.cho_solve(scipy.linalg.cho_factor(lower.T, overwrite_a=True, check_finite=False), right)
