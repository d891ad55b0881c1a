"""Waveforms as the estimators take them: one channel each, as floats on the scale of +-1 or as 16-bit integers."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from sparsekit.errors import SparsekitError, located
from sparsekit.features.resample import resample
from sparsekit.io.audio import FULL_SCALE

_LEAST_ROW_SAMPLES = 33  # a matrix with fewer columns holds channels, not a waveform a row


def checked_waveform(waveform: Any, least: int = 1) -> np.ndarray:
    """As float32 on the 16-bit scale."""
    samples = np.asarray(waveform)
    if samples.ndim != 1 or len(samples) < least or samples.dtype.kind not in "if" or not np.isfinite(samples).all():
        raise SparsekitError(f"has the shape {samples.shape}; give one channel of {least} or more finite samples")
    return np.multiply(samples, FULL_SCALE if samples.dtype.kind == "f" else 1, dtype=np.float32)


def read_waveforms(X: Any, source_rate: float, rate: float, least: int = 1) -> Iterator[np.ndarray]:
    """Check, scale and resample each waveform of a sequence, or each row of a matrix."""
    if isinstance(X, np.ndarray) and X.ndim == 2 and X.shape[1] < _LEAST_ROW_SAMPLES:
        raise SparsekitError(
            f"X has the shape {X.shape}, like one recording with a column a channel; "
            "give a list of one-channel waveforms, such as [X[:, 0]]"
        )
    position = None
    for position, waveform in enumerate(X):
        with located(f"X[{position}]"):
            samples = checked_waveform(waveform, least)
        yield resample(samples, source_rate, rate)
    if position is None:
        raise SparsekitError("X is empty; give a list of waveforms")
