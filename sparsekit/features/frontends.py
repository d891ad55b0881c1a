"""Kaldi's fbank, MFCC and PLP features. Samples are on the 16-bit scale; results are float32, a frame a row."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from functools import cached_property

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.features.kernels.tables import Matrix
from sparsekit.features.spectrum import EPSILON, MelSpectrum, Runs, inverse_mel
from sparsekit.io.long_arrays import Rows
from sparsekit.io.spool import Spool
from sparsekit.linear.levinson import levinson

Recordings = Iterable[tuple[str, Iterable[np.ndarray]]]  # each is a key and blocks of samples

_BATCH_SAMPLES = 1 << 19

# glibc keeps free memory up to twice the largest block yet freed (mallopt(3)). Without this untouched block, it may
# return each batch's memory to the system, and the page faults then add half to the time.
bytes(32 * _BATCH_SAMPLES)


@dataclass(frozen=True)
class FrontEnd(MelSpectrum):
    """Features made from mel bands.

    Attributes
    ----------
    use_energy : Give each frame's log energy as the first value
    htk_compat : Put the energy or C0 last, as HTK does
    """

    use_energy: bool = True
    htk_compat: bool = False

    def _columns(self, runs: Runs) -> np.ndarray:
        """The features of every frame, as columns."""
        raise NotImplementedError

    def compute(self, samples: np.ndarray) -> np.ndarray:
        """Features of one recording, of shape (frames, values). One shorter than a frame gives no rows."""
        return self.compute_rows(samples)[:]

    def compute_rows(self, samples: Rows) -> Rows:
        """As `compute`, but a long recording's features stay on disk."""
        blocks = (samples[at : at + _BATCH_SAMPLES] for at in range(0, len(samples), _BATCH_SAMPLES))
        return next(self.compute_many([("", blocks)]))[1]

    def compute_many(self, recordings: Recordings) -> Iterator[tuple[str, Rows]]:
        """Stream (key, features) for (key, blocks of samples)."""
        waiting: list[tuple[str, Spool]] = []
        batch: list[tuple[np.ndarray, Spool]] = []
        size = 0
        for key, blocks in recordings:
            pieces = Spool()
            waiting.append((key, pieces))
            for run in self.runs(blocks):
                batch.append((run, pieces))
                size += len(run)
                if size >= _BATCH_SAMPLES:
                    self._compute_batch(batch)
                    yield from self._joined(waiting[:-1])
                    waiting, batch, size = waiting[-1:], [], 0
        self._compute_batch(batch)
        yield from self._joined(waiting)

    def _compute_batch(self, batch: list[tuple[np.ndarray, Spool]]) -> None:
        """Append each run's features to its spool."""
        if batch:
            runs = self.join([run for run, _ in batch])
            features = self._columns(runs).T
            for (_, pieces), span in zip(batch, runs.spans, strict=True):
                pieces.append(features[span].copy())

    def _joined(self, finished: list[tuple[str, Spool]]) -> Iterator[tuple[str, Rows]]:
        for key, pieces in finished:
            features = pieces.joined()
            yield key, features if len(features) else self._columns(self.join([])).T

    def _energy_placed(self, columns: np.ndarray) -> np.ndarray:
        return np.roll(columns, -1, axis=0) if self.htk_compat else columns


@dataclass(frozen=True)
class Fbank(FrontEnd):
    """Log mel band energies, as `compute-fbank-feats` gives them.

    Attributes
    ----------
    use_log_fbank : Take the logarithm of the band energies
    use_power : Sum the power spectrum; if false, the magnitudes
    """

    use_energy: bool = False
    use_log_fbank: bool = True
    use_power: bool = True

    def _columns(self, runs: Runs) -> np.ndarray:
        bands, log_energy = self.band_energies(runs, power=self.use_power)
        if self.use_log_fbank:
            bands = np.log(np.maximum(bands, EPSILON))
        return self._energy_placed(np.vstack([log_energy, bands])) if self.use_energy else bands


@dataclass(frozen=True)
class Cepstra(FrontEnd):
    """What MFCC and PLP share.

    Attributes
    ----------
    num_ceps : Number of cepstra, C0 included
    cepstral_lifter : Constant that scales the cepstra; 0 for none
    """

    num_ceps: int = 13
    cepstral_lifter: float = 22.0

    @cached_property
    def _lifter(self) -> np.ndarray:
        angles = np.pi * np.arange(self.num_ceps)[:, None] / (self.cepstral_lifter or 1)
        return (1 + 0.5 * self.cepstral_lifter * np.sin(angles)).astype(np.float32)


@dataclass(frozen=True)
class Mfcc(Cepstra):
    """Mel cepstra, as `compute-mfcc-feats` gives them."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= self.num_ceps <= self.num_mel_bins:
            raise SparsekitError(
                f"--num-ceps={self.num_ceps} must lie between 1 and --num-mel-bins={self.num_mel_bins}"
            )

    @cached_property
    def energy_only(self) -> FrontEnd:
        """A front end that gives just the energy or C0."""
        options = asdict(replace(self, num_ceps=1))
        return (_RawEnergy if self.use_energy and self.raw_energy else Mfcc)(**options)

    @cached_property
    def _transform(self) -> Matrix:
        bands = self.num_mel_bins
        dct = np.sqrt(2 / bands) * np.cos(np.pi / bands * np.outer(np.arange(self.num_ceps), np.arange(bands) + 0.5))
        if not self.htk_compat:
            dct[0] /= np.sqrt(2)
        return Matrix.pack(self._lifter * dct)

    def _columns(self, runs: Runs) -> np.ndarray:
        bands, log_energy = self.band_energies(runs)
        cepstra = self._transform.times(np.log(np.maximum(bands, EPSILON)))
        if self.use_energy:
            cepstra[0] = log_energy
        return self._energy_placed(cepstra)


class _RawEnergy(Mfcc):
    """It needs no spectrum."""

    def _columns(self, runs: Runs) -> np.ndarray:
        return self.log_energies(runs)[None]


@dataclass(frozen=True)
class Plp(Cepstra):
    """Perceptual linear prediction, as `compute-plp-feats` gives it. Digital silence gives zeros, not NaN.

    Attributes
    ----------
    lpc_order : Order of the linear prediction
    compress_factor : Power that compresses the band energies
    cepstral_scale : Factor on the cepstra
    """

    lpc_order: int = 12
    compress_factor: float = 0.33333
    cepstral_scale: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= self.num_ceps <= self.lpc_order + 1 <= self.num_mel_bins + 2:
            raise SparsekitError(
                f"--lpc-order={self.lpc_order} must lie between --num-ceps={self.num_ceps} less 1 "
                f"and --num-mel-bins={self.num_mel_bins} plus 1"
            )

    @cached_property
    def _to_autocorrelation(self) -> Matrix:
        """Equal-loudness weights, the repeated first and last band and the inverse DFT, as one matrix."""
        squared = inverse_mel(self.band_edges[1:-1]) ** 2
        loudness = (squared / (squared + 1.6e5)) ** 2 * (squared + 1.44e6) / (squared + 9.61e6)
        spectra = np.pad(np.diag(loudness**self.compress_factor), ((1, 1), (0, 0)), "edge")
        return Matrix.pack(np.fft.irfft(spectra, axis=0)[: self.lpc_order + 1])

    def _columns(self, runs: Runs) -> np.ndarray:
        bands, log_energy = self.band_energies(runs)
        loudness = bands ** np.float32(self.compress_factor)
        predictor, error = levinson(self._to_autocorrelation.times(loudness))
        weighted = np.zeros((self.num_ceps, len(error)), np.float32)  # row n holds n * c[n]
        for n in range(1, self.num_ceps):
            weighted[n] = -n * predictor[n] - np.einsum("kt,kt->t", weighted[1:n], predictor[n - 1 : 0 : -1])
        # Kaldi floors the logarithm itself, at the least float.
        weighted[0] = np.log(np.maximum(error, 1))
        orders = np.maximum(np.arange(self.num_ceps, dtype=np.float32), 1)[:, None]
        cepstra = weighted * (self._lifter * self.cepstral_scale / orders)
        if self.use_energy:
            cepstra[0] = log_energy
        return self._energy_placed(cepstra)
