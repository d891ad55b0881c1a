"""What version 1 of the encoder hears: bands relative to the loudest of a whole piece, less the piece's mean."""

import numpy as np

from sparsekit.encoder.inputs import log_bands, step_windows

_LEAST_PEAK = 1.0
_SPEECH_RANGE = 1e-3


def network_inputs(energies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    energies = energies / max(energies.max(), np.float32(_LEAST_PEAK))
    bands, loudness = log_bands(energies), (energies + np.float32(1e-8)).sum(axis=1)
    weights = loudness / (loudness + _SPEECH_RANGE * loudness.max())
    channel = np.einsum("t,tb->b", weights / weights.sum(), bands)
    return step_windows(bands - channel), channel[None]
