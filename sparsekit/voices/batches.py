"""Training batches: pairs of crops from one utterance, with no sample in common, each heard in its own condition."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sparsekit.encoder.batches import BATCH_STEPS
from sparsekit.encoder.inputs import BANDS, RATE, STEP_SAMPLES, WINDOW_SAMPLES, network_inputs
from sparsekit.features.augment import Augmenter
from sparsekit.features.resample import resample
from sparsekit.voices.network import EMBEDDING_SIZE
from sparsekit.voices.teacher import SPEEDS

ALIKE_COSINE = 0.55  # of the teacher's targets, above which two utterances are not told apart
_CROP_STEPS = (64, 96, 48, 80, 128, 64)
_SPEED_CHANCES = (0.46, 0.2, 0.2, 0.14)
# A batch has few conditions, so a crop's closest rivals share its fault, and the network learns to hear past that.
_CONDITIONS, _CLEAN_CHANCE = 12, 0.15


class VoiceBatch(NamedTuple):
    """The network's inputs and the teacher's target for each crop. Crops 2n and 2n + 1 are a pair."""

    windows: np.ndarray
    channel: np.ndarray
    targets: np.ndarray


def voice_augmenter(
    talkers: Sequence[np.ndarray] = (), noises: Sequence[np.ndarray] = (), rooms: Sequence[np.ndarray] = ()
) -> Augmenter:
    """More rooms and milder noise than the encoder's. It adds faults of equipment, which strangers may share."""
    return Augmenter(
        RATE,
        talkers,
        noises,
        rooms,
        room_chance=0.45,
        babble_chance=0.08,
        noise_chance=0.45,
        narrow_chance=0.2,
        colour_chance=0.8,
        quiet_chance=0.03,
        babble_snr=(8, 20),
        noise_snr=(5, 35),
        direct_db=(-8, 12),
        fault_chance=0.5,
        line_noise_chance=0.25,
    )


class VoiceBatchMaker:
    """A batch depends only on the seed and its number. `targets` is what `teacher.targets` gives for the clips."""

    num_targets = EMBEDDING_SIZE

    def __init__(self, clips: Sequence[np.ndarray], targets: np.ndarray, augmenter: Augmenter, seed: int) -> None:
        self._clips, self._targets, self._augmenter, self._seed = clips, targets, augmenter, seed
        self._lengths = np.array([len(clip) for clip in clips])
        plain = np.ascontiguousarray(targets[:, 0])
        blocks = np.array_split(plain, 1 + len(plain) // 1024)
        alike = np.concatenate([(rows @ plain.T > ALIKE_COSINE).sum(axis=1) for rows in blocks])
        self._weights = np.sqrt(self._lengths / np.maximum(alike, 1))  # a voice that is heard often must not prevail
        self.summary = [int(self._lengths.sum()), len(augmenter.noises), len(augmenter.rooms)]

    def batch(self, number: int, size: int = 1) -> VoiceBatch:
        rng = np.random.default_rng([self._seed, number])
        steps = _CROP_STEPS[number % len(_CROP_STEPS)]
        length = steps * STEP_SAMPLES + WINDOW_SAMPLES - BANDS.shift
        weights = self._weights * (self._lengths >= min(2 * length, np.percentile(self._lengths, 85)))
        chosen = rng.choice(len(weights), size * BATCH_STEPS // steps // 2, p=weights / weights.sum())
        crops = []
        for clip in chosen:
            speed = rng.choice(len(SPEEDS), p=_SPEED_CHANCES)
            for samples in _two_parts(self._clips[clip], round(length * SPEEDS[speed]), rng):
                heard = np.resize(resample(samples, RATE * SPEEDS[speed], RATE), length)
                if rng.random() > _CLEAN_CHANCE:
                    condition = np.random.default_rng([self._seed, number, 1 + int(rng.integers(_CONDITIONS))])
                    heard = self._augmenter.apply(heard, condition)
                crops.append((*network_inputs(BANDS.compute(heard)), self._targets[clip, speed]))
        return VoiceBatch(*(np.array(each, np.float16) for each in zip(*crops, strict=True)))


def _two_parts(samples: np.ndarray, length: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """They do not overlap, or the words would give the pair away."""
    length = min(length, len(samples) // 2)
    first, second = np.sort(rng.integers(len(samples) - 2 * length + 1, size=2))
    return samples[first : first + length], samples[second + length : second + 2 * length]
