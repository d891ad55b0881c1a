"""Finding the speech in a recording, and the band that it fills. Nothing here depends on gain or on a model."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from sparsekit.errors import SparsekitError

SAMPLE_RATE = 16000
HOP_SAMPLES, SHORT_WINDOW, LONG_WINDOW = 256, 512, 1024
FRAME_SECONDS = HOP_SAMPLES / SAMPLE_RATE
SHORT_HERTZ = fft.rfftfreq(SHORT_WINDOW, 1 / SAMPLE_RATE)
LONG_HERTZ = fft.rfftfreq(LONG_WINDOW, 1 / SAMPLE_RATE)[:128]  # up to 2 kHz, where harmonics are clear
TELEPHONE_HERTZ = (300.0, 3400.0)
MIN_SPEECH_SECONDS = 0.35

_ABOVE_NOISE, _BELOW_PEAK = 10**0.5, 10**-3.2  # a speech frame is 5 dB over the pauses, and within 32 dB of the peaks
_MIN_VOICING = 0.68  # rain, wind and bursts of white noise give 0.5 to 0.6, and speech 1 to 3
# A wideband recording has speech below and above the telephone band, at no less than this many dB over that in it.
_OUTER_BANDS_DB = {(90.0, 240.0): -36.0, (4300.0, 5500.0): -28.0, (5500.0, 6700.0): -28.0, (6800.0, 7300.0): -34.0}
_UPPER_TELEPHONE_DB = {(2400.0, 3400.0): -35.0}
_MAX_MIRRORING = 0.8
_TAPERS = {size: np.hanning(size + 2)[1:-1].astype(np.float32) for size in (SHORT_WINDOW, LONG_WINDOW)}


class Unusable(SparsekitError):
    """Valid audio on which no speaker can be judged."""


class Speech(NamedTuple):
    """A recording's power spectra, `short` (frames, 257) from 32 ms and `long` (frames, 128) from 64 ms.

    `frames` lists those that hold speech. `is_wide` says whether it reaches well beyond the telephone band, and
    `is_muffled` whether it stops at about 2 kHz.
    """

    short: np.ndarray
    long: np.ndarray
    frames: np.ndarray
    is_wide: bool
    is_muffled: bool


def find_speech(samples: np.ndarray) -> Speech:
    """Analyse one channel at 16 kHz. Raises `Unusable` for silence, noise, hum and too little speech."""
    short, long = _power_spectra(samples)
    frames = _loud_frames(short)
    if (seconds := len(frames) * FRAME_SECONDS) < MIN_SPEECH_SECONDS:
        raise Unusable(f"has {seconds:.2f} s of speech, and {MIN_SPEECH_SECONDS} s is the least; record more")
    if _voicing(long[frames]) < _MIN_VOICING:
        raise Unusable("has sound but no voiced speech; record again, with less noise")
    is_wide = fills(short, frames, _OUTER_BANDS_DB) and _mirroring(short[frames], 4000) < _MAX_MIRRORING
    is_clear = fills(short, frames, _UPPER_TELEPHONE_DB) and _mirroring(short[frames], 2000) < _MAX_MIRRORING
    return Speech(short, long, frames, is_wide, not is_clear)


def fills(short: np.ndarray, frames: np.ndarray, bands: dict[tuple[float, float], float]) -> bool:
    """Whether the speech in each of these bands lies at least its dB over that in the telephone band."""
    inner = _speech_power(short, frames, TELEPHONE_HERTZ)
    return all(_speech_power(short, frames, band) > inner * 10 ** (db / 10) for band, db in bands.items())


def bins_between(hertz: np.ndarray, low: float, high: float) -> slice:
    return slice(*np.searchsorted(hertz, [low, high]))


def _power_spectra(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    margin = LONG_WINDOW // 2
    padded = np.zeros(len(samples) + 2 * margin, np.float32)
    if len(samples) > 1:
        emphasised = padded[margin + 1 : -margin]
        centred = samples.astype(np.float32) - np.float32(samples.mean())
        np.subtract(centred[1:], np.float32(0.97) * centred[:-1], out=emphasised)
        emphasised /= np.abs(emphasised).max() or 1
    frames = sliding_window_view(padded, LONG_WINDOW)[::HOP_SAMPLES]
    middles = frames[:, (LONG_WINDOW - SHORT_WINDOW) // 2 :][:, :SHORT_WINDOW]
    short = fft.rfft(middles * _TAPERS[SHORT_WINDOW], overwrite_x=True)
    long = fft.rfft(frames * _TAPERS[LONG_WINDOW], overwrite_x=True)[:, : len(LONG_HERTZ)]
    return np.square(np.abs(short)), np.square(np.abs(long))


def _loud_frames(short: np.ndarray) -> np.ndarray:
    """The frames that stand out from the pauses, with a neighbour on each side. The telephone band alone decides."""
    energies = short[:, bins_between(SHORT_HERTZ, *TELEPHONE_HERTZ)].sum(axis=1)
    ranked = np.sort(energies[energies > 1e-9 * energies.max()])  # digital silence says nothing about the noise
    if not len(ranked):
        return np.zeros(0, int)
    noise, peak = ranked[len(ranked) // 20], ranked[-1 - len(ranked) // 20]
    is_loud = energies > max(_ABOVE_NOISE * noise, _BELOW_PEAK * peak)
    return np.flatnonzero(np.convolve(is_loud, np.ones(3))[1:-1])


@functools.cache
def _harmonic_combs() -> tuple[slice, np.ndarray]:
    """Some long bins, and columns that give their ripple's amplitude at each pitch and ignore a smooth envelope."""
    bins = bins_between(LONG_HERTZ, 250, 1500)
    hertz = LONG_HERTZ[bins]
    combs = np.cos(2 * np.pi * hertz[:, None] / np.geomspace(65, 520, 200))
    envelopes = np.linalg.qr(np.vander((hertz - hertz.mean()) / np.ptp(hertz), 6))[0]
    combs -= envelopes @ (envelopes.T @ combs)
    return bins, (2 * combs / len(hertz)).astype(np.float32)


def _voicing(long: np.ndarray) -> float:
    """How clearly the best tenth of the frames show harmonics, apart from any that never move, as hum's do."""
    bins, combs = _harmonic_combs()
    levels = np.log(long[:, bins] + 1e-3 * long[:, bins].mean(axis=1, keepdims=True) + np.float32(1e-20))
    ripples = (levels - levels.mean(axis=0)) @ combs
    strengths = np.sort((ripples[:-2] + ripples[1:-1] + ripples[2:]).max(axis=1)) / 3
    return strengths[-max(4, len(strengths) // 10)]


def _speech_power(short: np.ndarray, frames: np.ndarray, band: tuple[float, float]) -> float:
    """The mean power of a bin during speech, less what noise adds."""
    power = short[:, bins_between(SHORT_HERTZ, *band)].mean(axis=1)
    sounding = np.sort(power[power > 1e-9 * power.max()])
    return power[frames].mean() - 1.5 * sounding[len(sounding) // 10] if len(sounding) else 0.0


def _mirroring(short: np.ndarray, hertz: float) -> float:
    """The correlation of the spectra with their mirror images about a frequency. Crude upsampling makes it near 1."""
    middle = int(np.searchsorted(SHORT_HERTZ, hertz))
    offsets = np.arange(middle // 8, middle * 3 // 4)
    sides = np.log(short[:, [middle - offsets, middle + offsets]] + np.float32(1e-20))
    sides -= sides.mean(axis=0)
    sides -= sides.mean(axis=2, keepdims=True)
    return np.sum(sides[:, 0] * sides[:, 1]) / np.sqrt(np.square(sides).sum(axis=(0, 2)).prod() + 1e-20)
