"""`fused` in model files of version 2, which has no learned stream, and one calibration for every condition.

A fault that both sides share passes there for a likeness of their voices, and enrolments do not record their faults.
So it abstains on a test that has one, and doubts a likeness that does not lie along the axes in which voices differ.
"""

import logging
from collections.abc import Iterable
from typing import Self

import numpy as np

from sparsekit.errors import some_of
from sparsekit.speaker.bands import BANDS, NARROW, WIDE, trust_in
from sparsekit.speaker.embedding_model import FAMILIARITY, EmbeddingModel, Voiceprint, enrolled_voices
from sparsekit.speaker.enrolment import NO_SPEECH_SCORE, Enrolment, Verifier, abstaining
from sparsekit.speaker.measures import Measures
from sparsekit.speaker.speech import Speech

log = logging.getLogger(__name__)

_MUFFLED_LIKENESS = 0.8  # what the similarity of two sides that stop at 2 kHz loses
_HALF_RELIABLE_SECONDS = 2.0
_FAULTS = ("has too narrow a band", "is too clipped", "is too noisy", "is too reverberant or noisy")
_FAULTY_SHARE = 0.2  # of a test's speech
_MOST_STEADINESS = 0.45
# From this score up, the cosine along the voice axes must reach this value, or lead the whole cosine by this much.
_CHECKED_SCORE, _ENOUGH_VOICE_COSINE, _ENOUGH_LEAD = 2.0, 0.58, 0.25
_DOUBTED_ROOM = 0.25  # above the checked score, for those that fail: in order, and short of the usual threshold


class FusedV2(EmbeddingModel):
    """A band also has four weights of `calibration`, and of `familiar_calibration` for speech like the cohort's."""

    version, num_parts = 2, 1

    def _traits(self, samples: np.ndarray, speech: Speech, measures: Measures) -> tuple[tuple[float, ...], np.ndarray]:
        is_narrow = measures.low_edge > 290 or measures.high_edge < 3350
        faults = (is_narrow, measures.crest < 8.5, measures.contrast < 23, measures.decay < 9)
        return (speech.is_muffled, measures.steadiness, *faults), np.zeros(0, np.float32)

    def enrol(self, speakers: Iterable[tuple[str, Iterable[Voiceprint]]]) -> Enrolment:
        names, voices = enrolled_voices(speakers)
        references = np.stack([voices.seconds, voices.condition[:, 0]], axis=1)
        return Enrolment(self.fingerprint, names, [voices.embeddings], [references])

    def adapted_to(self, voices: Voiceprint, speakers: np.ndarray, is_clean: np.ndarray, seed: int) -> Self:
        groups = {}
        for name, band, has in zip(BANDS, self.bands, voices.seconds.T > 0, strict=True):
            wary, familiar = band.arrays["calibration"], band.arrays["familiar_calibration"]
            share = FAMILIARITY * trust_in(len(set(speakers[has & is_clean])))
            groups[name] = {"calibration": wary + share * (familiar - wary)}
        return super().adapted_to(voices, speakers, is_clean, seed).changed(groups)

    def verifier(self, enrolment: Enrolment) -> Verifier[Voiceprint]:
        self.check(enrolment.fingerprint)
        (seconds, muffled), names = enrolment.references[0].swapaxes(0, 1), np.array(enrolment.speakers)
        others = [enrolment.models[0][:, number, : band.size] for number, band in enumerate(self.bands)]
        commonness = [band.commonness(rows) for band, rows in zip(self.bands, others, strict=True)]
        along_voices = [band.along_voices(rows) for band, rows in zip(self.bands, others, strict=True)]

        def judged(number: int, voice: Voiceprint) -> tuple[np.ndarray, np.ndarray]:
            """The scores in one band, and whether each is a likeness of the voices."""
            band = self.bands[number]
            embedding = voice.embeddings[number, : band.size]
            cosines = np.vecdot(others[number], embedding)
            distortion = _MUFFLED_LIKENESS * muffled[:, number] * voice.condition[0, number]
            likeness = cosines - distortion - (commonness[number] + band.commonness(embedding[None])) / 2
            trust = _reliability(seconds[:, number]) * _reliability(voice.seconds[number])
            terms = np.column_stack([likeness, likeness * trust, trust, np.ones_like(trust)])
            enough = np.minimum(_ENOUGH_VOICE_COSINE, cosines + _ENOUGH_LEAD)
            is_voice = along_voices[number] @ band.along_voices(embedding) >= enough
            return np.vecdot(terms, band.arrays["calibration"]), is_voice

        def verify(key: str, pieces: Iterable[Voiceprint]) -> np.ndarray:
            if (voice := Voiceprint.pooled(pieces)) is None:
                return np.full(len(names), NO_SPEECH_SCORE)
            is_wide = seconds[:, WIDE] * voice.seconds[WIDE] > 0
            scores, is_voice = np.empty(len(names)), np.empty(len(names), bool)
            for number, rows in ((NARROW, ~is_wide), (WIDE, is_wide)):
                if rows.any():
                    scores[rows], is_voice[rows] = (each[rows] for each in judged(number, voice))
            _, steadiness, *faults = voice.condition[:, NARROW]
            abstention = "%s: %s, and may share that with %s, so this old model abstains, with scores below 0"
            if max(faults) >= _FAULTY_SHARE:
                log.warning(abstention, key, _FAULTS[np.argmax(faults)], some_of(enrolment.speakers))
                return abstaining(scores, True)
            if steadiness > _MOST_STEADINESS and (scores > 0).any():
                log.warning(abstention, key, "is too distorted", some_of(names[scores > 0].tolist()))
                return np.where(scores > 0, abstaining(scores, True), scores)
            if (is_unsure := (scores >= _CHECKED_SCORE) & ~is_voice).any():
                message = "%s: may share only a channel with %s, so it is held near %g"
                log.warning(message, key, some_of(names[is_unsure].tolist()), _CHECKED_SCORE)
                # Lower scores are not checked, and a doubted one must not fall behind them.
                scores[is_unsure] = _CHECKED_SCORE + _DOUBTED_ROOM * (1 - _CHECKED_SCORE / scores[is_unsure])
            return scores

        return verify


def _reliability(seconds: np.ndarray) -> np.ndarray:
    return np.sqrt(seconds / (seconds + _HALF_RELIABLE_SECONDS))
