"""The mixture systems' features. None removes the mean or the pauses: both cost accuracy within one session."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sparsekit.features.frontends import Mfcc
from sparsekit.features.spectrum import Runs, inverse_mel
from sparsekit.features.transforms import add_deltas
from sparsekit.speaker.speech import Unusable

DELTA_CEPSTRA = 13


@dataclass(frozen=True)
class SpeakerCepstra(Mfcc):
    """Cepstra of Hamming-windowed frames, less the frames of digital silence.

    Attributes
    ----------
    linear_bands : Space the bands evenly in Hz instead of in mels
    band_floor : Least energy of a band; 1 is about the rounding noise of 16-bit audio
    keep_c0 : Keep the loudness as the first value
    deltas : Append the slopes of the first 13 cepstra
    """

    window_type: str = "hamming"
    use_energy: bool = False
    cepstral_lifter: float = 0.0
    linear_bands: bool = False
    band_floor: float = 1.0
    keep_c0: bool = True
    deltas: bool = True

    @cached_property
    def _triangles(self) -> np.ndarray:
        if not self.linear_bands:
            return super()._triangles
        low, high = inverse_mel(self.band_edges[[0, -1]])
        edges, width = np.linspace(low, high, self.num_mel_bins + 2, retstep=True)
        bins = np.fft.rfftfreq(self.dft_size, 1 / self.sample_frequency)[:-1]
        return np.maximum(0, 1 - np.abs(bins - edges[1:-1, None]) / width)

    def band_energies(self, runs: Runs, *, power: bool = True) -> tuple[np.ndarray, np.ndarray]:
        bands, log_energy = super().band_energies(runs, power=power)
        return np.maximum(bands, np.float32(self.band_floor)), log_energy

    def frames(self, samples: np.ndarray) -> np.ndarray:
        """The features of samples at 16 kHz; no rows for a clip that is silent or shorter than a frame."""
        cepstra = self.compute(samples)
        silent_c0 = np.sqrt(self.num_mel_bins) * np.log(self.band_floor)
        cepstra = cepstra[cepstra[:, 0] > silent_c0 + 0.01]
        slopes = [add_deltas(cepstra[:, :DELTA_CEPSTRA], order=1)[:, DELTA_CEPSTRA:]] if self.deltas else []
        return np.hstack([cepstra if self.keep_c0 else cepstra[:, 1:], *slopes])


FRONT_ENDS = {
    # Paper 2: 24 filters and 12 cepstra. These equal columns 1 to 12 of Kaldi's MFCCs with the same options.
    "paper": SpeakerCepstra(num_mel_bins=24, cepstral_lifter=22.0, band_floor=2.0**-23, keep_c0=False, deltas=False),
    "mel": SpeakerCepstra(num_mel_bins=64, num_ceps=33),
    # Mel bands blur the high frequencies, where voices differ most.
    "linear": SpeakerCepstra(num_mel_bins=96, num_ceps=61, linear_bands=True),
    # A long window over the first kilohertz resolves the harmonics, so this sees pitch without tracking it.
    "harmonic": SpeakerCepstra(
        frame_length=64.0, snip_edges=False, high_freq=1000.0, num_mel_bins=60, num_ceps=46, linear_bands=True
    ),
}

Features = dict[str, np.ndarray]


def compute_features(samples: np.ndarray, front_ends: Iterable[str]) -> Features:
    """The frames of each named front end, or `Unusable` if one of them finds none."""
    features = {name: FRONT_ENDS[name].frames(samples) for name in front_ends}
    if not all(map(len, features.values())):
        raise Unusable("is silent, or shorter than a frame")
    return features
