"""Random changes to windows of log mel bands, which stand in for other voices, rooms and microphones."""

from collections.abc import Sequence

import numpy as np

# Levels are in deviations of a speaker's bands about their mean; one deviation is about this many log units.
_LOG_UNITS = 3.0
_NOISE_LEVELS = (-2.5, 0.0)
_NOISE_COLOUR, _NOISE_ROUGHNESS = 0.2, 0.3
_MAX_TEMPO, _MAX_WARP, _MAX_CONTRAST = 0.2, 0.08, 0.2  # logarithms of factors
_CHANNEL_COLOUR = 0.15
_MAX_MASKED_BANDS = 6
NUM_WARPS = 16


class Perturbation:
    """Changes batches of windows, each window in its own way. A batch's size is a multiple of `NUM_WARPS`."""

    def __init__(self, band_frequencies: np.ndarray, rng: np.random.Generator) -> None:
        self._rng = rng
        self._bands = np.arange(len(band_frequencies))
        factors = np.exp(np.linspace(-_MAX_WARP, _MAX_WARP, NUM_WARPS))
        sources = np.interp(factors[:, None] * band_frequencies, band_frequencies, self._bands)
        self._warps = np.maximum(1 - abs(self._bands[:, None] - sources[:, None, :]), 0).astype(np.float32)
        self._ripples = np.cos(np.pi * np.outer(range(4), self._bands + 0.5) / len(self._bands)).astype(np.float32)

    def offsets(self, offsets: Sequence[int], count: int) -> np.ndarray:
        """The frame offsets of `count` windows, as if each were spoken at another tempo."""
        return np.rint(np.exp(self._uniform(-_MAX_TEMPO, _MAX_TEMPO, count, 1)) * offsets).astype(int)

    def apply(self, windows: np.ndarray) -> np.ndarray:
        """Change windows of shape (count, frames, bands): add noise, warp frequency, filter, and hide a few bands."""
        count, _, num_bands = shape = windows.shape
        noise = self._uniform(*_NOISE_LEVELS, count, 1, 1) + _NOISE_COLOUR * self._smooth_curves(count)
        noise = noise + self._uniform(-_NOISE_ROUGHNESS, _NOISE_ROUGHNESS, *shape)
        windows = np.log(np.exp(np.minimum(_LOG_UNITS * windows, 80)) + np.exp(_LOG_UNITS * noise)) / _LOG_UNITS
        windows = (windows.reshape(NUM_WARPS, -1, num_bands) @ self._warps).reshape(shape)
        windows *= np.exp(self._uniform(-_MAX_CONTRAST, _MAX_CONTRAST, count, 1, 1))
        windows += _CHANNEL_COLOUR * self._smooth_curves(count)
        distances = abs(self._bands - self._uniform(0, num_bands, count, 1, 1))
        windows *= distances > self._uniform(0, _MAX_MASKED_BANDS / 2, count, 1, 1)
        return windows

    def _uniform(self, low: float, high: float, *shape: int) -> np.ndarray:
        return low + (high - low) * self._rng.random(shape, np.float32)

    def _smooth_curves(self, count: int) -> np.ndarray:
        return (self._rng.standard_normal((count, len(self._ripples)), np.float32) @ self._ripples)[:, None]
