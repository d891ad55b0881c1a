"""What the lossless and the lossy encoder share: fitting a chunk's LPC and pitch filters, and listing its fields."""

from typing import NamedTuple

import numpy as np

from sparsekit.codec import bitstream
from sparsekit.codec.bitstream import Header
from sparsekit.codec.kernels import analysis, entropy, synthesis
from sparsekit.codec.kernels.synthesis import BLOCK, HISTORY, SUBFRAMES

_PITCH_HZ = (50, 500)
_PITCH_BITS = 14  # about what a pitch filter costs, and so has to save
_ENVELOPE_SAMPLES = 48


class Fields:
    """The entropy coder's fields for one chunk, with room for `values` integers."""

    def __init__(self, values: int) -> None:
        self.array, self.count = np.empty(entropy.MOST_FIELDS * values, np.int64), 0

    def put_matrix(self, matrix: np.ndarray, *, is_gated: bool = False) -> None:
        values, means = np.ascontiguousarray(matrix, np.int32), np.empty(matrix.shape[1], np.int64)
        table = bitstream.symbol_table()
        self.count = entropy.put_matrix(self.array, self.count, table, values, means, *matrix.shape, is_gated)


class Filters(NamedTuple):
    """A chunk's LPC filters, a frame a row, and what they leave: the excitation, after its HISTORY zeros."""

    indices: np.ndarray
    taps: np.ndarray
    excitation: np.ndarray


def subframe_length(frame_length: float) -> int:
    """The nearest that the stored form allows."""
    return min(max(round(frame_length / SUBFRAMES / BLOCK), 4) * BLOCK, bitstream.MAX_SUBFRAME_LENGTH)


def spacing(samples: np.ndarray) -> int:
    """The largest number that divides all differences. Many recordings use only every second value, or every 256th."""
    for part in (samples[:256], samples):
        if (found := int(np.gcd.reduce(part.astype(np.int64) - part[0]))) == 1:
            break
    return found or 1


def central_value(samples: np.ndarray, silence_length: int) -> int:
    """The DC offset to take out, unless that would disturb digital silence of `silence_length` samples."""
    whole = samples[: len(samples) // silence_length * silence_length].reshape(-1, silence_length)
    return round(samples.mean()) if whole.any(axis=1).all() else 0


def padded(values: np.ndarray, header: Header) -> np.ndarray:
    """HISTORY zeros, the values, and zeros to the end of the last frame."""
    signal = np.zeros(HISTORY + header.frames(len(values)) * SUBFRAMES * header.subframe_length, np.int32)
    signal[HISTORY : HISTORY + len(values)] = values
    return signal


def fit_filters(signal: np.ndarray, weights: np.ndarray, header: Header, *, noise: np.ndarray | None = None) -> Filters:
    """Minimise the weighted squares of the excitation. `weights` has a value for each sample after the HISTORY.

    With `noise`, the filters are fitted to the signal plus that.
    """
    heard = signal if noise is None else signal + np.pad(noise, (HISTORY, 0)).astype(np.int32)
    frames, frame_length, order = header.frames(len(weights)), SUBFRAMES * header.subframe_length, header.order
    indices, work = np.empty((frames, order), np.int32), np.empty((2, order + frame_length))
    analysis.fit_filters(heard, weights, frames, frame_length, order, header.resolution, *work, indices)
    taps, excitation = bitstream.prediction_taps(indices, frames, header), np.zeros_like(signal)
    analysis.remove_prediction(signal, taps, frames, frame_length, order, excitation)
    return Filters(indices, np.asarray(taps).reshape(frames, order), excitation)


def fit_pitch(excitation: np.ndarray, weights: np.ndarray, rate: int, header: Header) -> np.ndarray:
    """A pitch filter for each subframe: (subframes, PITCH_COLUMNS)."""
    length = header.subframe_length
    pitch = np.zeros((len(weights) // length, synthesis.PITCH_COLUMNS), np.int32)
    lags = (min(max(rate // hertz, synthesis.MIN_LAG), synthesis.MAX_LAG) for hertz in reversed(_PITCH_HZ))
    most_left = 2 ** (-2 * _PITCH_BITS / length)  # halving the power saves half a bit a sample
    arrays = excitation.astype(np.float32), weights.astype(np.float32)
    analysis.fit_pitch(*arrays, len(pitch), length, *lags, most_left, np.empty(length, np.float32), pitch)
    return pitch


def inverse_power(excitation: np.ndarray) -> np.ndarray:
    """One over each sample's local power. The entropy coder follows that power, so these weights count bits."""
    sums = np.cumsum(np.pad(np.abs(excitation[HISTORY:]), _ENVELOPE_SAMPLES // 2, "edge"), dtype=np.float64)
    return ((sums[_ENVELOPE_SAMPLES:] - sums[:-_ENVELOPE_SAMPLES]) / _ENVELOPE_SAMPLES + 0.3) ** -2
