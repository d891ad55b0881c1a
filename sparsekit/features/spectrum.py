"""Mel band energies of frames, as Kaldi computes them."""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sparsekit.compiled.vectors import COLUMNS, LANES
from sparsekit.errors import SparsekitError
from sparsekit.features.framing import Framing
from sparsekit.features.kernels.bands import frames_to_bands
from sparsekit.features.kernels.tables import Fft, Matrix
from sparsekit.linear.aligned import aligned_rows

EPSILON = np.finfo(np.float32).eps


def mel(frequency: np.ndarray | float) -> np.ndarray:
    return 1127.0 * np.log1p(np.asarray(frequency) / 700.0)


def inverse_mel(mels: np.ndarray) -> np.ndarray:
    return 700.0 * np.expm1(mels / 1127.0)


class Runs(NamedTuple):
    """Stretches of audio in one signal, so that they share calls.

    `starts` has each frame's first sample, and then padding up to whole vectors. A span holds one stretch's frames.
    """

    samples: np.ndarray
    starts: np.ndarray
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
    def _tables(self) -> tuple[np.ndarray, Fft, Matrix]:
        fft = Fft.plan(self.dft_size)
        weights = np.kron(self._triangles, [1, 0]) if fft.size > self.dft_size else self._triangles
        return self.window.astype(np.float32), fft, Matrix.pack(weights)

    def join(self, runs: list[np.ndarray]) -> Runs:
        edges = [0, *itertools.accumulate(self.whole_frames(len(run)) for run in runs)]
        spans = list(itertools.starmap(slice, itertools.pairwise(edges)))
        starts, offset = np.zeros(edges[-1] + -edges[-1] % LANES, np.int64), 0
        for run, span in zip(runs, spans, strict=True):
            starts[span] = np.arange(offset, offset + len(run) - self.length + 1, self.shift)
            offset += len(run)
        return Runs(np.concatenate([*runs, np.zeros(COLUMNS)], dtype=np.float32), starts, spans)

    def band_energies(self, runs: Runs, *, power: bool = True) -> tuple[np.ndarray, np.ndarray]:
        """Return the bands (num_mel_bins, T) and log energies (T,) of the frames."""
        return self._analyse(runs, self.num_mel_bins, power=power)

    def log_energies(self, runs: Runs) -> np.ndarray:
        """Those of `band_energies`. With `raw_energy`, no time is spent on the spectrum."""
        return self._analyse(runs, 0)[1]

    def _analyse(self, runs: Runs, num_bands: int, *, power: bool = True) -> tuple[np.ndarray, np.ndarray]:
        (window, fft, triangles), count = self._tables, len(runs.starts)
        frames, spectra = aligned_rows(2, LANES * (fft.size + COLUMNS), np.float32)
        energies, bands = np.empty(count, np.float32), np.empty((num_bands, count), np.float32)
        frames_to_bands(
            runs.samples, runs.starts, count,
            window, self.length, bool(self.remove_dc_offset), self.preemphasis_coefficient, bool(self.raw_energy),
            *fft, bool(power), triangles.weights, triangles.reach, num_bands,
            frames, spectra, energies, bands,
        )  # fmt: skip
        return bands, np.log(np.maximum(energies, max(EPSILON, np.float32(self.energy_floor))))
