"""Gradient descent on one float32 array, in place."""

import numpy as np

_MOMENTUM, _SQUARES_MOMENTUM = 0.9, 0.99
_TINY = 1e-20  # keeps idle sums from becoming denormal numbers, which are slow


class Adam:
    """Adam with weight decay."""

    def __init__(self, values: np.ndarray, decay: float) -> None:
        self._values, self._decay = values, decay
        self._sum, self._squares = np.zeros_like(values), np.zeros_like(values)

    def step(self, gradient: np.ndarray, rate: float) -> None:
        """`gradient` is used as scratch space."""
        self._sum *= _MOMENTUM
        self._sum += gradient
        self._sum += _TINY
        change = self._direction(gradient)
        change *= rate
        self._values *= 1 - rate * self._decay
        self._values -= change

    def _direction(self, gradient: np.ndarray) -> np.ndarray:
        """The running sums need no scaling: (1 - 0.9) / sqrt(1 - 0.99) is 1."""
        gradient *= gradient
        gradient += 1e-12
        self._squares *= _SQUARES_MOMENTUM
        self._squares += gradient
        return np.divide(self._sum, np.sqrt(self._squares, out=gradient), out=gradient)


class Muon(Adam):
    """For a matrix: steps along its momentum with the singular values evened out (Jordan et al., 2024)."""

    def _direction(self, gradient: np.ndarray) -> np.ndarray:
        gradient += _MOMENTUM * self._sum
        gradient /= np.linalg.norm(gradient) + np.float32(1e-12)
        for _ in range(4):  # Newton-Schulz steps
            gram = gradient @ gradient.T
            gradient = 3.4445 * gradient + (2.0315 * gram @ gram - 4.775 * gram) @ gradient
        return gradient * np.float32(0.4 * max(gradient.shape) ** 0.5)


def softmax(scores: np.ndarray) -> np.ndarray:
    # The floor keeps out denormal numbers, which make the matrix products many times slower.
    odds = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -30))
    return odds / odds.sum(axis=1, keepdims=True)
