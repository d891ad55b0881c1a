"""Linear prediction with one filter a frame: fitted in floating point, applied in integers.

`restore` undoes `remove_prediction` exactly. Both are part of the stored form, as is `filter_taps`.
"""

from typing import Any

import numpy as np

from sparsekit.codec.kernels import kernel

MAX_ORDER = 16
# A reflection coefficient is stored as an index i, and stands for t (3 - t**2) / 2 with t = i / resolution.
# Like an arcsine scale, that is finest near +-1, where the filter is most sensitive.
_TAP_BITS = 16


def frame_spectra(samples: np.ndarray, frame_length: int) -> np.ndarray:
    """Power spectra of whole frames, each under a Hann window half as long again: (frames, frame_length + 1)."""
    window = np.hanning(frame_length * 3 // 2 + 2)[1:-1].astype(np.float32)
    padded = np.pad(samples.astype(np.float32), frame_length // 4)
    frames = np.lib.stride_tricks.sliding_window_view(padded, len(window))[::frame_length]
    spectra = np.fft.rfft(frames * (window / np.linalg.norm(window)), 2 * frame_length)
    return (spectra.real**2 + spectra.imag**2).astype(np.float64) + 1 / 12  # the noise of rounding to integers


def fit_filters(spectra: np.ndarray, order: int, resolution: int) -> tuple[np.ndarray, np.ndarray]:
    """Levinson's recursion on all frames at once: indices (frames, order), and the power left unpredicted."""
    lags = np.fft.irfft(spectra)[:, : order + 1].T.copy()
    taps = np.zeros_like(lags)
    taps[0] = 1
    power = lags[0] * (1 + 1e-9)
    reflections = np.empty_like(lags[1:])
    for size in range(1, order + 1):
        reflection = np.clip(-(taps[:size] * lags[size:0:-1]).sum(axis=0) / power, -0.99999, 0.99999)
        taps[1 : size + 1] += reflection * taps[size - 1 :: -1]
        power *= 1 - reflection**2
        reflections[size - 1] = reflection
    indices = np.rint(resolution * 2 * np.sin(np.arcsin(reflections.T) / 3))
    return np.clip(indices, 1 - resolution, resolution - 1).astype(np.int64), power


def filter_taps(indices: np.ndarray, resolution: int) -> np.ndarray:
    """The taps that follow the leading 1 of each frame's whitening filter, in fixed point: (frames, order)."""
    reflections = (indices * (3 * resolution**2 - indices**2) << _TAP_BITS - 1).T // resolution**3
    taps = reflections.copy()
    for size in range(1, len(taps)):
        taps[:size] += reflections[size] * taps[size - 1 :: -1] >> _TAP_BITS
    return np.ascontiguousarray(taps.T)


def remove_prediction(signal: np.ndarray, taps: np.ndarray, limit: int) -> np.ndarray:
    """Subtract from each sample its prediction, held within +-limit. `signal` fills one frame a row of `taps`."""
    return _run_filter(signal, taps, limit, restoring=False)


def restore(residual: np.ndarray, taps: np.ndarray, limit: int) -> np.ndarray:
    """Add the predictions back. The result is held within +-limit too."""
    return _run_filter(residual, taps, limit, restoring=True)


def _run_filter(source: np.ndarray, taps: np.ndarray, limit: int, *, restoring: bool) -> np.ndarray:
    frames, order = taps.shape
    source = np.concatenate([np.zeros(order, np.int64), source])
    target = np.zeros_like(source)
    _filter(source, target, taps[:, ::-1].flatten(), order, (len(source) - order) // frames, limit, restoring)
    return target[order:]


@kernel()
def _filter(source: Any, target: Any, taps: Any, order: int, frame_length: int, limit: int, restoring: bool) -> int:
    signal = target if restoring else source
    for frame in range(len(taps) // order):
        frame_taps = taps[frame * order : (frame + 1) * order]
        for start in range(frame * frame_length, (frame + 1) * frame_length):
            past = signal[start : start + order]
            total = 1 << _TAP_BITS - 1
            for index in range(order):
                total -= frame_taps[index] * past[index]
            prediction = max(-limit, min(total >> _TAP_BITS, limit))
            if restoring:
                target[start + order] = max(-limit, min(source[start + order] + prediction, limit))
            else:
                target[start + order] = source[start + order] - prediction
    return 0
