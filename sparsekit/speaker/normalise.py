"""Score normalisation by impostors, all of whom are background speakers.

Z-norm standardises a model by its scores on impostor recordings, T-norm a recording by its scores on a cohort of
impostor models, and S-norm averages the two. ATnorm (Sturim and Reynolds, 2005) is T-norm with a cohort for each
model. Paper 2 only names it, so how its cohort is chosen is our reconstruction.
"""

from typing import Literal

import numpy as np

Normalisation = Literal["none", "z", "t", "s", "at"]

MIN_DEVIATION = 1e-6
IMPOSTOR_RECORDINGS: dict[Normalisation, int] = {"none": 0, "z": 200, "t": 0, "s": 200, "at": 500}
MAX_ADAPTIVE_COHORT = 50
MIN_SPEAKERS: dict[Normalisation, int] = {"none": 1, "z": 2, "t": 2, "s": 2, "at": 3}


def assign_roles(method: Normalisation, speakers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From the background recordings' speaker numbers, pick the cohort's speakers and the impostor recordings."""
    pool = np.unique(speakers)
    impostors = np.arange(len(speakers))
    if method == "at":  # a pool model must not meet its own speaker among the recordings that compare models
        impostors = impostors[np.isin(speakers, pool[::4])]
        pool = np.setdiff1d(pool, pool[::4])
    spread = np.linspace(0, len(impostors) - 1, min(len(impostors), IMPOSTOR_RECORDINGS[method]))
    return pool if method in ("t", "s", "at") else pool[:0], impostors[spread.round().astype(int)]


def nearest_cohorts(model_scores: np.ndarray, pool_scores: np.ndarray, size: int | None = None) -> np.ndarray:
    """For each model, the pool models whose scores on the same recordings (rows) are nearest in city-block distance.

    By default half of the pool is taken, and at most 50. Returns indices of shape (models, size).
    """
    size = size or min(MAX_ADAPTIVE_COHORT, max(2, pool_scores.shape[1] // 2))
    distances = np.array([np.abs(pool_scores - scores[:, None]).sum(axis=0) for scores in model_scores.T])
    return np.argsort(distances, axis=1, kind="stable")[:, :size]


def moments(impostor_scores: np.ndarray, axis: int) -> np.ndarray:
    """The mean and the floored deviation along an axis, stacked."""
    return np.array([impostor_scores.mean(axis), np.maximum(impostor_scores.std(axis), MIN_DEVIATION)])


def normalise(method: Normalisation, scores: np.ndarray, cohort_scores: np.ndarray, fixed: np.ndarray) -> np.ndarray:
    """Normalise one recording's scores (M,), given its scores on the cohort.

    `fixed` is what enrolment found: for each model (a row), its `moments` for Z- and S-norm, its cohort for ATnorm.
    """
    references = []
    if method in ("z", "s"):
        references.append(fixed.T)
    if method in ("t", "s", "at"):
        references.append(moments(cohort_scores[fixed] if method == "at" else cohort_scores, axis=-1))
    return np.mean([(scores - mean) / deviation for mean, deviation in references] or [scores], axis=0)
