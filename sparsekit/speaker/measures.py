"""What a recording holds beside a voice: its band, noise, reverberation and clipping. No gain changes these.

A stored calibration means nothing under other measures, so a change here needs a new version of the model file.
"""

from typing import NamedTuple

import numpy as np

from sparsekit.speaker.speech import SHORT_HERTZ, TELEPHONE_HERTZ, Speech, bins_between

_FLOOR, _EDGE_LEVEL = 1e-5, 1e-3  # as shares of the telephone band's power
_DECAY_FRAMES = 3


class Measures(NamedTuple):
    """The edges of the band are in hertz, and the next three in dB."""

    low_edge: float
    high_edge: float
    contrast: float  # of the peaks with the pauses
    decay: float  # the steep falls of the level in 48 ms
    crest: float  # of the largest samples over the root mean square
    steadiness: float  # see `Band.steadiness`


def measure(samples: np.ndarray, speech: Speech, steadiness: float) -> Measures:
    telephone = bins_between(SHORT_HERTZ, *TELEPHONE_HERTZ)
    energies = speech.short[:, telephone].sum(axis=1)
    levels = 10 * np.log10(energies + _FLOOR * energies.max())
    falls = (levels - levels.take(np.arange(len(levels)) + _DECAY_FRAMES, mode="clip"))[speech.frames]
    sounding = np.sort(levels[energies > 1e-9 * energies.max()])  # digital silence says nothing about the noise
    spectrum = speech.short[speech.frames].mean(axis=0)
    low, high = SHORT_HERTZ[spectrum > _EDGE_LEVEL * spectrum[telephone].mean()][[0, -1]]
    sizes = np.abs(samples[samples != 0] - samples.mean())
    peak = np.partition(sizes, -1 - len(sizes) // 500)[-1 - len(sizes) // 500]
    contrast = sounding[-1 - len(sounding) // 20] - sounding[len(sounding) // 20]
    decay, crest = np.sort(falls)[int(0.93 * len(falls))], 10 * np.log10(peak**2 / np.mean(sizes**2))
    return Measures(low, high, contrast, decay, crest, steadiness)
