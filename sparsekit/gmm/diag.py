"""The diagonal Gaussian mixture, evaluated by one matrix product a block of frames."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sparsekit.errors import SparsekitError

# Frames times components in a block: 1 MB of float32, which stays in the cache between passes.
BLOCK_VALUES = 1 << 18
MIN_BLOCK_FRAMES = 256
# Expanding (x - m)^2 / v cancels terms of size m^2 / v. Past this size float32 keeps under three digits of the rest.
FLOAT32_CANCELLATION_LIMIT = 1e4
# exp() of less gives subnormal float32 products, which many processors multiply a hundred times slower.
LEAST_LOG_RATIO = -50.0


@dataclass(frozen=True, eq=False)
class DiagGmm:
    """A mixture of C Gaussians with diagonal covariances in D dimensions. Frames are rows.

    Attributes
    ----------
    weights : ndarray of shape (C,)
    means, variances : ndarray of shape (C, D)
    """

    weights: np.ndarray
    means: np.ndarray
    variances: np.ndarray

    @property
    def num_components(self) -> int:
        return self.means.shape[0]

    @property
    def dim(self) -> int:
        return self.means.shape[1]

    @cached_property
    def centre(self) -> np.ndarray:
        """The mixture's mean, rounded to float32 so that float32 frames near it lose nothing when it is removed."""
        return (self.weights @ self.means / self.weights.sum()).astype(np.float32)

    def log_densities_at(self, point: np.ndarray) -> np.ndarray:
        """Each component's ln(weight * density) at one point, in float64."""
        distances = (self.means.astype(np.float64) - point) ** 2 / self.variances
        log_weights = np.log(np.maximum(self.weights, np.finfo(np.float32).tiny))
        return log_weights - 0.5 * (distances + np.log(2 * np.pi * self.variances)).sum(axis=1)

    @cached_property
    def projection(self) -> np.ndarray:
        """The (C, 2D + 1) matrix that takes an expanded frame to ln(weight * density); float32 where that is safe."""
        means = self.means.astype(np.float64) - self.centre
        dtype = np.float32 if (means**2 / self.variances).sum(axis=1).max() < FLOAT32_CANCELLATION_LIMIT else np.float64
        columns = [self.log_densities_at(self.centre), means / self.variances, -0.5 / self.variances]
        return np.column_stack(columns).astype(dtype)

    @property
    def block_frames(self) -> int:
        """As many frames as the cache holds the work of."""
        return max(MIN_BLOCK_FRAMES, BLOCK_VALUES // max(self.projection.shape))

    def expanded(self, frames: np.ndarray) -> np.ndarray:
        """Rows [1, y, y^2], where y is a frame less `centre`."""
        if frames.shape[1] != self.dim:
            raise SparsekitError(
                f"the features have {frames.shape[1]} values a frame, but the mixture was trained on {self.dim}; "
                "use the front end that it was trained with"
            )
        expanded = np.empty((len(frames), 2 * self.dim + 1), self.projection.dtype)
        centred = np.subtract(frames, self.centre, dtype=np.result_type(frames, expanded))
        expanded[:, 0] = 1
        expanded[:, 1 : self.dim + 1] = centred
        expanded[:, self.dim + 1 :] = centred * centred
        return expanded

    def expanded_blocks(self, frames: np.ndarray) -> Iterator[np.ndarray]:
        step = self.block_frames
        return (self.expanded(frames[start : start + step]) for start in range(0, len(frames), step))

    def relative_densities(
        self, expanded: np.ndarray, selection: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return a block's weighted densities over each frame's largest (C, T), their sums and the log-likelihoods.

        `selection` (T, n) names the only components that each frame may use.
        """
        densities = self.projection @ expanded.T
        if selection is not None:
            chosen = np.take_along_axis(densities, selection.T, axis=0)
            densities.fill(-np.inf)
            np.put_along_axis(densities, selection.T, chosen, axis=0)
        peaks = densities.max(axis=0)
        densities -= peaks
        np.clip(densities, LEAST_LOG_RATIO, 0, out=densities)
        np.exp(densities, out=densities)
        sums = np.ones(len(densities), densities.dtype) @ densities
        return densities, sums, peaks + np.log(sums)

    def posteriors(self, frames: np.ndarray) -> np.ndarray:
        """Return P(component | frame), of shape (T, C)."""
        blocks = map(self.relative_densities, self.expanded_blocks(frames))
        empty = np.empty((0, self.num_components), self.projection.dtype)
        return np.concatenate([empty, *((densities / sums).T for densities, sums, _ in blocks)])

    def log_likelihoods(self, frames: np.ndarray) -> np.ndarray:
        """Return ln p(frame), of shape (T,)."""
        blocks = map(self.relative_densities, self.expanded_blocks(frames))
        return np.concatenate([np.empty(0), *(block[2] for block in blocks)])
