"""Waveforms as a Python program passes them."""

from typing import Any

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.io.audio import FULL_SCALE

_MOST_FLOAT_PEAK = 8.0  # decoding and mixing overshoot +-1 a little; speech on the 16-bit scale peaks in the hundreds


def checked_waveform(waveform: Any, least: int = 1) -> np.ndarray:
    """On the 16-bit scale. Floats are taken to be on the scale of +-1, as soundfile gives them."""
    samples = np.asarray(waveform)
    if samples.ndim != 1 or len(samples) < least:
        raise SparsekitError(f"has the shape {samples.shape}; give one channel of {least} or more samples")
    if samples.dtype.kind not in "if":
        raise SparsekitError(f"holds {samples.dtype}; give floats on the scale of +-1, or signed 16-bit integers")
    is_float = samples.dtype.kind == "f"
    peak = max(float(samples.max(initial=0)), -float(samples.min(initial=0)))
    if not np.isfinite(peak):
        raise SparsekitError("holds NaN or infinity; give finite samples")
    if is_float and peak > _MOST_FLOAT_PEAK:
        raise SparsekitError(
            f"peaks at {peak:g}, but floats must be on the scale of +-1; "
            "if they are on the 16-bit scale, as read_mono's are, divide them by 32768"
        )
    if peak > FULL_SCALE:
        raise SparsekitError(f"peaks at {peak:g}, but integers must be 16-bit samples; give floats on the scale of +-1")
    return np.multiply(samples, FULL_SCALE if is_float else 1, dtype=np.float32)
