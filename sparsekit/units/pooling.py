"""Pooling a unit of any length into a fixed vector: averages under windows on its thirds and on its two edges."""

from dataclasses import dataclass

import numpy as np

from sparsekit.linear.jit import cached_njit

PARTS = 3  # pooling windows inside a unit; one more sits on each edge
WINDOWS = PARTS + 2
MOST_INSIDE = 30  # samples inside a unit, however long it is
_NEGLIGIBLE_WEIGHT = 1e-4


@dataclass(frozen=True)
class Grid:
    """The times at which a unit is sampled, and the Gaussian windows that pool those samples.

    Attributes
    ----------
    spacing_ms : Between samples inside the unit
    least_inside : Samples inside the unit, however short it is
    outside_ms : Distances of the samples beyond each edge
    edge_ms : Deviation of the windows on the edges
    """

    spacing_ms: float
    least_inside: int
    outside_ms: tuple[float, ...]
    edge_ms: float

    def place(self, spans: np.ndarray, phases: np.ndarray | float = 0.5) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For units' (start, end): each sample's time, its weight in each window, and each unit's first sample."""
        extra, lengths = len(self.outside_ms), spans[:, 1] - spans[:, 0]
        inside = np.clip(lengths / self.spacing_ms + 0.5, self.least_inside, MOST_INSIDE).astype(int)
        bounds = np.append(0, np.cumsum(inside + 2 * extra))
        owners = np.repeat(np.arange(len(spans)), np.diff(bounds))
        steps = np.arange(bounds[-1]) - bounds[owners] - extra
        count, length = inside[owners], lengths[owners]
        before, after = steps < 0, steps >= count
        offsets = length * (steps + np.broadcast_to(phases, len(spans))[owners]) / count
        offsets[before] = -np.take(self.outside_ms, -1 - steps[before])
        offsets[after] = length[after] + np.take(self.outside_ms, (steps - count)[after])
        parts = 2 * (PARTS * offsets / length - np.arange(PARTS)[:, None] - 0.5)
        distances = np.vstack([parts, offsets / self.edge_ms, (offsets - length) / self.edge_ms]).T
        covered = np.where(before | after, 2 * self.outside_ms[0], length / count)
        weights = covered[:, None] * np.exp(-0.5 * np.minimum(distances**2, 60)) + 1e-9
        weights /= np.add.reduceat(weights, bounds[:-1])[owners]
        return spans[owners, 0] + offsets, np.ascontiguousarray(weights, np.float32), bounds


FINE_GRID = Grid(spacing_ms=10, least_inside=6, outside_ms=(5, 15, 30), edge_ms=15)
COARSE_GRID = Grid(spacing_ms=15, least_inside=4, outside_ms=(5, 20, 40, 60), edge_ms=25)


@cached_njit(fastmath=True)
def pool(values: np.ndarray, weights: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Weighted sums of each unit's rows: (units, windows, values)."""
    sums = np.zeros((len(bounds) - 1, weights.shape[1], values.shape[1]), np.float32)
    for unit in range(len(sums)):
        for sample in range(bounds[unit], bounds[unit + 1]):
            for window in range(weights.shape[1]):
                weight, total, row = weights[sample, window], sums[unit, window], values[sample]
                if weight > _NEGLIGIBLE_WEIGHT:
                    for column in range(len(row)):
                        total[column] += weight * row[column]
    return sums


@cached_njit(fastmath=True)
def unpool(sums: np.ndarray, weights: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """The transpose of `pool`."""
    values = np.zeros((len(weights), sums.shape[2]), np.float32)
    for unit in range(len(sums)):
        for sample in range(bounds[unit], bounds[unit + 1]):
            for window in range(weights.shape[1]):
                weight, total, row = weights[sample, window], sums[unit, window], values[sample]
                if weight > _NEGLIGIBLE_WEIGHT:
                    for column in range(len(row)):
                        row[column] += weight * total[column]
    return values


def unit_vectors(pooled: np.ndarray, log_durations: np.ndarray) -> np.ndarray:
    """A row a unit: its windows side by side, and its log duration."""
    return np.hstack([pooled.reshape(len(pooled), -1), 2 * log_durations])


def shrinkage_for(num_units: int) -> float:
    """The ridge of an LDA on pooled vectors. The more units there are, the less their covariance is shrunk."""
    return min(max(8000 / num_units, 1), 8)
