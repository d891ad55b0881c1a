"""The Adam and Muon optimisers, each for one float32 array that it modifies in place."""

from typing import Any

import numpy as np

MOMENTUM, SQUARES_MOMENTUM = 0.9, 0.99
# A Newton-Schulz step maps a singular value s to a s + b s^3 + c s^5. These coefficients (Jordan et al., 2024) lift
# small values fast, and leave large ones between about 0.7 and 1.2.
_NEWTON_SCHULZ, _NEWTON_SCHULZ_STEPS = (3.4445, -4.775, 2.0315), 4
_TINY = 1e-20  # keeps idle sums from becoming denormal numbers, which are slow


class Adam:
    """Adam with decoupled weight decay, and without bias correction."""

    def __init__(self, values: np.ndarray, weight_decay: float) -> None:
        self._values, self._weight_decay = values, weight_decay
        self._sum, self._squares = np.zeros_like(values), np.zeros_like(values)

    def step(self, gradient: np.ndarray, learning_rate: float) -> None:
        """`gradient` is modified in place too."""
        self._sum *= MOMENTUM
        self._sum += gradient
        self._sum += _TINY
        change = self._direction(gradient)
        change *= learning_rate
        self._values *= 1 - learning_rate * self._weight_decay
        self._values -= change

    def _direction(self, gradient: np.ndarray) -> np.ndarray:
        """The running sums need no scaling: (1 - 0.9) / sqrt(1 - 0.99) is 1."""
        gradient *= gradient
        gradient += 1e-12
        self._squares *= SQUARES_MOMENTUM
        self._squares += gradient
        return np.divide(self._sum, np.sqrt(self._squares, out=gradient), out=gradient)


class Muon(Adam):
    """For a matrix: steps along its Nesterov momentum, with the singular values evened out (Jordan et al., 2024)."""

    def _direction(self, gradient: np.ndarray) -> np.ndarray:
        gradient += MOMENTUM * self._sum
        gradient /= np.linalg.norm(gradient) + np.float32(1e-12)
        return orthogonalised(gradient) * np.float32(0.4 * max(gradient.shape) ** 0.5)


def orthogonalised(matrix: Any) -> Any:
    """Bring the singular values of NumPy or PyTorch matrices of unit norm near 1. Wide ones are the faster."""
    a, b, c = _NEWTON_SCHULZ
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = matrix @ matrix.mT
        matrix = a * matrix + (c * gram @ gram + b * gram) @ matrix
    return matrix


def softmax(scores: np.ndarray) -> np.ndarray:
    # The floor keeps out denormal numbers, which make the matrix products many times slower.
    odds = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -30))
    return odds / odds.sum(axis=1, keepdims=True)
