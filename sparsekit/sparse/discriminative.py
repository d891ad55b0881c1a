"""A dictionary learned by the classification loss: its sparse codes are what a linear classifier needs."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from sparsekit.sparse.optimisers import Adam, softmax

_LEARNING_RATE = 2e-3
_WARMUP_STEPS = 100
_WEIGHT_DECAY = 0.05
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
    optimisers = [Adam(values, _WEIGHT_DECAY) for values in (coder.atoms, coder.biases, weights, class_biases)]
    for step, (rows, classes) in enumerate(batches):
        codes = coder.encode(rows)
        codes *= rng.integers(256, size=codes.shape, dtype=np.uint8) >= 256 * _DROPOUT
        errors = softmax(codes @ weights + class_biases)
        errors[np.arange(len(classes)), classes] -= 1
        # The threshold counts as a constant, so only the atoms in use move.
        code_errors = errors @ weights.T
        code_errors *= codes > 0
        gradients = rows.T @ code_errors, code_errors.sum(axis=0), codes.T @ errors, errors.sum(axis=0)
        rate = _LEARNING_RATE * min((step + 1) / min(_WARMUP_STEPS, steps / 10), 1, 2 * (1 - step / steps))
        for optimiser, gradient in zip(optimisers, gradients, strict=True):
            optimiser.step(gradient, rate)
    return coder, weights
