"""The faults of a recording that the calibration does not cover. No gain changes them."""

import numpy as np

from sparsekit.speaker.speech import SHORT_HERTZ, TELEPHONE_HERTZ, Speech, bins_between

FAULTS = ("has too narrow a band", "is too clipped", "is too noisy", "is too reverberant or noisy")
_FLOOR, _EDGE_LEVEL = 1e-5, 1e-3  # as shares of the telephone band's power
_NEEDED_HERTZ = (290, 3350)
_DECAY_FRAMES = 3
_LEAST_CREST_DB, _LEAST_CONTRAST_DB, _LEAST_DECAY_DB = 8.5, 23, 9


def find_faults(samples: np.ndarray, speech: Speech) -> list[bool]:
    """Which of `FAULTS` it has."""
    telephone = bins_between(SHORT_HERTZ, *TELEPHONE_HERTZ)
    energies = speech.short[:, telephone].sum(axis=1)
    levels = 10 * np.log10(energies + _FLOOR * energies.max())
    falls = (levels - levels.take(np.arange(len(levels)) + _DECAY_FRAMES, mode="clip"))[speech.frames]
    sounding = np.sort(levels[energies > 1e-9 * energies.max()])  # digital silence says nothing about the noise
    spectrum = speech.short[speech.frames].mean(axis=0)
    low, high = SHORT_HERTZ[spectrum > _EDGE_LEVEL * spectrum[telephone].mean()][[0, -1]]
    sizes = np.abs(samples[samples != 0] - samples.mean())
    peak = np.partition(sizes, -1 - len(sizes) // 500)[-1 - len(sizes) // 500]
    return [
        low > _NEEDED_HERTZ[0] or high < _NEEDED_HERTZ[1],
        10 * np.log10(peak**2 / np.mean(sizes**2)) < _LEAST_CREST_DB,
        sounding[-1 - len(sounding) // 20] - sounding[len(sounding) // 20] < _LEAST_CONTRAST_DB,
        np.sort(falls)[int(0.93 * len(falls))] < _LEAST_DECAY_DB,
    ]
