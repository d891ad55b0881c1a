"""Opus held to a budget of bytes: the reference that our codec is compared with at equal size."""

import numpy as np
import soxr

from sparsekit.codec.rate_control import fill_budget
from sparsekit.io import ogg_opus
from sparsekit.io.audio import to_pcm16

_BITRATE_UNIT = 100
_CLOSE_ENOUGH = 0.97


def encode(samples: np.ndarray, rate: int, budget: int | None) -> bytes:
    """Code one channel in at most `budget` bytes, if 6 kb/s allows it."""
    opus_rate, length = _opus_shape(rate, len(samples))
    signal = _resample(samples.astype(np.float32), rate, opus_rate, length)
    seconds = len(samples) / rate
    budget = 2 * len(samples) if budget is None else budget
    return fill_budget(
        lambda setting: ogg_opus.write_opus(signal, opus_rate, ogg_opus.MAX_BITRATE - setting * _BITRATE_UNIT),
        budget,
        guess=round((ogg_opus.MAX_BITRATE - 8 * budget / seconds) / _BITRATE_UNIT) + 10,
        coarsest=(ogg_opus.MAX_BITRATE - ogg_opus.MIN_BITRATE) // _BITRATE_UNIT,
        slope=seconds * _BITRATE_UNIT / 8,
        close_enough=_CLOSE_ENOUGH,
    )[1]


def decode(data: bytes, length: int, rate: int) -> np.ndarray:
    opus_rate, opus_length = _opus_shape(rate, length)
    return to_pcm16(_resample(ogg_opus.read_opus(data, opus_rate, opus_length), opus_rate, rate, length))


def _opus_shape(rate: int, length: int) -> tuple[int, int]:
    """The next rate up that Opus takes, and the length at that rate."""
    opus_rate = min((known for known in ogg_opus.RATES if known >= rate), default=ogg_opus.RATES[-1])
    return opus_rate, -(-length * opus_rate // rate)


def _resample(signal: np.ndarray, rate: int, new_rate: int, length: int) -> np.ndarray:
    if rate == new_rate:
        return signal
    resampled = soxr.resample(signal, rate, new_rate)[:length]
    return np.pad(resampled, (0, length - len(resampled)))
