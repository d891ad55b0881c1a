"""Mel band energies of frames, as Kaldi computes them."""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.features.band_dft import VECTOR_FRAMES, BandDft
from sparsekit.features.framing import Framing

EPSILON = np.finfo(np.float32).eps
# A frame whose mean holds more of its energy than this would lose the rest to rounding, unless it is centred first.
_FLAT_SHARE = np.float32(0.97)


def mel(frequency: np.ndarray | float) -> np.ndarray:
    return 1127.0 * np.log1p(np.asarray(frequency) / 700.0)


def inverse_mel(mels: np.ndarray) -> np.ndarray:
    return 700.0 * np.expm1(mels / 1127.0)


class Runs(NamedTuple):
    """Stretches of audio in one signal, so that they share NumPy's calls. A span holds one's frames, then padding."""

    samples: np.ndarray
    spans: list[slice]


@dataclass(frozen=True)
class MelSpectrum(Framing):
    """The steps that fbank, MFCC and PLP share.

    Attributes
    ----------
    preemphasis_coefficient : Share of the previous sample taken from each sample
    remove_dc_offset : Subtract each frame's mean
    window_type : povey, hamming, hanning, rectangular, sine or blackman
    blackman_coeff : Constant of the Blackman window
    round_to_power_of_two : Pad frames to a power of two for the DFT
    num_mel_bins : Number of triangular mel bands
    low_freq : Lower edge of the lowest band, in Hz
    high_freq : Upper edge of the highest band, in Hz; zero or less counts down from the Nyquist frequency
    vtln_warp : Factor of vocal tract length normalisation
    vtln_low : Lower knee of the warping function, in Hz
    vtln_high : Upper knee of the warping function, in Hz; negative counts down from the Nyquist frequency
    raw_energy : Measure a frame's energy before pre-emphasis and window
    energy_floor : Floor on a frame's energy
    """

    preemphasis_coefficient: float = 0.97
    remove_dc_offset: bool = True
    window_type: str = "povey"
    blackman_coeff: float = 0.42
    round_to_power_of_two: bool = True
    num_mel_bins: int = 23
    low_freq: float = 20.0
    high_freq: float = 0.0
    vtln_warp: float = 1.0
    vtln_low: float = 100.0
    vtln_high: float = -500.0
    raw_energy: bool = True
    energy_floor: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 3 <= self.num_mel_bins <= self.dft_size or not self._triangles.any(axis=1).all():
            raise SparsekitError(
                f"--num-mel-bins={self.num_mel_bins} does not suit a DFT of {self.dft_size} points; "
                "use 3 or more, and few enough that each band holds a bin"
            )
        self.window  # noqa: B018 (an unknown type fails here, before any work)

    @property
    def dft_size(self) -> int:
        return 1 << (self.length - 1).bit_length() if self.round_to_power_of_two else self.length

    @cached_property
    def window(self) -> np.ndarray:
        phase = np.linspace(0, 2 * np.pi, self.length)
        cosine, blackman = np.cos(phase), self.blackman_coeff
        windows = {
            "povey": (0.5 - 0.5 * cosine) ** 0.85,
            "hamming": 0.54 - 0.46 * cosine,
            "hanning": 0.5 - 0.5 * cosine,
            "rectangular": np.ones(self.length),
            "sine": np.sin(phase / 2),
            "blackman": blackman - 0.5 * cosine + (0.5 - blackman) * np.cos(2 * phase),
        }
        if self.window_type not in windows:
            raise SparsekitError(f"--window-type={self.window_type} is unknown; use one of {', '.join(windows)}")
        return windows[self.window_type]

    @cached_property
    def band_edges(self) -> np.ndarray:
        """In mels: band i rises from edge i, peaks at i + 1 and ends at i + 2."""
        nyquist = self.sample_frequency / 2
        low, high = self.low_freq, self.high_freq if self.high_freq > 0 else nyquist + self.high_freq
        if not 0 <= low < high <= nyquist:
            raise SparsekitError(f"bands from {low:g} to {high:g} Hz do not fit 0 to {nyquist:g}; check --high-freq")
        edges = np.linspace(mel(low), mel(high), self.num_mel_bins + 2)
        if self.vtln_warp == 1:
            return edges
        upper = self.vtln_high if self.vtln_high > 0 else nyquist + self.vtln_high
        knees = np.array([self.vtln_low * max(1, self.vtln_warp), upper * min(1, self.vtln_warp)])
        if not low < knees[0] < knees[1] < high:
            raise SparsekitError(f"--vtln-low and --vtln-high must lie in order between {low:g} and {high:g} Hz")
        return mel(np.interp(inverse_mel(edges), [low, *knees, high], [low, *knees / self.vtln_warp, high]))

    @cached_property
    def _triangles(self) -> np.ndarray:
        """Weights of shape (bands, DFT bins below Nyquist's, which Kaldi leaves out)."""
        size, edges = self.dft_size, self.band_edges
        bins = mel(np.arange(size // 2) * self.sample_frequency / size)
        return np.array([np.interp(bins, edges[band : band + 3], [0, 1, 0]) for band in range(self.num_mel_bins)])

    @cached_property
    def _dft(self) -> BandDft:
        return BandDft(self.window, self.dft_size, self._triangles)

    def join(self, runs: list[np.ndarray]) -> Runs:
        """Start each run on a vector of frames, with silence between."""
        vector = VECTOR_FRAMES * self.shift
        silence = np.zeros(vector + self.length, np.float32)
        parts = [part for run in runs for part in (run, silence[: -len(run) % vector])]
        edges = itertools.accumulate((-(-len(run) // vector) * VECTOR_FRAMES for run in runs), initial=0)
        spans = list(itertools.starmap(slice, itertools.pairwise(edges)))
        return Runs(np.concatenate([*parts, silence[: self.length - 1]], dtype=np.float32), spans)

    def band_energies(self, runs: Runs, *, power: bool = True) -> tuple[np.ndarray, np.ndarray]:
        """Return the bands (num_mel_bins, T) and log energies (T,) of the frames.

        Frames overlap, so the signal is pre-emphasised once, and the DFT takes out each frame's mean.
        """
        length, shift, samples = self.length, self.shift, runs.samples
        raw, spanned = self.view(samples), -(-length // shift)
        means, energies, is_flat = self._moments(raw)
        kept = np.float32(1 - self.preemphasis_coefficient)  # of a constant, and so of a mean and of a first sample
        offsets, firsts = np.where(is_flat, 0, kept * means), kept * raw[:, 0]
        hops = np.empty((len(raw) + spanned, shift), np.float32)
        self._emphasise(samples, hops.ravel()[: len(samples)])

        def fill(which: slice, frames: np.ndarray) -> None:
            width = frames.shape[1]
            columns = np.ascontiguousarray(hops[which.start : which.start + width + spanned].T)
            np.concatenate([columns[: length - hop * shift, hop : hop + width] for hop in range(spanned)], out=frames)
            frames[0] = firsts[which]
            if len(flat := is_flat[which].nonzero()[0]):
                centred = raw[which][flat] - raw[which][flat].mean(axis=1, keepdims=True)
                frames[:, flat] = self._emphasise(centred, np.empty_like(centred)).T
                energies[which][flat] = np.vecdot(centred, centred)
            if not self.raw_energy:
                windowed = (frames - offsets[which]) * self.window[:, None].astype(np.float32)
                energies[which] = np.einsum("nt,nt->t", windowed, windowed)

        bands = self._dft(fill, offsets, runs.spans, power=power)
        return bands, self._floored_log(energies)

    def raw_log_energies(self, runs: Runs) -> np.ndarray:
        """Those of `band_energies` with `raw_energy`, alone."""
        frames = self.view(runs.samples)
        means, energies, is_flat = self._moments(frames)
        centred = frames[is_flat] - means[is_flat, None]
        energies[is_flat] = np.vecdot(centred, centred)
        return self._floored_log(energies)

    def _floored_log(self, energies: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(energies, max(EPSILON, np.float32(self.energy_floor))))

    def _moments(self, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each frame's mean, its energy about that, and whether it is flat."""
        squares = np.vecdot(frames, frames)
        sums = np.vecdot(frames, np.full(self.length, self.remove_dc_offset, np.float32))
        means = sums / np.float32(self.length)
        return means, squares - sums * means, sums * means > _FLAT_SHARE * squares

    def _emphasise(self, samples: np.ndarray, out: np.ndarray) -> np.ndarray:
        """Along the last axis. The first sample stands in for the one before it."""
        factor = np.float32(-self.preemphasis_coefficient)
        np.multiply(samples[..., :-1], factor, out=out[..., 1:])
        np.multiply(samples[..., :1], factor, out=out[..., :1])
        out += samples
        return out
