"""Where the lossy encoder puts its noise, in time and in frequency. None of this is stored, so it is free to change."""

import functools
from typing import NamedTuple

import numpy as np

from sparsekit.codec.drt import keyless_drt
from sparsekit.codec.kernels.analysis import SHAPING_ORDER
from sparsekit.codec.kernels.synthesis import BLOCK, DRT_POSITIONS, SUBFRAMES, TAP_BITS
from sparsekit.linear.levinson import levinson

_DFT_SIZE = 512  # of the grid on which shapes are drawn
# The noise follows the pre-emphasised spectrum, smoothed on the Bark scale, to these powers: across frequency,
# across time, and for the pre-emphasis itself. 0 would be white noise, the best SNR; 1 would be a constant SNR.
_SPECTRUM_POWER, _LOUDNESS_POWER, _EMPHASIS_POWER = 0.55, 0.72, 0.67
_EMPHASIS_HZ = 400
_SMOOTHING_BARK = 0.08
_FLOOR = 3e-6  # of the chunk's mean power: fainter detail is not heard
# A band far under the noise gets no bits, so error must not be pushed into it as if it could be taken out again.
# This share of the typical SNR is where that begins at one bit a sample. With more bits, it is less.
_LEAST_SNR = 1.0


class Weighting(NamedTuple):
    """For each subframe, the all-pole filter through which an error in the excitation is judged.

    `shaping` has its taps, the oldest first. Within a block, the filter times the inverse DRT is `rotations` times
    `triangles` (a QR decomposition), with the columns in reverse stored order. `log_steps` gives log2 of the step at
    which each stored column adds the same weighted error: (subframes, BLOCK).
    """

    shaping: np.ndarray
    rotations: np.ndarray
    triangles: np.ndarray
    log_steps: np.ndarray


def error_weighting(samples: np.ndarray, excitation: np.ndarray, taps: np.ndarray, rate: int, bits: float) -> Weighting:
    """`samples` and their `excitation` fill whole frames, and `taps` has each frame's prediction weights.

    `bits` is the budget for one sample.
    """
    subframes = SUBFRAMES * len(taps)
    whitening = np.column_stack([np.ones(len(taps)), taps[:, ::-1] / -(1 << TAP_BITS)])
    envelopes = 1 / (_power(np.fft.rfft(whitening, _DFT_SIZE)) + 1e-12)
    power = np.square(excitation).reshape(subframes, -1).mean(axis=1, keepdims=True) + 0.1
    snr = np.repeat(envelopes, SUBFRAMES, axis=0) * power / _noise_spectra(samples, subframes, rate)
    weights = (snr + _LEAST_SNR / bits**2 * np.exp(np.log(snr).mean())) / power
    lags = np.fft.irfft(weights)[:, : SHAPING_ORDER + 1].T.copy()
    lags[0] *= 1 + 1e-9
    polynomial, gain = levinson(lags)
    rotations, triangles = np.linalg.qr(_block_response(polynomial) @ _inverse_drt_matrix())
    sensitivity = np.abs(np.diagonal(triangles, axis1=1, axis2=2))[:, ::-1] * np.sqrt(gain)[:, None]
    return Weighting(polynomial[:0:-1].T.copy(), rotations.copy(), triangles.copy(), -np.log2(sensitivity))


def _noise_spectra(samples: np.ndarray, subframes: int, rate: int) -> np.ndarray:
    """The shape that the noise should have: (subframes, _DFT_SIZE // 2 + 1)."""
    hop = len(samples) // subframes
    window = np.hanning(2 * hop + 2)[1:-1].astype(np.float32)
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(samples.astype(np.float32), hop // 2), 2 * hop)[::hop]
    size = max(_DFT_SIZE, 1 << (2 * hop - 1).bit_length())
    spectra = _power(np.fft.rfft(frames * (window / np.linalg.norm(window)), size)) + np.float32(1 / 12)
    heard = spectra @ _hearing_matrix(size, rate)  # 1 / 12 is the noise of rounding to integers
    heard += _FLOOR * heard.mean()
    loudness = heard.mean(axis=1, keepdims=True) ** (_LOUDNESS_POWER - _SPECTRUM_POWER)
    return heard**_SPECTRUM_POWER * loudness * _emphasis(_DFT_SIZE, rate) ** (_EMPHASIS_POWER - _SPECTRUM_POWER)


def _emphasis(size: int, rate: int) -> np.ndarray:
    return 1 + (np.fft.rfftfreq(size, 1 / rate) / _EMPHASIS_HZ) ** 2


@functools.lru_cache(4)
def _hearing_matrix(size: int, rate: int) -> np.ndarray:
    """Pre-emphasises the power spectrum of a DFT of this size, and smooths it onto the grid."""
    bins, grid = (6 * np.arcsinh(np.fft.rfftfreq(each, 1 / rate) / 600) for each in (size, _DFT_SIZE))  # in Bark
    bands = np.exp(-0.5 * ((bins[:, None] - grid) / _SMOOTHING_BARK) ** 2)
    bands[bands < 1e-12] = 0  # or single precision would be slowed by subnormal numbers
    return (bands / bands.sum(axis=0) * _emphasis(size, rate)[:, None]).astype(np.float32)


def _block_response(polynomial: np.ndarray) -> np.ndarray:
    """The matrices that filter one block from rest by 1 / polynomial, which has a filter in each column."""
    response = np.zeros((BLOCK, polynomial.shape[1]))
    response[0] = 1
    for time in range(1, BLOCK):
        response[time] = -(polynomial[1 : time + 1] * response[time - 1 :: -1]).sum(axis=0)
    delays = np.subtract.outer(np.arange(BLOCK), np.arange(BLOCK))
    return response.T[:, delays] * (delays >= 0)


@functools.cache
def _inverse_drt_matrix() -> np.ndarray:
    return keyless_drt(np.eye(BLOCK))[list(DRT_POSITIONS[::-1])].T


def _power(spectra: np.ndarray) -> np.ndarray:
    return spectra.real**2 + spectra.imag**2
