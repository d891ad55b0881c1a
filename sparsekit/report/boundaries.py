"""How far the boundaries of timed labels lie from a reference's."""

import difflib
from collections.abc import Iterable

import numpy as np

from sparsekit.io.labels import TimedLabel


def by_channel(labels: Iterable[TimedLabel]) -> dict[tuple[str, int], list[TimedLabel]]:
    """The labels of each recording and channel, in order of time."""
    grouped: dict[tuple[str, int], list[TimedLabel]] = {}
    for unit in sorted(labels, key=lambda unit: unit[:4]):
        grouped.setdefault((unit.recording, unit.channel or 0), []).append(unit)
    return grouped


def boundary_errors(reference: Iterable[TimedLabel], judged: Iterable[TimedLabel]) -> np.ndarray:
    """Pair the units of each recording and channel by the longest runs of equal labels, ignoring case.

    Returns
    -------
    ndarray of shape (pairs, 2)
        How many seconds each judged start and end lies after the reference's.
    """
    expected, given, errors = by_channel(reference), by_channel(judged), []
    for place in sorted(expected.keys() & given.keys()):
        theirs, ours = expected[place], given[place]
        their_labels, our_labels = ([unit.label.casefold() for unit in units] for units in (theirs, ours))
        for first, second, size in difflib.SequenceMatcher(None, their_labels, our_labels, False).get_matching_blocks():
            for true, found in zip(theirs[first : first + size], ours[second : second + size], strict=True):
                errors.append((found.start - true.start, found.end - true.end))
    return np.array(errors).reshape(-1, 2)
