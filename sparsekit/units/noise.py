"""The noisy conditions: each recording with noise from a file, or with babble mixed from other speakers."""

import functools
import zlib
from collections.abc import Callable, Sequence

import numpy as np

from sparsekit.features.noise import add_noise, at_unit_power, babble
from sparsekit.io.long_arrays import Rows
from sparsekit.units.dataset import Dataset

DEFAULT_SNR = 0.0
TALKERS = 8
_POOL_RECORDINGS, _POOL_SECONDS = 256, 3600  # the most that is held in memory to mix babble from

NoiseMaker = Callable[[int, np.random.Generator], Rows]  # gives noise of any length


def babble_maker(talkers: Dataset, seed: Sequence[int]) -> NoiseMaker:
    """Each stretch of babble has eight of these speakers, at equal power."""
    pool = np.random.default_rng(seed).permutation(len(talkers.sources))[:_POOL_RECORDINGS]
    lengths = np.zeros(len(talkers.sources))
    np.maximum.at(lengths, talkers.recordings, talkers.times[:, 1])
    pool = pool[: max(2 * TALKERS, int(np.searchsorted(lengths[pool].cumsum(), _POOL_SECONDS)))]
    speakers = talkers.speakers[np.unique(talkers.recordings, return_index=True)[1]][pool]
    voice = functools.cache(lambda recording: at_unit_power(talkers.samples(recording)))

    def mix(length: int, rng: np.random.Generator) -> Rows:
        chosen = np.resize(rng.permutation(np.unique(speakers)), TALKERS)
        return babble([voice(int(rng.choice(pool[speakers == speaker]))) for speaker in chosen], length, rng)

    return mix


def noisy_samples(dataset: Dataset, make_noise: NoiseMaker, snr: float, seed: Sequence[int], recording: int) -> Rows:
    """The noise depends on the seed and the recording's key, and not on which others are processed."""
    speech = dataset.samples(recording)
    rng = np.random.default_rng([*seed, zlib.crc32(dataset.recording_key(recording).encode())])
    return add_noise(speech, make_noise(len(speech), rng), snr)
