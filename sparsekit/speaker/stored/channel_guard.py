"""Keeps the `fused` of stored models of version 1 from taking a channel for a voice.

That system scores whatever sets a recording apart from its background speakers. So audio is first given the
background's level and top band, and another band is refused. On other faults the model abstains.
"""

from collections.abc import Sequence

import numpy as np
from scipy import fft

from sparsekit.speaker.enrolment import Unsuited
from sparsekit.speaker.speech import SAMPLE_RATE, TELEPHONE_HERTZ, find_speech
from sparsekit.speaker.stored.parts_v1 import FRONT_ENDS

_FRONT_END = FRONT_ENDS["linear"]
_CENTRES = np.linspace(_FRONT_END.low_freq, SAMPLE_RATE / 2, _FRONT_END.num_mel_bins + 2)[1:-1]
_DECIBEL = np.log(10) / 10
_LEVEL_MARGIN, _TOP_MARGIN, _BAND_MARGIN = 2 * _DECIBEL, 6 * _DECIBEL, 7 * _DECIBEL
_DYNAMICS_MARGINS = (3 * _DECIBEL, 0.02)
_TOP_HERTZ = 7200.0  # resamplers and codecs weaken what lies above
_OUTER_BANDS = ((60.0, 230.0), (4200.0, 5500.0), (5500.0, _TOP_HERTZ))
_MOST_NEAR_PEAK = {0.97: 0.02, 0.7: 0.11}  # the share of samples over each share of the peak: hard and soft clipping
_TOP = _CENTRES >= _TOP_HERTZ


def _spectrum(frames: np.ndarray) -> np.ndarray:
    """The mean log energy of each band over the louder half of the frames, from their cepstra."""
    louder = frames[frames[:, 0] >= np.median(frames[:, 0]), : _FRONT_END.num_ceps]
    return fft.idct(louder.mean(axis=0), n=len(_CENTRES), norm="ortho")


def _level(spectra: np.ndarray, band: tuple[float, float]) -> np.ndarray:
    return spectra[..., slice(*np.searchsorted(_CENTRES, band))].mean(axis=-1)


def _top_shape(spectra: np.ndarray) -> np.ndarray:
    return spectra[..., _TOP] - _level(spectra, (_TOP_HERTZ - 800, _TOP_HERTZ))[..., None]


def _dynamics(frames: np.ndarray) -> np.ndarray:
    """The range of the level, which noise narrows, and how fast the spectrum moves, which reverberation slows."""
    span = np.ptp(np.percentile(frames[:, 0], [5, 95])) / np.sqrt(len(_CENTRES))
    return np.array([span, np.log(frames[:, _FRONT_END.num_ceps :].std(axis=0) + 1e-6).mean()])


def _is_clipped(samples: np.ndarray) -> bool:
    sizes = np.abs(samples)
    return any(np.mean(sizes > level * sizes.max()) > most for level, most in _MOST_NEAR_PEAK.items())


def _is_unusual(value: np.ndarray, background: np.ndarray, margin: float) -> bool:
    return not background.min() - margin <= value <= background.max() + margin


class ChannelGuard:
    """`background` holds the 'linear' frames of background recordings."""

    def __init__(self, background: Sequence[np.ndarray]) -> None:
        self._spectra = np.array([_spectrum(frames) for frames in background])
        self._least_dynamics = np.min(list(map(_dynamics, background)), axis=0) - _DYNAMICS_MARGINS

    def conformed(self, samples: np.ndarray) -> np.ndarray:
        """The samples at a level that the background has. Raises `Unusable` for no speech, or for another band."""
        find_speech(samples)
        usual = _level(self._spectra, TELEPHONE_HERTZ)
        loudest = samples * np.float32(2**14 / np.abs(samples).max())  # clear of the front end's floor
        level = _level(_spectrum(_FRONT_END.frames(loudest)), TELEPHONE_HERTZ)
        if _is_unusual(level + 2 * np.log(np.abs(samples).max() / 2**14), usual, _LEVEL_MARGIN):
            samples = loudest * np.float32(np.exp((np.median(usual) - level) / 2))
        spectrum = _spectrum(_FRONT_END.frames(samples))
        for low, high in _OUTER_BANDS:
            own, others = (
                _level(each, (low, high)) - _level(each, TELEPHONE_HERTZ) for each in (spectrum, self._spectra)
            )
            if _is_unusual(own, others, _BAND_MARGIN):
                raise Unsuited(
                    f"differs from this model's background by {(own - np.median(others)) / _DECIBEL:+.0f} dB from "
                    f"{low:g} to {high:g} Hz, which it would take for a voice; enrol again with the model 'default'"
                )
        return samples

    def fault(self, samples: np.ndarray, frames: np.ndarray) -> str:
        """What these samples, with these 'linear' frames, have that the background lacks; or else nothing."""
        is_noisy, is_blurred = _dynamics(frames) < self._least_dynamics
        if is_noisy or is_blurred:
            return f"is {'noisier' if is_noisy else 'more reverberant'} than this model's background"
        return "is clipped" if _is_clipped(samples) else ""

    def has_other_top(self, frames: np.ndarray) -> bool:
        """Whether the last 200 Hz of these 'linear' frames are unlike the background's, as after resampling."""
        own, others = (_top_shape(each)[..., -2:].mean(axis=-1) for each in (_spectrum(frames), self._spectra))
        return _is_unusual(own, others, _TOP_MARGIN)

    def with_usual_top(self, samples: np.ndarray) -> np.ndarray:
        """Replace the top band by a copy of the one below, shaped as the background's is."""
        size = fft.next_fast_len(len(samples), real=True)
        bins, hertz = fft.rfft(samples, size), fft.rfftfreq(size, 1 / SAMPLE_RATE)
        first = int(np.searchsorted(hertz, _TOP_HERTZ))
        bins[first:] = bins[2 * first - len(bins) : first]
        found = _top_shape(_spectrum(_FRONT_END.frames(fft.irfft(bins, size)[: len(samples)])))
        missing = np.median(_top_shape(self._spectra), axis=0) - found
        bins[first:] *= np.exp(np.interp(hertz[first:], _CENTRES[_TOP], missing) / 2)
        return fft.irfft(bins, size)[: len(samples)]
