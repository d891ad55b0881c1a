"""Paper 2's kind of recogniser: mixtures of background speakers, adapted to each enrolled one."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Self

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.gmm.diag import DiagGmm
from sparsekit.speaker.enrolment import NO_SPEECH_SCORE, Enrolment, SpeakerModel, Verifier, each_speakers_pieces
from sparsekit.speaker.front_ends import Features, compute_features
from sparsekit.speaker.normalise import MIN_SPEAKERS, assign_roles, moments, nearest_cohorts, normalise
from sparsekit.speaker.speech import SAMPLE_RATE
from sparsekit.speaker.systems import ENROLMENT_BATCH, Part, System

COHORT_RECORDINGS = 8  # cohort models are enrolled like the protocols' targets


class TrainedPart:
    """One scorer with its impostors: the `cohort` of models, and the descriptions of the `impostors`' recordings."""

    def __init__(self, part: Part, ubms: Mapping[str, DiagGmm]) -> None:
        self.front_end, self.normalisation, self.scorer = part.front_end, part.normalisation, part.scorer()
        self.cohort = np.zeros(0, np.float32)
        self.impostors: list[np.ndarray] = []
        if self.scorer.needs_ubm:
            self.scorer.ubm = ubms[part.front_end]

    def describe(self, features: Features) -> np.ndarray:
        return self.scorer.describe(features[self.front_end])

    def fit(self, background: Sequence[np.ndarray], speakers: np.ndarray) -> None:
        self.scorer.fit(background, speakers)
        pool, impostors = assign_roles(self.normalisation, speakers)
        self.impostors = [background[index] for index in impostors]
        if len(pool):
            enrol = self.scorer.enroller()
            groups = (np.flatnonzero(speakers == speaker)[:COHORT_RECORDINGS] for speaker in pool)
            self.cohort = np.array([enrol([background[index] for index in group]) for group in groups])

    def references(self, models: np.ndarray) -> np.ndarray:
        """What normalisation fixes at enrolment, a row a model."""
        if not self.impostors:
            return np.zeros((len(models), 0))
        batches = (models[at : at + ENROLMENT_BATCH] for at in range(0, len(models), ENROLMENT_BATCH))
        scores = (self.scorer.matcher(batch)(self.impostors) for batch in batches)
        if self.normalisation != "at":
            return np.concatenate([moments(each, axis=0).T for each in scores])
        cohort_scores = self.scorer.matcher(self.cohort)(self.impostors)
        return np.concatenate([nearest_cohorts(each, cohort_scores) for each in scores])

    def matcher(self, models: np.ndarray, references: np.ndarray) -> Callable[[Features], np.ndarray]:
        match = self.scorer.matcher(np.vstack([models, self.cohort]) if len(self.cohort) else models)

        def score(features: Features) -> np.ndarray:
            scores, cohort_scores = np.split(match([self.describe(features)])[0].astype(np.float64), [len(models)])
            return normalise(self.normalisation, scores, cohort_scores, references)

        return score


class MixtureModel(SpeakerModel[Features]):
    """A `System`, with its UBMs."""

    version, is_calibrated = 1, False

    def __init__(self, name: str, system: System, ubms: Mapping[str, DiagGmm]) -> None:
        self.name, self.system = name, system
        self.ubms = {front_end: ubms[front_end] for front_end in self.system.ubms}
        for front_end, ubm in self.ubms.items():
            dim = system.front_ends[front_end].frames(np.zeros(SAMPLE_RATE, np.float32)).shape[1]
            if ubm.dim != dim:
                raise SparsekitError(
                    f"the UBM has {ubm.dim} values a frame, but the front end '{front_end}' gives {dim}; "
                    "train it on that front end's features"
                )
        self.parts = [TrainedPart(part, self.ubms) for part in self.system.parts]
        self.num_parts, self.fingerprint = len(self.parts), ""

    def analyse(self, samples: np.ndarray) -> Features:
        return compute_features(samples, self.system.front_ends)

    def seconds(self, piece: Features) -> float:
        name = self.parts[0].front_end
        return len(piece[name]) * self.system.front_ends[name].frame_shift / 1000

    def fit(self, background: Iterable[tuple[str, Features]]) -> Self:
        """Learn from (speaker, recording) pairs of people who will not be enrolled or tested."""
        names: list[str] = []
        descriptions: list[list[np.ndarray]] = [[] for _ in self.parts]
        for name, features in background:
            names.append(name)
            for part, described in zip(self.parts, descriptions, strict=True):
                described.append(part.describe(features))
        distinct, speakers = np.unique(names, return_inverse=True)
        needed = max(MIN_SPEAKERS[part.normalisation] for part in self.parts) if self.system.max_background else 0
        if len(distinct) < needed:
            raise SparsekitError(f"'{self.name}' needs {needed} background speakers, found {len(distinct)}; add more")
        digest = hashlib.sha256(self.name.encode())
        for ubm in self.ubms.values():
            digest.update(ubm.means.tobytes())
        for part, described in zip(self.parts, descriptions, strict=True):
            part.fit(described, speakers)
            for description in described:
                digest.update(description.tobytes())
        self.fingerprint = digest.hexdigest()[:16]
        return self

    def enrol(self, speakers: Iterable[tuple[str, Iterable[Features]]]) -> Enrolment:
        enrollers = [part.scorer.enroller() for part in self.parts]
        described = ((name, ([part.describe(each) for part in self.parts] for each in own)) for name, own in speakers)
        enrolled = {
            speaker: [enrol(own) for enrol, own in zip(enrollers, zip(*rows, strict=True), strict=True)]
            for speaker, rows in each_speakers_pieces(described)
        }
        models = [np.array(vectors) for vectors in zip(*enrolled.values(), strict=True)]
        references = [part.references(vectors) for part, vectors in zip(self.parts, models, strict=True)]
        return Enrolment(self.fingerprint, list(enrolled), models, references)

    def verifier(self, enrolment: Enrolment) -> Verifier[Features]:
        self.check(enrolment.fingerprint)
        matchers = list(map(TrainedPart.matcher, self.parts, enrolment.models, enrolment.references, strict=True))

        def verify(key: str, pieces: Iterable[Features]) -> np.ndarray:
            totals, length = np.zeros(len(enrolment.speakers)), 0
            for features in pieces:
                frames = len(features[self.parts[0].front_end])
                totals += frames * np.mean([match(features) for match in matchers], axis=0)
                length += frames
            return totals / length if length else totals + NO_SPEECH_SCORE

        return verify
