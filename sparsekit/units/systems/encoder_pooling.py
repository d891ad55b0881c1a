"""Our systems on the pretrained encoder: a unit's sparse codes, pooled, under a linear and a kernel classifier."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sparsekit.encoder.inputs import step_at
from sparsekit.io.long_arrays import interpolate_rows
from sparsekit.io.models import Arrays
from sparsekit.linear.kernel_ridge import fit_kernel_ridge, kernel_ridge_scores
from sparsekit.linear.lda import lda_statistics, solve_lda
from sparsekit.sparse.spherical import unit_rows
from sparsekit.units.data import Units
from sparsekit.units.pooling import COARSE_GRID, PARTS, WINDOWS, shrinkage_for
from sparsekit.units.streams import Stream, encoder_stream, log_mel_stream
from sparsekit.units.systems.base import Model, Parts, Picture, System

# Stored models rely on these two, so a change needs a new version of the model format.
_EDGE_WEIGHT, _DURATION_WEIGHT = 0.6, 0.15
_BLOCK_UNITS = 4096
_SPREAD = 5.0  # of a typical unit's scores over the classes, which makes them about log posteriors
_MOST_EXEMPLARS = 4096
_KERNEL_UNITS, _MOST_KERNEL_WEIGHT = 1000, 4.0


@dataclass(frozen=True)
class EncoderPooling(System):
    """Shrinkage LDA of the pooled codes. With `is_dense`, the encoder's last layer is pooled without its threshold."""

    is_dense: bool = False

    @property
    def streams(self) -> list[Stream]:
        return [encoder_stream(self.settings.loaded_encoder, is_dense=self.is_dense)]

    def vectors(self, units: Units) -> np.ndarray:
        """A row a unit: under each window the root of the mean code, at unit norm; and the log duration."""
        stream, spans = self.streams[0], np.column_stack([units.starts, units.ends])
        times, weights, bounds = COARSE_GRID.place(1000 * spans)
        steps = step_at(times / 1000)
        pooled = np.empty((len(units), WINDOWS, self.settings.loaded_encoder.architecture.code_size), np.float32)
        for unit, recording in enumerate(units.recordings.tolist()):
            own = slice(bounds[unit], bounds[unit + 1])
            pooled[unit] = weights[own].T @ interpolate_rows(units.load(stream, recording).frames, steps[own])
        roots = np.copysign(np.sqrt(np.abs(pooled)), pooled)
        pooled = unit_rows(roots.reshape(-1, pooled.shape[2])).reshape(pooled.shape)
        pooled[:, PARTS:] *= _EDGE_WEIGHT
        durations = _DURATION_WEIGHT * np.log(np.maximum(np.diff(spans), 1e-3), dtype=np.float32)
        return np.hstack([pooled.reshape(len(units), -1), durations])

    def _blocks(self, units: Units) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Blocks of (vectors, labels)."""
        blocks = (units[start : start + _BLOCK_UNITS] for start in range(0, len(units), _BLOCK_UNITS))
        return ((self.vectors(block), block.labels) for block in blocks)

    def count_parts(self, train: Units) -> int:
        return 1

    def train_part(self, train: Units, front_ends: Parts, part: int, rng: np.random.Generator) -> Arrays:
        stats = lda_statistics(self._blocks(train))
        lda = solve_lda([stats], shrinkage_for(len(train)))
        bias = lda["bias"] + np.log(stats["counts"])
        spread = (stats["sums"] / stats["counts"][:, None] @ lda["weights"] + bias).std(axis=1).mean()
        scale = _SPREAD / max(spread, _SPREAD)
        return Arrays(weights=(scale * lda["weights"]).astype(np.float32), bias=scale * bias)

    def score(self, model: Model, units: Units) -> np.ndarray:
        return self.vectors(units) @ model.arrays["0/weights"] + model.arrays["0/bias"]

    def picture(self, front_ends: Parts, unit: Units) -> Picture | None:
        if self.is_dense:
            return None
        (bands,), (codes,) = unit.frames(log_mel_stream(40)), unit.frames(self.streams[0])
        return Picture(None, "", bands, "Mel bands", codes)


class EncoderKernel(EncoderPooling):
    """Kernel ridge regression of the pooled codes.

    It beats the LDA only with some thousands of training units, so its scores grow with their number.
    """

    def train_part(self, train: Units, front_ends: Parts, part: int, rng: np.random.Generator) -> Arrays:
        exemplars = self.vectors(train[np.sort(rng.permutation(len(train))[:_MOST_EXEMPLARS])])
        arrays = fit_kernel_ridge(exemplars, self._blocks(train), train.num_classes)
        arrays["weights"] *= _SPREAD * min(len(train) / _KERNEL_UNITS, _MOST_KERNEL_WEIGHT)
        return arrays

    def score(self, model: Model, units: Units) -> np.ndarray:
        return kernel_ridge_scores(model.arrays.under("0"), self.vectors(units))

    def picture(self, front_ends: Parts, unit: Units) -> Picture | None:
        return None
