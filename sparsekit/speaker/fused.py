"""The system `fused`: statistics and a learned embedding, judged in each trial's measured condition."""

import logging
from collections.abc import Iterable
from functools import cache
from typing import Self

import numpy as np

from sparsekit.errors import some_of
from sparsekit.io.models import Arrays
from sparsekit.speaker.bands import NARROW, WIDE, trust_in
from sparsekit.speaker.calibration import FAULTS, faults_beyond, log_likelihood_ratios, wary
from sparsekit.speaker.comparison import Sides, conditions, relief, similarities
from sparsekit.speaker.embedding_model import FAMILIARITY, LEARNED, EmbeddingModel, Voiceprint, enrolled_voices
from sparsekit.speaker.enrolment import NO_SPEECH_SCORE, Enrolment, Verifier, abstaining
from sparsekit.speaker.learned import Learned
from sparsekit.speaker.measures import Measures
from sparsekit.speaker.speech import Speech

log = logging.getLogger(__name__)

_MUFFLED_HERTZ = 2000


class FusedModel(EmbeddingModel):
    """Beside the bands, `arrays` holds `Learned`'s under learned/, and under calibration/ the judges and `bounds`."""

    version, num_parts = 3, 2

    def __init__(self, arrays: Arrays) -> None:
        super().__init__(arrays)
        self.learned = Learned(arrays.under(LEARNED))

    def _traits(self, samples: np.ndarray, speech: Speech, measures: Measures) -> tuple[tuple[float, ...], np.ndarray]:
        if speech.is_muffled:  # what lies above may be a mirror image
            measures = measures._replace(high_edge=min(measures.high_edge, _MUFFLED_HERTZ))
        return measures, self.learned.embed(samples, speech)

    def sides(self, voices: Voiceprint, number: int) -> Sides:
        return Sides.of(voices, number, self.bands[number], self.learned)

    def enrol(self, speakers: Iterable[tuple[str, Iterable[Voiceprint]]]) -> Enrolment:
        names, voices = enrolled_voices(speakers)
        return Enrolment(
            self.fingerprint, names, [voices.embeddings, voices.learned], [voices.seconds, voices.condition]
        )

    def adapted_to(self, voices: Voiceprint, speakers: np.ndarray, is_clean: np.ndarray, seed: int) -> Self:
        familiarity = FAMILIARITY * trust_in(len(set(speakers[is_clean])))
        wariness, usual = self.arrays["calibration/wariness"], self.learned.arrays["usual_commonness"]
        learned = self.learned.adaptation(voices.learned, speakers, is_clean, seed)
        moved = Learned(Arrays(self.learned.arrays | learned))
        # Without what they share, such voices lie further from the cohort, and that is no sign of a fault.
        fall = max(usual - np.median(moved.commonness(moved.adapted(voices.learned[is_clean]))), 0)
        learned["usual_commonness"] = usual - familiarity * fall
        adapted = super().adapted_to(voices, speakers, is_clean, seed)
        return adapted.changed({LEARNED: learned, "calibration": {"wariness": wariness * (1 - familiarity)}})

    def verifier(self, enrolment: Enrolment) -> Verifier[Voiceprint]:
        self.check(enrolment.fingerprint)
        (embeddings, learned), (seconds, condition) = enrolment.models, enrolment.references
        voices, names = Voiceprint(embeddings, seconds, condition, learned), np.array(enrolment.speakers)
        calibration, enrolled = self.arrays.under("calibration"), cache(lambda number: self.sides(voices, number))

        def verify(key: str, pieces: Iterable[Voiceprint]) -> np.ndarray:
            scores, faults = np.full(len(names), NO_SPEECH_SCORE), np.zeros((len(names), len(FAULTS)), bool)
            if (voice := Voiceprint.pooled(pieces)) is None:
                return scores
            bands = np.where(seconds[:, WIDE] * voice.seconds[WIDE] > 0, WIDE, NARROW)
            for number in set(bands.tolist()):
                first, second, rows = enrolled(number), self.sides(Voiceprint.stacked([voice]), number), bands == number
                ratios = log_likelihood_ratios(calibration, similarities(first, second), conditions(first, second))
                scores[rows] = wary(calibration, ratios, relief(first, second))[rows]
                faults[rows] = faults_beyond(calibration["bounds"], first.measures, second.measures)[rows]
            is_unsure, causes = faults.any(axis=1), faults.argmax(axis=1)
            for cause in np.unique(causes[is_unsure]):
                others = some_of(names[is_unsure & (causes == cause)].tolist())
                message = "%s against %s: the speech %s, so the model abstains, with scores below 0"
                log.warning(message, key, others, FAULTS[cause][2])
            return abstaining(scores, is_unsure)

        return verify
