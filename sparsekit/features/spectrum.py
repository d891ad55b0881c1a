"""Mel band energies of frames, as Kaldi computes them.

Frames are columns here, so that every step is a long vector operation or a matrix product. The DFT is two small
products, which BLAS runs faster than an FFT library runs one short transform after another.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.features.framing import Framing

EPSILON = np.finfo(np.float32).eps
_BLOCK_VALUES = 120_000  # samples of the frames in hand; more would outgrow the cache, and fewer cost more calls
_VECTOR_FRAMES = 16


def mel(frequency: np.ndarray | float) -> np.ndarray:
    return 1127.0 * np.log1p(np.asarray(frequency) / 700.0)


def inverse_mel(mels: np.ndarray) -> np.ndarray:
    return 700.0 * np.expm1(mels / 1127.0)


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
        """Weights of shape (bands, DFT bins up to Nyquist's, which Kaldi leaves out)."""
        size, edges = self.dft_size, self.band_edges
        bins = mel(np.arange(size // 2) * self.sample_frequency / size)
        bands = [np.interp(bins, edges[band : band + 3], [0, 1, 0]) for band in range(self.num_mel_bins)]
        return np.pad(bands, ((0, 0), (0, 1)))

    @cached_property
    def _factors(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The windowed DFT of sample n = inner * a + b as a sum over a, then over b; and the bands of its rows.

        Bin k = k1 + outer * k2. The signal is real, so k1 runs only to outer / 2 and the other bins are mirrors.
        """
        size = self.dft_size
        inner = max(divisor for divisor in range(1, math.isqrt(size) + 1) if size % divisor == 0)
        outer, used = size // inner, -(-self.length // inner)
        k1, b = np.arange(outer // 2 + 1), np.arange(inner)
        over_a = np.exp(-2j * np.pi * np.outer(k1, np.arange(used)) / outer)
        window = np.pad(self.window, (0, used * inner - self.length)).reshape(used, inner).T
        first = np.stack([over_a.real, over_a.imag], axis=1).reshape(-1, used) * window[:, None, :]
        bins = k1[:, None] + outer * b
        over_b = np.exp(-2j * np.pi * bins[:, :, None] * b / size)
        second = np.block([[over_b.real, -over_b.imag], [over_b.imag, over_b.real]])
        folded = np.minimum(bins, size - bins).ravel()
        bands = self._triangles[:, folded] / np.bincount(folded)[folded]
        return np.ascontiguousarray(first, np.float32), second.astype(np.float32), bands.astype(np.float32, order="C")

    def band_energies(self, samples: np.ndarray, *, power: bool = True) -> tuple[np.ndarray, np.ndarray]:
        """Return the bands (num_mel_bins, T) and log energies (T,) of the whole frames, padded to whole vectors."""
        first, second, triangles = self._factors
        inner, half_bins, used = first.shape
        length, shift = self.length, self.shift
        count = -(-self.whole_frames(len(samples)) // _VECTOR_FRAMES) * _VECTOR_FRAMES
        spanned = -(-length // shift)
        hops = np.zeros((count + spanned, shift), np.float32)
        hops.ravel()[: len(samples)] = samples[: hops.size]
        bands, energies = np.empty((self.num_mel_bins, count), np.float32), np.empty(count, np.float32)
        blocks = max(1, round(count * length / _BLOCK_VALUES))
        step = max(1, -(-count // (blocks * _VECTOR_FRAMES))) * _VECTOR_FRAMES
        for start in range(0, count, step):
            width = min(step, count - start)
            columns = np.ascontiguousarray(hops[start : start + width + spanned].T)
            frames = np.concatenate([columns[: length - hop * shift, hop : hop + width] for hop in range(spanned)])
            emphasised = np.empty((used * inner, width), np.float32)
            emphasised[length:] = 0
            energies[start : start + width] = self._condition(frames, emphasised[:length])
            partial = np.empty((half_bins, inner, width), np.float32)
            np.matmul(first, emphasised.reshape(used, inner, width).swapaxes(0, 1), out=partial.swapaxes(0, 1))
            parts = (second @ partial.reshape(-1, 2 * inner, width)).reshape(-1, 2, inner, width)
            spectrum = np.einsum("kpbt,kpbt->kbt", parts, parts).reshape(-1, width)
            np.matmul(triangles, spectrum if power else np.sqrt(spectrum), out=bands[:, start : start + width])
        return bands, np.log(np.maximum(energies, max(EPSILON, np.float32(self.energy_floor))))

    def _condition(self, frames: np.ndarray, emphasised: np.ndarray) -> np.ndarray:
        """Remove the mean, write the pre-emphasised frames, and return each frame's energy."""
        if self.remove_dc_offset:
            frames -= frames.sum(axis=0) / np.float32(self.length)
        np.multiply(frames[:-1], np.float32(-self.preemphasis_coefficient), out=emphasised[1:])
        np.multiply(frames[0], np.float32(-self.preemphasis_coefficient), out=emphasised[0])
        emphasised += frames
        measured = frames if self.raw_energy else emphasised * self.window[:, None].astype(np.float32)
        return np.einsum("nt,nt->t", measured, measured)
