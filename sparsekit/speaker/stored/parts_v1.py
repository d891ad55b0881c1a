"""The features and scorers of `fused` in model files of version 1. Their arrays are read, never learned."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from sparsekit.features.spectrum import inverse_mel
from sparsekit.features.transforms import add_deltas
from sparsekit.linear.nuisance import suppress
from sparsekit.sparse.spherical import unit_rows
from sparsekit.speaker.front_ends import SpeakerCepstra
from sparsekit.speaker.scorers import Descriptions, Matcher, Scorer, recording_supervector

_DELTA_CEPSTRA, _RELEVANCE, _PRIOR_FRAMES = 13, 4.0, 50


@dataclass(frozen=True)
class _MelCepstra(SpeakerCepstra):
    """With the loudness, and the slopes of the first cepstra."""

    cepstral_lifter: float = 0.0
    band_floor: float = 1.0

    def frames(self, samples: np.ndarray) -> np.ndarray:
        cepstra = self.sounding_cepstra(samples)
        return np.hstack([cepstra, add_deltas(cepstra[:, :_DELTA_CEPSTRA], order=1)[:, _DELTA_CEPSTRA:]])


class _LinearCepstra(_MelCepstra):
    @cached_property
    def _triangles(self) -> np.ndarray:
        low, high = inverse_mel(self.band_edges[[0, -1]])
        edges, width = np.linspace(low, high, self.num_mel_bins + 2, retstep=True)
        bins = np.fft.rfftfreq(self.dft_size, 1 / self.sample_frequency)[:-1]
        return np.maximum(0, 1 - np.abs(bins - edges[1:-1, None]) / width)


FRONT_ENDS: dict[str, SpeakerCepstra] = {
    "mel": _MelCepstra(num_mel_bins=64, num_ceps=33),
    "linear": _LinearCepstra(num_mel_bins=96, num_ceps=61),
    "harmonic": _LinearCepstra(frame_length=64.0, snip_edges=False, high_freq=1000.0, num_mel_bins=60, num_ceps=46),
}


class SupervectorCosine(Scorer):
    """The cosine between vectors, once centred and whitened within speakers."""

    learned: ClassVar[tuple[str, ...]] = ("mean", "nuisance")
    mean: np.ndarray
    nuisance: np.ndarray

    def describe(self, frames: np.ndarray) -> np.ndarray:
        return recording_supervector(self.ubm, frames, _RELEVANCE)

    def embed(self, recordings: Descriptions) -> np.ndarray:
        return np.array(recordings)

    def _directions(self, recordings: Descriptions) -> np.ndarray:
        return unit_rows(suppress(self.embed(recordings) - self.mean, self.nuisance))

    def enroller(self) -> Callable[[Descriptions], np.ndarray]:
        return lambda recordings: unit_rows(self._directions(recordings).mean(axis=0))

    def matcher(self, models: np.ndarray) -> Matcher:
        return lambda recordings: self._directions(recordings) @ models.T


class CovarianceCosine(SupervectorCosine):
    """Its vectors are the matrix logarithms of recordings' covariances, and their means."""

    learned = (*SupervectorCosine.learned, "frame_mean", "whitening")
    needs_ubm = False
    frame_mean: np.ndarray
    whitening: np.ndarray

    def describe(self, frames: np.ndarray) -> np.ndarray:
        """The sums of 1, x and x x', as one matrix."""
        rows = np.column_stack([np.ones(len(frames)), frames])
        return rows.T @ rows

    def embed(self, recordings: Descriptions) -> np.ndarray:
        return np.array([self._log_covariance(sums) for sums in recordings], np.float32)

    def _log_covariance(self, sums: np.ndarray) -> np.ndarray:
        count, mean = sums[0, 0], sums[0, 1:] / sums[0, 0]
        covariance = sums[1:, 1:] / count - np.outer(mean, mean)
        variances, axes = np.linalg.eigh(self.whitening.T @ covariance @ self.whitening)
        logarithm = axes * np.log((count * variances + _PRIOR_FRAMES) / (count + _PRIOR_FRAMES)) @ axes.T
        return np.append(logarithm[np.triu_indices(len(mean))], (mean - self.frame_mean) @ self.whitening)
