"""How loud speech is around each frame, and its mean spectrum there. Compiled, since each is a recursion."""

import numpy as np

from sparsekit.linear.jit import cached_njit

_CLICK_FRAMES = 4  # a sound no longer than this does not count towards the level


@cached_njit(nogil=True)
def without_clicks(loudness: np.ndarray) -> np.ndarray:
    """The running median. Beyond the ends, the first and last frame repeat."""
    medians, window = np.empty_like(loudness), np.empty(2 * _CLICK_FRAMES + 1, loudness.dtype)
    for frame in range(len(loudness)):
        for count in range(len(window)):  # insertion sort
            value, place = loudness[min(max(frame + count - _CLICK_FRAMES, 0), len(loudness) - 1)], count
            while place and window[place - 1] > value:
                window[place] = window[place - 1]
                place -= 1
            window[place] = value
        medians[frame] = window[_CLICK_FRAMES]
    return medians


@cached_njit(nogil=True)
def envelope(loudness: np.ndarray, decay: float, least: float) -> np.ndarray:
    """The largest loudness, each frame's counted less by the factor `decay` for every frame of distance."""
    peaks, level = np.empty_like(loudness), least
    for frame in range(len(peaks)):
        peaks[frame] = level = max(level * decay, loudness[frame], least)
    for frame in range(len(peaks) - 2, -1, -1):
        peaks[frame] = max(peaks[frame], peaks[frame + 1] * decay)
    return peaks


@cached_njit(nogil=True, fastmath=True, error_model="numpy")
def local_means(rows: np.ndarray, weights: np.ndarray, decay: np.float32) -> np.ndarray:
    """Around each row, the weighted mean of all rows, whose weights fall by `decay` for every row of distance."""
    means, totals = np.empty_like(rows), np.empty_like(weights)
    sums, total = np.zeros(rows.shape[1], np.float32), np.float32(0)
    for row in range(len(rows)):
        totals[row] = total = total * decay + weights[row]
        for column in range(len(sums)):
            means[row, column] = sums[column] = sums[column] * decay + weights[row] * rows[row, column]
    sums[:], total = 0, np.float32(0)
    for row in range(len(rows) - 1, -1, -1):
        for column in range(len(sums)):
            means[row, column] = (means[row, column] + sums[column]) / (totals[row] + total)
            sums[column] = (sums[column] + weights[row] * rows[row, column]) * decay
        total = (total + weights[row]) * decay
    return means
