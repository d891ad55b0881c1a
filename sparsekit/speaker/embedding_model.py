"""What the versions of `fused` have in common: speech becomes embeddings, which are pooled by length.

Every recording has an embedding of the telephone band, and a wideband one also has an embedding of all its band.
Two sides are compared in the widest band that both have.
"""

import hashlib
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.io.models import Arrays, nest
from sparsekit.sparse.spherical import unit_rows
from sparsekit.speaker.bands import BANDS, NARROW, WIDE, Band
from sparsekit.speaker.enrolment import SpeakerModel, each_speakers_pieces
from sparsekit.speaker.measures import Measures, measure
from sparsekit.speaker.speech import FRAME_SECONDS, Speech, Unusable, find_speech

NAME, LEARNED = "fused", "learned"
VECTOR_BANDS = {"both": [NARROW, WIDE], "narrow": [NARROW], "wide": [WIDE], LEARNED: []}
FAMILIARITY = 0.7  # the most that adaptation makes new speakers as familiar as the pretrained cohort is


class Voiceprint(NamedTuple):
    """For each band, an embedding of unit length, the seconds of speech behind it, and measures of its condition.

    The shapes are (2, size), (2,) and (measures, 2). The shorter embedding is padded, and a band that the speech lacks
    is all zeros. `learned` is the voice network's embedding. Several voices add a first axis.
    """

    embeddings: np.ndarray
    seconds: np.ndarray
    condition: np.ndarray
    learned: np.ndarray

    @classmethod
    def pooled(cls, voiceprints: Iterable[Voiceprint]) -> Voiceprint | None:
        """The mean by length, if there are any. It is wideband only if half of the speech is."""
        sums = seconds = condition = learned = np.zeros(1, np.float32)
        for each in voiceprints:
            sums, seconds = sums + each.embeddings * each.seconds[:, None], seconds + each.seconds
            condition = condition + each.condition * each.seconds
            learned = learned + each.learned * each.seconds[NARROW]
        if not seconds[NARROW]:
            return None
        is_kept = 2 * seconds >= seconds[NARROW]
        condition /= np.where(is_kept, seconds, np.inf)
        return cls(unit_rows(sums) * is_kept[:, None], seconds * is_kept, condition, unit_rows(learned))

    @classmethod
    def stacked(cls, voiceprints: Iterable[Voiceprint | None]) -> Voiceprint:
        return cls._make(map(np.array, zip(*voiceprints, strict=True)))


def enrolled_voices(speakers: Iterable[tuple[str, Iterable[Voiceprint]]]) -> tuple[list[str], Voiceprint]:
    voices = {speaker: Voiceprint.pooled(pieces) for speaker, pieces in each_speakers_pieces(speakers)}
    return list(voices), Voiceprint.stacked(voices.values())


class EmbeddingModel(SpeakerModel[Voiceprint]):
    """`arrays` holds each `Band` under its name, as it is stored."""

    name, is_calibrated = NAME, True

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays
        self.bands = [Band(streams, arrays.under(name)) for name, streams in BANDS.items()]

    @cached_property
    def fingerprint(self) -> str:  # type: ignore[override]
        digest = hashlib.sha256()
        for name in sorted(self.arrays):
            digest.update(self.arrays[name].tobytes())
        return digest.hexdigest()[:16]

    @property
    def is_adapted(self) -> bool:
        return any("adapted/centre" in band.arrays for band in self.bands)

    @staticmethod
    def required(model: SpeakerModel) -> EmbeddingModel:
        if not isinstance(model, EmbeddingModel):
            raise SparsekitError(f"this '{model.name}' model gives no embeddings; use 'default', or train 'fused' anew")
        return model

    def changed(self, groups: Mapping[str, Mapping[str, np.ndarray]]) -> Self:
        """A copy with these groups of arrays."""
        return type(self)(Arrays(self.arrays | nest(groups)))

    def analyse(self, samples: np.ndarray) -> Voiceprint:
        speech = find_speech(samples)
        embeddings = np.zeros((len(BANDS), max(band.size for band in self.bands)), np.float32)
        for number, band in enumerate(self.bands[: 1 + speech.is_wide]):
            embeddings[number, : band.size] = band.embed(cepstra := band.describe(speech))
        condition, learned = self._traits(samples, speech, measure(samples, speech, band.steadiness(cepstra)))
        has_band = np.array([True, speech.is_wide], np.float32)
        seconds = len(speech.frames) * FRAME_SECONDS * has_band
        return Voiceprint(embeddings, seconds, np.outer(np.array(condition, np.float32), has_band), learned)

    def _traits(self, samples: np.ndarray, speech: Speech, measures: Measures) -> tuple[tuple[float, ...], np.ndarray]:
        """A piece's condition, and its learned embedding."""
        raise NotImplementedError

    def seconds(self, piece: Voiceprint) -> float:
        return piece.seconds[NARROW]

    def vector(self, pieces: Iterable[Voiceprint], band: str) -> np.ndarray:
        """A recording's embedding in one of `VECTOR_BANDS`, of unit length."""
        if band not in VECTOR_BANDS:
            raise SparsekitError(f"band is '{band}'; choose from {' '.join(VECTOR_BANDS)}")
        if (voice := Voiceprint.pooled(pieces)) is None:
            raise Unusable("has too little speech for an embedding; record more")
        if band == LEARNED:
            if not voice.learned.size:
                raise SparsekitError("this model is of version 2, which has no learned embedding; use 'default'")
            return voice.learned
        if not voice.seconds[VECTOR_BANDS[band]].any():
            raise Unusable("has little beyond the telephone band; choose the band 'narrow'")
        return unit_rows(np.concatenate([voice.embeddings[at, : self.bands[at].size] for at in VECTOR_BANDS[band]]))

    def adapted_to(self, voices: Voiceprint, speakers: np.ndarray, is_clean: np.ndarray, seed: int) -> Self:
        """A copy that is familiar with these recordings of background speakers, some of which are degraded copies."""
        groups = {
            name: band.adaptation(voices.embeddings[has, number, : band.size], speakers[has], is_clean[has], seed)
            for number, (name, band, has) in enumerate(zip(BANDS, self.bands, voices.seconds.T > 0, strict=True))
        }
        return self.changed(groups)
