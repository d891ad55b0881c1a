"""Adding noise to speech."""

from collections.abc import Sequence

import numpy as np


def _power(samples: np.ndarray) -> float:
    return float(np.einsum("n,n->", samples, samples, dtype=np.float64)) / max(len(samples), 1)


def excerpt(noise: np.ndarray, length: int, rng: np.random.Generator) -> np.ndarray:
    """A stretch from a random offset, going round to the start as often as needed."""
    return noise.take((rng.integers(len(noise)) + np.arange(length)) % len(noise))


def babble(talkers: Sequence[np.ndarray], length: int, rng: np.random.Generator) -> np.ndarray:
    """The sum of these recordings at equal power, each from a random offset."""
    mixture = np.zeros(length, np.float32)
    for talker in talkers:
        mixture += excerpt(talker, length, rng) / np.float32(np.sqrt(_power(talker)) or 1)
    return mixture


def add_noise(speech: np.ndarray, noise: np.ndarray, snr: float) -> np.ndarray:
    """Mix at `snr` dB, both powers taken over the whole recording. Nothing is clipped."""
    return speech + noise * np.float32(np.sqrt(_power(speech) / ((_power(noise) or 1) * 10 ** (snr / 10))))
