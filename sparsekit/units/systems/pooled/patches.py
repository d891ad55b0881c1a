"""Spectro-temporal patches in and around speech units, with the random distortions that training uses."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sparsekit.linear.jit import cached_njit
from sparsekit.units.pooling import COARSE_GRID, FINE_GRID, MOST_INSIDE, Grid

ROOT = 0.15  # the power that compresses band energies; it keeps less of the noise floor than a logarithm
REACH = 250  # ms beyond a unit's edges, past which no patch of any scale looks, however it is distorted
_TRUST_SECONDS = 0.5
_RIPPLE_DEVIATIONS = (0.5, 0.4, 0.4, 0.4, 0.4, 0.4, 0.4)


@dataclass(frozen=True)
class Scale:
    """One mel front end, and the patches that are cut from it.

    Attributes
    ----------
    window_ms, hop_ms, num_bands : The mel analysis
    taps_ms : The frames of a patch, from its centre
    atom_bands : Bands that an atom covers; it slides two bands at a time
    pool_size : Neighbouring slides that are max-pooled
    jitter_ms : Deviation of the unit's edges in training
    mean_share : How much of a long recording's mean spectrum is removed
    """

    window_ms: float
    hop_ms: float
    num_bands: int
    taps_ms: tuple[float, ...]
    atom_bands: int
    pool_size: int
    jitter_ms: float
    mean_share: float
    grid: Grid


# Stored models name these, so a change needs a new version of the model format.
SCALES = {
    "short": Scale(
        window_ms=8,
        hop_ms=5,
        num_bands=24,
        taps_ms=(-15, -10, -5, 0, 5, 10, 15),
        atom_bands=8,
        pool_size=3,
        jitter_ms=5,
        mean_share=0.5,
        grid=FINE_GRID,
    ),
    "middle": Scale(
        window_ms=12,
        hop_ms=5,
        num_bands=32,
        taps_ms=(-30, -20, -10, 0, 10, 20, 30),
        atom_bands=10,
        pool_size=4,
        jitter_ms=10,
        mean_share=1.0,
        grid=FINE_GRID,
    ),
    "long": Scale(
        window_ms=25,
        hop_ms=10,
        num_bands=40,
        taps_ms=(-50, -30, -10, 10, 30, 50),
        atom_bands=18,
        pool_size=4,
        jitter_ms=10,
        mean_share=1.0,
        grid=COARSE_GRID,
    ),
}


def level_and_shape(mean_energies: np.ndarray) -> tuple[float, np.ndarray]:
    """A recording's log level, and the shape of its log mean spectrum about that level."""
    spectrum = np.log(mean_energies)
    return spectrum.mean(), spectrum - spectrum.mean()


def normalising_gains(mean_energies: np.ndarray, count: int, scale: Scale, usual_shape: np.ndarray) -> np.ndarray:
    """Factors on the bands that remove the level and mean spectrum of a recording of `count` frames.

    A short clip's mean is mostly its own vowel, so the shorter it is, the more the training data's mean stands in.
    """
    level, shape = level_and_shape(mean_energies)
    share = scale.mean_share * count / (count + 1000 * _TRUST_SECONDS / scale.hop_ms)
    return np.exp(-level - share * shape - (1 - share) * usual_shape).astype(np.float32)


class Spectra(NamedTuple):
    """Stretches of recordings end to end, normalised and compressed. `hop` is the exact time between frames, in ms.

    For each unit, `limits` holds its stretch's first and last row, `origins` the row where its recording would start,
    and `spans` its times in ms. Frame t of a recording is centred at (t + 0.5) hops.
    """

    frames: np.ndarray
    limits: np.ndarray
    origins: np.ndarray
    spans: np.ndarray
    hop: float


class Patches(NamedTuple):
    """`slides` is (positions along frequency, patches, values). Unit i owns the patches bounds[i]:bounds[i + 1]."""

    slides: np.ndarray
    weights: np.ndarray
    bounds: np.ndarray
    log_durations: np.ndarray


@cached_njit(fastmath=True, error_model="numpy")
def _gather(
    frames: np.ndarray, rows: np.ndarray, bounds: np.ndarray, sources: np.ndarray, gains: np.ndarray, shifts: np.ndarray
) -> np.ndarray:
    """Patches (patches, bands, taps) of the frames `rows`. A unit's bands are read at `sources`, scaled and shifted."""
    bands, taps = frames.shape[1], rows.shape[1]
    patches, warped = (
        np.empty((len(rows), bands * taps), np.float32),
        np.empty((MOST_INSIDE * taps * 2, bands), np.float32),
    )
    for unit in range(len(bounds) - 1):
        below = sources[unit].astype(np.uint32)
        above, gain, shift = sources[unit] - below.astype(np.float32), gains[unit], shifts[unit]
        held = np.full(len(warped), -1)  # patches share frames, and each is warped once
        for patch in range(bounds[unit], bounds[unit + 1]):
            for tap in range(taps):
                row = rows[patch, tap]
                slot, values = warped[row % len(warped)], patches[patch]
                if held[row % len(warped)] != row:
                    held[row % len(warped)], frame = row, frames[row]
                    for band in range(bands):
                        low = frame[below[band]]
                        slot[band] = (low + above[band] * (frame[below[band] + 1] - low)) * gain[band] + shift[band]
                for band in range(bands):
                    values[np.uint32(band * taps + tap)] = slot[band]
    return patches


class Distortion(NamedTuple):
    """One row a unit: where each band is read from, its log gain, whether it is shown, and changes in time."""

    sources: np.ndarray
    colours: np.ndarray
    shown: np.ndarray
    tempos: np.ndarray
    edges: np.ndarray
    phases: np.ndarray | float


def draw_distortion(count: int, bands: int, rng: np.random.Generator | None) -> Distortion:
    """Another voice, channel, speaking rate and segmentation for each unit; with no generator, none."""
    band = np.arange(bands)
    if rng is None:
        flat = np.zeros((count, bands))
        return Distortion(band + flat, flat, flat + 1, np.ones((count, 1)), np.zeros((count, 2)), 0.5)
    ripples = np.cos(np.pi * np.outer(range(len(_RIPPLE_DEVIATIONS)), band + 0.5) / bands)
    return Distortion(
        sources=band + rng.uniform(-1, 1, (count, 1)) * (0.05 * bands + 0.03 * band),
        colours=rng.normal(0, _RIPPLE_DEVIATIONS, (count, len(ripples))) @ ripples,
        shown=np.abs(band - rng.uniform(0, bands, (count, 1))) >= rng.uniform(0, 0.1 * bands, (count, 1)),
        tempos=np.exp(rng.uniform(-0.2, 0.2, (count, 1))),
        edges=rng.standard_normal((count, 2)),
        phases=rng.random(count),
    )


def jittered(spans: np.ndarray, edges: np.ndarray, deviation: float) -> np.ndarray:
    """Move edges, in ms, by `edges` deviations; less in a short unit."""
    moved = spans + edges * np.minimum(deviation, 0.2 * np.diff(spans))
    moved[:, 1] = np.maximum(moved[:, 1], moved[:, 0] + 2)
    return moved


def cut_patches(
    spectra: Spectra, units: np.ndarray, scale: Scale, level: float, rng: np.random.Generator | None = None
) -> Patches:
    """The patches of these units, less `level`. With a generator, each unit is distorted afresh."""
    change = draw_distortion(len(units), scale.num_bands, rng)
    spans = jittered(spectra.spans[units], change.edges, scale.jitter_ms)
    times, weights, bounds = scale.grid.place(spans, change.phases)
    by_unit = change.tempos, spectra.limits[units], spectra.origins[units, None]
    tempos, limits, origins = (np.repeat(each, np.diff(bounds), axis=0) for each in by_unit)
    # The small shift keeps times that fall exactly between two frames from depending on rounding.
    rows = np.floor((times[:, None] + tempos * scale.taps_ms) / spectra.hop + 1e-6).astype(np.int64) + origins
    sources = change.sources.clip(0, scale.num_bands - 1.001)
    along_bands = np.array([sources, change.shown * np.exp(ROOT * change.colours), change.shown * -level], np.float32)
    patches = _gather(spectra.frames, rows.clip(limits[:, :1], limits[:, 1:]), bounds, *along_bands)
    taps = len(scale.taps_ms)
    slides = np.lib.stride_tricks.sliding_window_view(patches, scale.atom_bands * taps, axis=1)[:, :: 2 * taps]
    return Patches(
        slides.swapaxes(0, 1), weights, bounds, np.log((np.diff(spans) + 5) / change.tempos).astype(np.float32)
    )
