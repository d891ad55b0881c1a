"""The compiled recursions over time. Emissions are log-likelihoods of shape (states, frames)."""

import math

import numpy as np

from sparsekit.linear.jit import cached_njit

IMPOSSIBLE = -1e300  # finite, so that differences of two impossible paths are not NaN
_NEGLIGIBLE = 30.0


@cached_njit(inline="always")
def _log_add(first: float, second: float) -> float:
    gap = abs(first - second)
    return max(first, second) + (math.log1p(math.exp(-gap)) if gap < _NEGLIGIBLE else 0.0)


@cached_njit(nogil=True)
def forward(emissions: np.ndarray, bounds: np.ndarray, log_stay: np.ndarray, log_move: np.ndarray) -> np.ndarray:
    """Forward log-probabilities (frames, states) of sequences laid end to end, each starting in state 0."""
    num_states = len(emissions)
    alpha = np.full((bounds[-1], num_states), IMPOSSIBLE)
    for sequence in range(len(bounds) - 1):
        first = bounds[sequence]
        alpha[first, 0] = emissions[0, first]
        for frame in range(first + 1, bounds[sequence + 1]):
            for state in range(min(num_states, frame - first + 1)):
                total = alpha[frame - 1, state] + log_stay[state]
                if state:
                    total = _log_add(total, alpha[frame - 1, state - 1] + log_move[state - 1])
                alpha[frame, state] = total + emissions[state, frame]
    return alpha


@cached_njit(nogil=True)
def occupancies(alpha: np.ndarray, bounds: np.ndarray, log_stay: np.ndarray, log_move: np.ndarray) -> np.ndarray:
    """State posteriors (states, frames) of paths that end in the last state.

    Going back in time, each state's share goes to its two predecessors in proportion to their forward terms.
    """
    num_states = alpha.shape[1]
    gamma = np.zeros((num_states, bounds[-1]))
    for sequence in range(len(bounds) - 1):
        gamma[-1, bounds[sequence + 1] - 1] = 1.0
        for frame in range(bounds[sequence + 1] - 1, bounds[sequence], -1):
            gamma[0, frame - 1] = gamma[0, frame]
            for state in range(1, num_states):
                if gamma[state, frame] > 1e-15:
                    odds = alpha[frame - 1, state] + log_stay[state] - alpha[frame - 1, state - 1] - log_move[state - 1]
                    moved = gamma[state, frame] / (1.0 + math.exp(min(odds, 100.0)))
                    gamma[state - 1, frame - 1] += moved
                    gamma[state, frame - 1] += gamma[state, frame] - moved
    return gamma
