"""Operations on feature matrices, a frame a row: deltas, splicing, normalisation and voice detection."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.io.long_arrays import Rows, map_rows, row_blocks, take_rows

_BLOCK_FRAMES = 4096


def add_deltas[SameRows: Rows](features: SameRows, *, order: int = 2, window: int = 2) -> SameRows:
    """Append time derivatives as Kaldi does: each order from the statics, with the edge frames repeated."""
    if not (0 <= order <= 10 and 1 <= window <= 100):
        raise SparsekitError(f"--delta-order={order} must be 0 to 10 and --delta-window={window} 1 to 100")
    return map_rows(lambda rows: _with_deltas(rows, order, window), features, reach=order * window)


def _with_deltas(features: np.ndarray, order: int, window: int) -> np.ndarray:
    count, dim = features.shape
    result = np.empty((count, (order + 1) * dim), np.float32)
    scale = np.float32(1 / (2 * sum(lag * lag for lag in range(1, window + 1))))
    for start in range(0, count, _BLOCK_FRAMES):
        stop, margin = min(start + _BLOCK_FRAMES, count), order * window
        current = features.take(np.arange(start - margin, stop + margin), axis=0, mode="clip")
        for derivative in range(order + 1):
            if derivative:
                size, margin = len(current) - 2 * window, margin - window
                slopes = (
                    lag * (current[window + lag :][:size] - current[window - lag :][:size])
                    for lag in range(1, window + 1)
                )
                current = scale * sum(slopes, start=np.float32(0))  # type: ignore[assignment]
            result[start:stop, derivative * dim : (derivative + 1) * dim] = current[margin : len(current) - margin]
    return result


def splice(features: Rows, offsets: Sequence[int], frames: np.ndarray | None = None) -> np.ndarray:
    """Join each frame (or each of `frames`) with those at these offsets from it, the edge frames repeated."""
    centres = np.arange(len(features)) if frames is None else frames
    neighbours = take_rows(features, centres[:, None] + np.asarray(offsets))
    return neighbours.reshape(len(centres), len(offsets) * features.shape[1])


def mean_frame(features: Rows) -> np.ndarray:
    sums = (block.sum(axis=0, dtype=np.float64) for block in row_blocks(features))
    return functools.reduce(np.add, sums) / len(features)


def subtract_mean[SameRows: Rows](features: SameRows) -> SameRows:
    if not len(features):
        return features
    mean = mean_frame(features).astype(np.float32)
    return map_rows(lambda rows: rows - mean, features)


def cmvn_stats(features: Rows, weights: np.ndarray | None = None) -> np.ndarray:
    """Kaldi's 2 x (D + 1) statistics: sums and the count, then sums of squares. They add across utterances."""
    stats = np.zeros((2, features.shape[1] + 1))
    weights = np.ones(len(features)) if weights is None else weights
    if len(weights) != len(features):
        raise SparsekitError(f"has {len(features)} frames but {len(weights)} weights; make both from the same audio")
    for start in range(0, len(features), _BLOCK_FRAMES):
        block, shares = features[start : start + _BLOCK_FRAMES].astype(np.float64), weights[start:][:_BLOCK_FRAMES]
        stats[:, :-1] += shares @ block, shares @ block**2
    stats[0, -1] = weights.sum()
    return stats


def apply_cmvn[SameRows: Rows](
    features: SameRows,
    stats: np.ndarray,
    *,
    norm_vars: bool = False,
    reverse: bool = False,
    skip_dims: Sequence[int] = (),
) -> SameRows:
    """Remove the mean that `stats` holds, and the variance if asked. A constant column becomes zeros."""
    dim = features.shape[1]
    if stats.shape != (2, dim + 1):
        raise SparsekitError(
            f"has {dim} values a frame, but its statistics have {stats.shape[1] - 1}; compute them again"
        )
    if not (stats[0, -1] >= 1 and np.isfinite(stats).all()):
        raise SparsekitError("its statistics hold no frames or are not finite; compute them again")
    if not all(0 <= column < dim for column in skip_dims):
        raise SparsekitError(f"--skip-dims must lie between 0 and {dim - 1}")
    mean, mean_square = stats[:, :-1] / stats[0, -1]
    deviation = np.sqrt(np.maximum(mean_square - mean**2, 1e-20)) if norm_vars else np.ones(dim)
    mean[list(skip_dims)], deviation[list(skip_dims)] = 0, 1
    mean, deviation = mean.astype(np.float32), deviation.astype(np.float32)
    return map_rows(lambda rows: rows * deviation + mean if reverse else (rows - mean) / deviation, features)


@dataclass(frozen=True)
class EnergyVad:
    """Kaldi's voice detection from log energy.

    Attributes
    ----------
    vad_energy_threshold : Constant part of the threshold on log energy
    vad_energy_mean_scale : Share of the utterance's mean log energy added to the threshold
    vad_frames_context : Frames on each side that vote
    vad_proportion_threshold : Share of the voting frames that must be above the threshold
    """

    vad_energy_threshold: float = 5.0
    vad_energy_mean_scale: float = 0.5
    vad_frames_context: int = 0
    vad_proportion_threshold: float = 0.6

    def __post_init__(self) -> None:
        if self.vad_frames_context < 0 or not 0 < self.vad_proportion_threshold < 1:
            raise SparsekitError("--vad-frames-context must be 0 or more, and --vad-proportion-threshold within 0 to 1")

    def voiced(self, features: Rows) -> np.ndarray:
        """One boolean a frame, from the log energies in column 0."""
        if not len(features):
            return np.zeros(0, bool)
        threshold = self.vad_energy_threshold + self.vad_energy_mean_scale * mean_frame(features)[0]
        return map_rows(lambda rows: self._votes(rows[:, 0] > threshold), features, reach=self.vad_frames_context)[:]

    def _votes(self, is_loud: np.ndarray) -> np.ndarray:
        loud_before = np.concatenate([[0], np.cumsum(is_loud)])
        frames, context = np.arange(len(is_loud)), self.vad_frames_context
        first, end = np.maximum(frames - context, 0), np.minimum(frames + context + 1, len(frames))
        needed = (end - first).astype(np.float32) * np.float32(self.vad_proportion_threshold)
        return loud_before[end] - loud_before[first] >= needed
