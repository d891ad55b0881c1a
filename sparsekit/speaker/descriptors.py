"""A stretch of speech as one long vector: statistics of its cepstra, less the ways in which one speaker's vary."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import NamedTuple

import numpy as np

from sparsekit.gmm.diag import DiagGmm
from sparsekit.gmm.sample import sample_frames
from sparsekit.gmm.train import size_for, train_gmm
from sparsekit.io.models import Arrays, nest
from sparsekit.linear.whitening import fit_whitening
from sparsekit.speaker.scorers import recording_supervector

_SAMPLED_FRAMES, _FRAMES_PER_GAUSSIAN = 150_000, 500
_RELEVANCE = 4.0
_PRIOR_FRAMES = 30  # of the usual covariance, which keeps a short stretch's full in rank
_MEAN_WEIGHT = 0.7  # beside the covariance; a microphone changes the mean alone


class Stream(NamedTuple):
    """One kind of statistics, with its `share` of a band's cosine: a supervector, or with no Gaussians a covariance."""

    front_end: str
    share: float
    num_gaussians: int = 0

    def fit(self, stretches: Sequence[np.ndarray], seed: int) -> Arrays:
        """Learn the UBM, or the whitening of the frames."""
        frames, total = sample_frames(stretches, _SAMPLED_FRAMES, seed)
        if self.num_gaussians:
            size = size_for(total, self.num_gaussians, _FRAMES_PER_GAUSSIAN)
            return nest({"ubm": asdict(train_gmm(frames, size, seed=seed))})
        return Arrays(whitening=fit_whitening(frames, frames.shape[1]).projection)


class Describer:
    """Gives a stream's statistics, with the arrays that `Stream.fit` learned."""

    def __init__(self, arrays: Arrays) -> None:
        self._ubm = DiagGmm(**arrays.under("ubm")) if "whitening" not in arrays else None
        self._arrays = arrays

    def describe(self, stretches: Sequence[np.ndarray]) -> np.ndarray:
        """A row for each matrix of frames."""
        if self._ubm:
            return np.array([recording_supervector(self._ubm, frames, _RELEVANCE) for frames in stretches])
        whitened = (frames @ self._arrays["whitening"] for frames in stretches)
        return np.array([np.append(log_covariance(rows), _MEAN_WEIGHT * rows.mean(axis=0)) for rows in whitened])


def log_covariance(frames: np.ndarray) -> np.ndarray:
    """The upper triangle of the matrix logarithm of whitened frames' covariance, which no fixed filter changes."""
    centred = frames - frames.mean(axis=0)
    scatters, axes = np.linalg.eigh(centred.T @ centred)
    logarithm = axes * np.log((scatters + _PRIOR_FRAMES) / (len(frames) + _PRIOR_FRAMES)) @ axes.T
    return logarithm[~np.tri(len(axes), k=-1, dtype=bool)]
