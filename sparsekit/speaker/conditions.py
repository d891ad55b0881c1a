"""The speaker recipes' conditions. A codec changes all the audio; a mismatch changes only the tests."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from sparsekit.features.augment import made_up_room, reverberate, telephone_band
from sparsekit.features.noise import add_noise
from sparsekit.features.resample import resample_blocks
from sparsekit.io.blocks import regroup
from sparsekit.speaker.speech import SAMPLE_RATE

ORIGINAL = "original"
SESSION_CONDITIONS = ("same", "cross")
_PIECE_SAMPLES = 60 * SAMPLE_RATE


class Mismatch(NamedTuple):
    """In this order: a made-up room that echoes as much as it passes directly, a telephone band, and white noise."""

    reverb_seconds: float = 0.0
    is_telephone: bool = False
    snr: float | None = None
    rate: int = SAMPLE_RATE

    def apply(self, blocks: Iterable[np.ndarray], rng: np.random.Generator) -> Iterator[np.ndarray]:
        """Degrade one recording's blocks at 16 kHz, into blocks at `rate`."""
        room = made_up_room(SAMPLE_RATE, self.reverb_seconds, 0, rng) if self.reverb_seconds else None

        def degraded(samples: np.ndarray) -> np.ndarray:
            if room is not None:
                samples = reverberate(samples, room)
            if self.is_telephone:
                samples = telephone_band(samples, SAMPLE_RATE)
            if self.snr is not None:
                samples = add_noise(samples, rng.standard_normal(len(samples), np.float32), self.snr)[:]
            return samples

        pieces = regroup(blocks, _PIECE_SAMPLES, least=_PIECE_SAMPLES // 2)
        return resample_blocks(map(degraded, pieces), SAMPLE_RATE, self.rate)


MISMATCHES = {
    "telephone": Mismatch(is_telephone=True, rate=8000),
    "room": Mismatch(reverb_seconds=0.5),
    "noise": Mismatch(snr=15.0),
    "phone": Mismatch(reverb_seconds=0.25, is_telephone=True, snr=30.0),
}
