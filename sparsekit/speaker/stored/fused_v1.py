"""`fused` in model files of version 1: four mixture and covariance scorers, behind a guard."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import cast

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.gmm.diag import DiagGmm
from sparsekit.speaker.embedding_model import NAME
from sparsekit.speaker.enrolment import Enrolment, Verifier, abstaining
from sparsekit.speaker.front_ends import Features, SpeakerCepstra
from sparsekit.speaker.mixture_model import MixtureModel
from sparsekit.speaker.scorers import LikelihoodRatio
from sparsekit.speaker.stored.channel_guard import ChannelGuard
from sparsekit.speaker.stored.parts_v1 import FRONT_ENDS, CovarianceCosine, SupervectorCosine
from sparsekit.speaker.systems import Part, System

log = logging.getLogger(__name__)

_SMALL_SAMPLE_MARGIN = 3  # the fewer the background recordings, the further new speech strays from their mean
_PARTS = (
    Part("linear", LikelihoodRatio, "s"),
    Part("linear", SupervectorCosine, "s"),
    Part("harmonic", SupervectorCosine, "s"),
    Part("mel", CovarianceCosine, "s"),
)


class _System(System):
    @property
    def front_ends(self) -> dict[str, SpeakerCepstra]:
        return FRONT_ENDS


class _Judged(dict[str, np.ndarray]):
    """Features, with whether their audio's top band was replaced, and any fault of it."""

    is_mended, fault = False, ""


class FusedV1(MixtureModel):
    def __init__(self, ubms: Mapping[str, DiagGmm]) -> None:
        super().__init__(NAME, _System(_PARTS), ubms)

    @cached_property
    def _guard(self) -> ChannelGuard:
        return ChannelGuard(self.parts[0].impostors)

    @cached_property
    def _most_oddness(self) -> float:
        usual = list(map(self._oddness, self.parts[-1].impostors))
        return max(usual) * (1 + _SMALL_SAMPLE_MARGIN / len(usual))

    def _oddness(self, sums: np.ndarray) -> float:
        scorer = cast(CovarianceCosine, self.parts[-1].scorer)
        return np.square(scorer.embed([sums]) - scorer.mean).sum()

    def analyse(self, samples: np.ndarray) -> Features:
        conformed = self._guard.conformed(samples)
        features = _Judged(super().analyse(conformed))
        if self._guard.has_other_top(features["linear"]):
            features = _Judged(super().analyse(self._guard.with_usual_top(conformed)))
            features.is_mended = True
        features.fault = self._guard.fault(samples, features["linear"])
        if not features.is_mended and self._oddness(self.parts[-1].describe(features)) > self._most_oddness:
            features.fault = features.fault or "is unlike this model's background"
        return features

    def verifier(self, enrolment: Enrolment) -> Verifier[Features]:
        score = super().verifier(enrolment)

        def verify(key: str, pieces: Iterable[Features]) -> np.ndarray:
            faults = Counter[str]()

            def counted() -> Iterator[Features]:
                for features in pieces:
                    faults[cast(_Judged, features).fault] += 1
                    yield features

            scores = score(key, counted())
            if fault := max(faults, key=faults.__getitem__, default=""):
                log.warning("%s: %s, so this old model abstains; enrol again with 'default'", key, fault)
            return abstaining(scores, bool(fault))

        return verify

    def enrol(self, speakers: Iterable[tuple[str, Iterable[Features]]]) -> Enrolment:
        return super().enrol((speaker, _unmended(speaker, pieces)) for speaker, pieces in speakers)


def _unmended(speaker: str, pieces: Iterable[Features]) -> Iterator[Features]:
    """A mended test would match what the mending made up."""
    counts = Counter[bool]()
    for features in pieces:
        counts[is_mended := cast(_Judged, features).is_mended] += 1
        if not is_mended:
            yield features
    fault = "differ from this model's background above 7 kHz, as resampled ones do"
    if counts[True] > counts[False]:
        raise SparsekitError(f"speaker {speaker}: the recordings {fault}; enrol with the model 'default'")
    if counts[True]:
        log.warning("speaker %s: %d recordings %s; left out", speaker, counts[True], fault)
