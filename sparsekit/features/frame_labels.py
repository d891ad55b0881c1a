"""Frame labels from timed labels."""

from collections.abc import Iterable

import numpy as np

from sparsekit.features.framing import Framing

UNLABELLED = -1


def label_frames(spans: Iterable[tuple[float, float, int]], count: int, framing: Framing, states: int) -> np.ndarray:
    """Label `count` frames by where their centres fall among (start, end, class) spans, in seconds.

    Each span is cut into `states` equal parts, which stand in for HMM states; part p of class c is c * states + p.
    Frames outside all spans are `UNLABELLED`.
    """
    centres = framing.centres(np.arange(count))
    labels = np.full(count, UNLABELLED)
    for start, end, label in spans:
        inside = slice(*np.searchsorted(centres, [start, end]))
        parts = (states * (centres[inside] - start) / (end - start)).astype(int)
        labels[inside] = label * states + np.minimum(parts, states - 1)
    return labels
