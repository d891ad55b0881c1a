"""The normalised mel bands around some units. The rest of their recordings is never read."""

import itertools

import numpy as np

from sparsekit.units.data import Units
from sparsekit.units.streams import Stream
from sparsekit.units.systems.pooled.patches import REACH, ROOT, Scale, Spectra, normalising_gains


def spectra_around(units: Units, stream: Stream, scale: Scale, usual_shape: np.ndarray) -> Spectra:
    """`stream` gives the band energies of `scale`. Units that lie close together share a stretch."""
    hop = 1000 * stream.framing(units.rate).shift / units.rate
    spans = 1000 * np.column_stack([units.starts, units.ends])
    numbers, owners = np.unique(units.recordings, return_inverse=True)
    lengths = np.array([len(units.load(stream, number).frames) for number in numbers.tolist()])
    # One axis runs through all the recordings, with a gap after each so that no stretch spans two.
    bases = np.cumsum(lengths + 1) - lengths - 1
    reached = np.clip(((spans + np.array([-REACH, REACH])) / hop).astype(int), 0, lengths[owners, None] - 1)
    firsts, lasts, stretches = _merged(*(reached + bases[owners, None]).T)
    bounds = np.append(0, np.cumsum(lasts + 1 - firsts))
    frames = np.empty((bounds[-1], scale.num_bands), np.float32)
    for first, (row, end) in zip(firsts, itertools.pairwise(bounds), strict=True):
        owner = bases.searchsorted(first, "right") - 1
        recording, start = units.load(stream, int(numbers[owner])), first - bases[owner]
        gains = normalising_gains(recording.mean, lengths[owner], scale, usual_shape)
        np.multiply(recording.frames[start : start + end - row], gains, out=frames[row:end])
    frames **= np.float32(ROOT)
    limits = np.column_stack([bounds[stretches], bounds[stretches + 1] - 1])
    return Spectra(frames, limits, bounds[stretches] - firsts[stretches] + bases[owners], spans, hop)


def _merged(firsts: np.ndarray, lasts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Join intervals that overlap or touch. Returns the unions' first and last points, and each interval's union."""
    order = np.argsort(firsts)
    starts, furthest = firsts[order], np.maximum.accumulate(lasts[order])
    opens = np.append(True, starts[1:] > furthest[:-1] + 1)
    return starts[opens], furthest[np.roll(opens, -1)], starts[opens].searchsorted(firsts, "right") - 1
