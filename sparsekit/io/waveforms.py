"""Waveforms as a Python program passes them."""

from typing import Any

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.io.audio import FULL_SCALE


def checked_waveform(waveform: Any, least: int = 1) -> np.ndarray:
    """On the 16-bit scale. Floats are taken to be on the scale of +-1, as soundfile gives them."""
    samples = np.asarray(waveform)
    if samples.ndim != 1 or len(samples) < least or samples.dtype.kind not in "if" or not np.isfinite(samples).all():
        raise SparsekitError(f"has the shape {samples.shape}; give one channel of {least} or more finite samples")
    return np.multiply(samples, FULL_SCALE if samples.dtype.kind == "f" else 1, dtype=np.float32)
