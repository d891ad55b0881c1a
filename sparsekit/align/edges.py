"""Moving the edges of phones to where the spectrum changes most.

A model that learns from its own alignments drifts: it may put every vowel's onset late. The spectrum does not.
"""

import numpy as np

from sparsekit.encoder.inputs import RATE
from sparsekit.features.frontends import Fbank

_BANDS = Fbank(sample_frequency=RATE, frame_length=10, frame_shift=2.5, num_mel_bins=16, use_log_fbank=False)
_SIDE_FRAMES = 6  # the change at a time is between the means of so many frames on either side
_RANGE = 1e-4  # what lies 40 dB under the loudest sound nearby is not heard to change
_LEVEL_FRAMES = 60
_REACH_FRAMES = 12
_DEVIATION_SECONDS = 0.02  # of the true edge from the given one


def refined_edges(samples: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """New times for rising `edges`, in seconds of 16 kHz samples. None moves 30 ms, or 30% of the way to the next."""
    energies = _BANDS.compute(samples.astype(np.float32, copy=False))
    if not len(energies) or not len(edges):
        return edges
    shift, first = _BANDS.shift / RATE, (_BANDS.length - _BANDS.shift) / 2 / RATE  # frame n begins at first + n shifts
    nearest = np.rint((edges - first) / shift).astype(int)[:, None]
    levels = energies.max(axis=1).take(nearest + np.arange(-_LEVEL_FRAMES, _LEVEL_FRAMES), mode="clip").max(axis=1)
    reach = _REACH_FRAMES + _SIDE_FRAMES
    around = energies.take(nearest + np.arange(-reach - 1, reach), axis=0, mode="clip")
    sums = np.log(around + (np.float32(_RANGE) * levels + 1)[:, None, None]).cumsum(axis=1)
    side = _SIDE_FRAMES
    change = np.linalg.norm(sums[:, 2 * side :] - 2 * sums[:, side:-side] + sums[:, : -2 * side], axis=2)

    times = first + shift * (nearest + np.arange(-_REACH_FRAMES, _REACH_FRAMES + 1))
    moves, gaps = times - edges[:, None], 0.3 * np.diff(edges, prepend=-np.inf, append=np.inf)[:, None]
    is_allowed = (moves > -gaps[:-1]) & (moves < gaps[1:])
    scores = (change + 1e-3) * np.exp(-0.5 * (moves / _DEVIATION_SECONDS) ** 2) * is_allowed
    return np.where(is_allowed.any(axis=1), times[np.arange(len(edges)), scores.argmax(axis=1)], edges)
