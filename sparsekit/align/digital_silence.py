"""Stretches of zeros, as editors and noise gates leave them. No model of recorded silence fits them."""

import numpy as np

_DITHER = 1  # on the 16-bit scale
_MIN_PAUSE_SECONDS = 0.2  # longer than a stop's closure


def sounding_spans(samples: np.ndarray, rate: int) -> list[tuple[int, int]]:
    """Each start and end, in samples, of what is left without the zeros at the edges and pauses of zeros or dither."""
    nonzero, pause = np.flatnonzero(np.abs(samples) >= 0.5), _MIN_PAUSE_SECONDS * rate
    if not len(nonzero):
        return []
    sounding = np.concatenate([nonzero[:1], np.flatnonzero(np.abs(samples) > _DITHER), nonzero[-1:]])
    runs = np.split(sounding, np.flatnonzero(np.diff(sounding) > pause) + 1)
    return [(int(run[0]), int(run[-1]) + 1) for run in runs]
