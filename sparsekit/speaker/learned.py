"""The speaker model's learned stream: the voice network's embeddings, which no band limits."""

import numpy as np

from sparsekit.encoder.inputs import BANDS
from sparsekit.io.models import Arrays
from sparsekit.speaker.bands import Space, directions
from sparsekit.speaker.speech import HOP_SAMPLES, Speech
from sparsekit.voices.embedder import VoiceEmbedder

_MARGIN_FRAMES = 5  # of 10 ms, which are kept around the speech


def speech_energies(samples: np.ndarray, speech: Speech) -> np.ndarray:
    """What the network hears: the encoder's bands, without the pauses."""
    energies = BANDS.compute(samples * np.float32(2**14 / np.abs(samples).max()))
    is_speech = np.zeros(len(energies))
    np.put(is_speech, speech.frames * HOP_SAMPLES // BANDS.shift, 1, mode="clip")
    return energies[np.convolve(is_speech, np.ones(2 * _MARGIN_FRAMES + 1), "same") > 0]


class Learned(Space):
    """Its arrays hold a `VoiceEmbedder`'s under network/, the `centre` and `nuisance` of its embeddings,
    and the `usual_commonness` of new voices.

    The cohort was heard through all kinds of channel, so a voice's nearest were heard much as it was.
    """

    nearest_share = 1 / 100

    def __init__(self, arrays: Arrays) -> None:
        super().__init__(arrays)
        self._embedder = VoiceEmbedder(arrays.under("network"))

    def embed(self, samples: np.ndarray, speech: Speech) -> np.ndarray:
        embedding = self._embedder.embed(speech_energies(samples, speech))
        return self.adapted(directions(embedding, self.arrays["centre"], self.arrays["nuisance"]))
