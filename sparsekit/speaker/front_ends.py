"""The mixture systems' features. They keep the mean and the pauses: removing either costs accuracy in one session."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from sparsekit.features.frontends import Mfcc
from sparsekit.features.spectrum import Runs
from sparsekit.speaker.speech import Unusable

type Features = dict[str, np.ndarray]


@dataclass(frozen=True)
class SpeakerCepstra(Mfcc):
    """Cepstra of Hamming-windowed frames, less the frames of digital silence.

    Attributes
    ----------
    band_floor : Least energy of a band
    """

    window_type: str = "hamming"
    use_energy: bool = False
    band_floor: float = 2.0**-23

    def band_energies(self, runs: Runs, *, power: bool = True) -> tuple[np.ndarray, np.ndarray]:
        bands, log_energy = super().band_energies(runs, power=power)
        return np.maximum(bands, np.float32(self.band_floor)), log_energy

    def sounding_cepstra(self, samples: np.ndarray) -> np.ndarray:
        cepstra = self.compute(samples)
        return cepstra[cepstra[:, 0] > np.sqrt(self.num_mel_bins) * np.log(self.band_floor) + 0.01]

    def frames(self, samples: np.ndarray) -> np.ndarray:
        """The features of samples at 16 kHz; no rows for a clip that is silent or shorter than a frame."""
        return np.ascontiguousarray(self.sounding_cepstra(samples)[:, 1:])


# Paper 2: 24 filters and 12 cepstra. These equal columns 1 to 12 of Kaldi's MFCCs with the same options.
FRONT_ENDS = {"paper": SpeakerCepstra(num_mel_bins=24, cepstral_lifter=22.0)}


def compute_features(samples: np.ndarray, front_ends: Mapping[str, SpeakerCepstra]) -> Features:
    """The frames of each front end, or `Unusable` if one of them finds none."""
    features = {name: front_end.frames(samples) for name, front_end in front_ends.items()}
    if not all(map(len, features.values())):
        raise Unusable("is silent, or shorter than a frame")
    return features
