"""Two layers of thresholded codes, pooled under windows, with the gradients that refine their dictionaries.

The first layer's atoms slide along frequency, and each keeps its best match in a group of slides. The second layer
codes all of a patch's first-layer codes at once.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from sparsekit.linear.jit import cached_njit
from sparsekit.linear.whitening import principal_axes
from sparsekit.sparse.spherical import spherical_kmeans, unit_rows

WHITENED, FIRST_ATOMS, SECOND_ATOMS = 40, 64, 256
_WHITENING = 0.3  # exponent on the variances; full whitening (0.5) lifts too much noise
_NEGLIGIBLE_WEIGHT = 1e-4


@cached_njit(fastmath=True)
def _best_slides(matches: np.ndarray, thresholds: np.ndarray, group: int) -> np.ndarray:
    codes = np.zeros((matches.shape[1], len(matches) // group, len(thresholds)), np.float32)
    for slide in range(codes.shape[1] * group):
        for patch in range(len(codes)):
            code, match = codes[patch, slide // group], matches[slide, patch]
            for atom in range(len(thresholds)):
                code[atom] = max(code[atom], match[atom] - thresholds[atom])
    return codes


@cached_njit(fastmath=True)
def _to_best_slides(matches: np.ndarray, thresholds: np.ndarray, codes: np.ndarray, errors: np.ndarray) -> None:
    """Overwrite each match with its code's error if that slide won, and with zero if not."""
    group = len(matches) // codes.shape[1]
    for slide in range(len(matches)):
        for patch in range(len(codes)):
            code, match, error = codes[patch, slide // group], matches[slide, patch], errors[patch, slide // group]
            for atom in range(len(thresholds)):
                match[atom] = error[atom] * np.float32(match[atom] - thresholds[atom] == code[atom])


@cached_njit(fastmath=True)
def pool(values: np.ndarray, weights: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Weighted sums of each unit's rows: (units, windows, values)."""
    sums = np.zeros((len(bounds) - 1, weights.shape[1], values.shape[1]), np.float32)
    for unit in range(len(sums)):
        for patch in range(bounds[unit], bounds[unit + 1]):
            for window in range(weights.shape[1]):
                weight, total, row = weights[patch, window], sums[unit, window], values[patch]
                if weight > _NEGLIGIBLE_WEIGHT:
                    for column in range(len(row)):
                        total[column] += weight * row[column]
    return sums


@cached_njit(fastmath=True)
def _unpool(sums: np.ndarray, weights: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """The transpose of `pool`."""
    values = np.zeros((len(weights), sums.shape[2]), np.float32)
    for unit in range(len(sums)):
        for patch in range(bounds[unit], bounds[unit + 1]):
            for window in range(weights.shape[1]):
                weight, total, row = weights[patch, window], sums[unit, window], values[patch]
                if weight > _NEGLIGIBLE_WEIGHT:
                    for column in range(len(row)):
                        row[column] += weight * total[column]
    return values


def partial_whitener(rows: np.ndarray) -> np.ndarray:
    """A (values, WHITENED) projection whose outputs have a mean variance of 1."""
    _, variances, axes = principal_axes(rows)
    variances = np.maximum(variances[:WHITENED], 1e-10)
    gains = variances**-_WHITENING / np.sqrt(np.mean(variances ** (1 - 2 * _WHITENING)))
    return np.ascontiguousarray(axes[:WHITENED].T * gains, np.float32)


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
        first = _best_slides(matches, self.thresholds.reshape(matches.shape[2]), len(slides) // groups)
        second = np.maximum(first.reshape(len(first), -1) @ self.second_atoms, 0)
        return Coding(matches, first, second, np.sqrt(np.sqrt(pool(second * second, weights, bounds) + 1e-4)))

    def gradients(
        self, slides: np.ndarray, weights: np.ndarray, bounds: np.ndarray, coding: Coding, errors: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """From the gradient at `pooled`, those of the first atoms, thresholds and second atoms. Spoils `coding`."""
        matches, first, second, pooled = coding
        at_second = second * _unpool(errors / (2 * pooled * pooled * pooled), weights, bounds)
        at_first = (at_second @ self.second_atoms.T).reshape(first.shape) * (first > 0)
        _to_best_slides(matches, self.thresholds, first, at_first)
        return (
            self.whitener.T @ (slides.swapaxes(1, 2) @ matches).sum(axis=0),
            -at_first.sum(axis=0).sum(axis=0),
            first.reshape(len(first), -1).T @ at_second,
        )
