"""Waveforms as the estimators take them: one channel each, as floats on the scale of +-1 or as 16-bit integers."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from sparsekit.errors import SparsekitError, located
from sparsekit.features.resample import resample
from sparsekit.io.waveforms import checked_waveform

_LEAST_ROW_SAMPLES = 33  # a matrix with fewer columns holds channels, not a waveform a row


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
