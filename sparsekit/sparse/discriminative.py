"""A dictionary learned by the classification loss: its sparse codes are what a linear classifier needs."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

_LEARNING_RATE = 2e-3
_WARMUP_STEPS = 100
_WEIGHT_DECAY = 0.05
_MOMENTUM, _SQUARES_MOMENTUM = 0.9, 0.99
_DROPOUT = 0.1


class SparseCoder(NamedTuple):
    """Atoms as the columns of a (D, K) matrix, each with a bias. A code has at most `sparsity` non-zeros."""

    atoms: np.ndarray
    biases: np.ndarray
    sparsity: int

    def encode(self, rows: np.ndarray) -> np.ndarray:
        """Shrink each row's projections by the largest one that is not kept. The codes are never negative."""
        codes = rows @ self.atoms
        codes += self.biases
        rank = len(self.biases) - self.sparsity - 1
        codes -= np.maximum(np.partition(codes, rank, axis=1)[:, rank, None], 0)
        return np.maximum(codes, 0, out=codes)


def learn_sparse_coder(
    batches: Iterable[tuple[np.ndarray, np.ndarray]],
    *,
    dim: int,
    num_classes: int,
    num_atoms: int,
    sparsity: int,
    steps: int,
    rng: np.random.Generator,
) -> tuple[SparseCoder, np.ndarray]:
    """Learn atoms together with a softmax classifier of their codes, by Adam with weight decay.

    Each of the `steps` batches holds float32 rows of about unit variance, and their classes. Returns the coder,
    and the classifier's weights of shape (num_atoms, num_classes).
    """
    atoms, weights = (
        rng.standard_normal(shape, np.float32) / shape[0] ** 0.5
        for shape in ((dim, num_atoms), (num_atoms, num_classes))
    )
    coder = SparseCoder(atoms, np.zeros(num_atoms, np.float32), sparsity)
    class_biases = np.zeros(num_classes, np.float32)
    optimisers = [_Adam(values) for values in (coder.atoms, coder.biases, weights, class_biases)]
    for step, (rows, classes) in enumerate(batches):
        codes = coder.encode(rows)
        codes *= rng.integers(256, size=codes.shape, dtype=np.uint8) >= 256 * _DROPOUT
        errors = _softmax(codes @ weights + class_biases)
        errors[np.arange(len(classes)), classes] -= 1
        # The threshold counts as a constant, so only the atoms in use move.
        code_errors = errors @ weights.T
        code_errors *= codes > 0
        gradients = rows.T @ code_errors, code_errors.sum(axis=0), codes.T @ errors, errors.sum(axis=0)
        rate = _LEARNING_RATE * min((step + 1) / min(_WARMUP_STEPS, steps / 10), 1, 2 * (1 - step / steps))
        for optimiser, gradient in zip(optimisers, gradients, strict=True):
            optimiser.step(gradient, rate)
    return coder, weights


def _softmax(scores: np.ndarray) -> np.ndarray:
    # The floor keeps out denormal numbers, which make the matrix products many times slower.
    odds = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -30))
    return odds / odds.sum(axis=1, keepdims=True)


class _Adam:
    """Updates one array in place."""

    def __init__(self, values: np.ndarray) -> None:
        self._values, self._sum, self._squares = values, np.zeros_like(values), np.zeros_like(values)

    def step(self, gradient: np.ndarray, rate: float) -> None:
        """`gradient` is used as scratch space. The running sums need no scaling: (1 - 0.9) / sqrt(1 - 0.99) is 1."""
        self._sum *= _MOMENTUM
        self._sum += gradient
        gradient *= gradient
        gradient += 1e-12
        self._squares *= _SQUARES_MOMENTUM
        self._squares += gradient
        np.divide(self._sum, np.sqrt(self._squares, out=gradient), out=gradient)
        gradient *= rate
        self._values *= 1 - rate * _WEIGHT_DECAY
        self._values -= gradient
