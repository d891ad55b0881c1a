"""A small convolutional network whose two ReLU layers give sparse codes, with its gradients.

The first layer convolves a patch along frequency and max-pools groups of neighbouring positions ("slides"). The second
is a dense layer on all of the patch's first-layer codes. A layer's filters are its dictionary's atoms.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from sparsekit.linear.jit import cached_njit
from sparsekit.linear.whitening import fit_whitening
from sparsekit.sparse.spherical import spherical_kmeans, unit_rows
from sparsekit.units.pooling import pool, unpool

WHITENED, FIRST_ATOMS, SECOND_ATOMS = 40, 64, 256
_WHITENING = 0.3  # exponent on the variances; full whitening (0.5) lifts too much noise


@cached_njit(fastmath=True)
def _max_pool(matches: np.ndarray, thresholds: np.ndarray, group: int) -> np.ndarray:
    """ReLU of the matches less their thresholds, and the maximum over each group of slides."""
    codes = np.zeros((matches.shape[1], len(matches) // group, len(thresholds)), np.float32)
    for slide in range(codes.shape[1] * group):
        for patch in range(len(codes)):
            code, match = codes[patch, slide // group], matches[slide, patch]
            for atom in range(len(thresholds)):
                code[atom] = max(code[atom], match[atom] - thresholds[atom])
    return codes


@cached_njit(fastmath=True)
def _max_pool_backward(matches: np.ndarray, thresholds: np.ndarray, codes: np.ndarray, grad_output: np.ndarray) -> None:
    """Overwrite each match with its gradient: that of its code if the slide won, and zero if not."""
    group = len(matches) // codes.shape[1]
    for slide in range(len(matches)):
        for patch in range(len(codes)):
            code, match, grad = codes[patch, slide // group], matches[slide, patch], grad_output[patch, slide // group]
            for atom in range(len(thresholds)):
                match[atom] = grad[atom] * np.float32(match[atom] - thresholds[atom] == code[atom])


def partial_whitener(rows: np.ndarray) -> np.ndarray:
    """A (values, WHITENED) projection whose outputs have a mean variance of 1."""
    return fit_whitening(rows, WHITENED, exponent=_WHITENING).projection


class Coding(NamedTuple):
    """Every step's result. `pooled` is (units, windows, second atoms)."""

    matches: np.ndarray
    first: np.ndarray
    second: np.ndarray
    pooled: np.ndarray


@dataclass(frozen=True)
class TwoLayerCoder:
    """Atoms are columns. `slides` is (positions, patches, values), and `weights` and `bounds` are as for `pool`."""

    whitener: np.ndarray
    first_atoms: np.ndarray
    thresholds: np.ndarray
    second_atoms: np.ndarray

    @classmethod
    def start(cls, whitener: np.ndarray, rows: np.ndarray, groups: int, rng: np.random.Generator) -> Self:
        """First atoms by spherical k-means, each in both signs; second atoms at random."""
        atoms = spherical_kmeans(unit_rows(rows @ whitener), FIRST_ATOMS // 2, rng, rounds=3).T
        second = rng.standard_normal((groups * FIRST_ATOMS, SECOND_ATOMS), np.float32) / (groups * FIRST_ATOMS) ** 0.5
        return cls(whitener, np.hstack([atoms, -atoms]).copy("C"), np.full(FIRST_ATOMS, 0.5, np.float32), second)

    def encode(self, slides: np.ndarray, weights: np.ndarray, bounds: np.ndarray) -> Coding:
        """Pooling is the square root of the codes' root mean square."""
        matches = slides @ (self.whitener @ self.first_atoms)
        groups = len(self.second_atoms) // matches.shape[2]
        first = _max_pool(matches, self.thresholds.reshape(matches.shape[2]), len(slides) // groups)
        second = np.maximum(first.reshape(len(first), -1) @ self.second_atoms, 0)
        return Coding(matches, first, second, np.sqrt(np.sqrt(pool(second * second, weights, bounds) + 1e-4)))

    def gradients(
        self, slides: np.ndarray, weights: np.ndarray, bounds: np.ndarray, coding: Coding, grad_output: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The gradients of the first atoms, thresholds and second atoms, from the one at `coding.pooled`.

        `coding.matches` is modified in place.
        """
        matches, first, second, pooled = coding
        grad_second = second * unpool(grad_output / (2 * pooled * pooled * pooled), weights, bounds)
        grad_first = (grad_second @ self.second_atoms.T).reshape(first.shape) * (first > 0)
        _max_pool_backward(matches, self.thresholds, first, grad_first)
        return (
            self.whitener.T @ (slides.swapaxes(1, 2) @ matches).sum(axis=0),
            -grad_first.sum(axis=0).sum(axis=0),
            first.reshape(len(first), -1).T @ grad_second,
        )
