"""A trained speaker recogniser: it learns from background speakers, enrols others, and scores recordings."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.gmm.diag import DiagGmm
from sparsekit.speaker.front_ends import FRONT_ENDS, SAMPLE_RATE, Features
from sparsekit.speaker.normalise import MIN_SPEAKERS, assign_roles, moments, nearest_cohorts, normalise
from sparsekit.speaker.systems import ENROLMENT_BATCH, Part, find_system

COHORT_RECORDINGS = 8  # cohort models are enrolled like the protocols' targets
# Far below any real score: a recording with nothing in it matches nobody.
NO_SPEECH_SCORE = -1000.0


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


@dataclass(frozen=True, eq=False)
class Enrolment:
    """Enrolled speakers. For each part of the system, `models` and `references` have a row a speaker."""

    fingerprint: str
    speakers: list[str]
    models: list[np.ndarray]
    references: list[np.ndarray]

    @classmethod
    def joined(cls, enrolments: Sequence["Enrolment"]) -> Self:
        """Later speakers replace earlier ones of the same name."""
        names = (speaker for enrolment in enrolments for speaker in enrolment.speakers)
        rows = {speaker: row for row, speaker in enumerate(names)}

        def merged(arrays: Iterable[list[np.ndarray]]) -> list[np.ndarray]:
            return [np.concatenate(part)[list(rows.values())] for part in zip(*arrays, strict=True)]

        models, references = merged(each.models for each in enrolments), merged(each.references for each in enrolments)
        return cls(enrolments[0].fingerprint, list(rows), models, references)


class SpeakerModel:
    """One of `SYSTEMS` with its UBMs. Recordings come as `Features`; a long one comes as several pieces.

    `fingerprint` tells this model from any other, so that speakers are never scored with the wrong one.
    """

    def __init__(self, name: str, ubms: Mapping[str, DiagGmm]) -> None:
        self.name, self.system = name, find_system(name)
        self.ubms = {front_end: ubms[front_end] for front_end in self.system.ubms}
        for front_end, ubm in self.ubms.items():
            dim = FRONT_ENDS[front_end].frames(np.zeros(SAMPLE_RATE, np.float32)).shape[1]
            if ubm.dim != dim:
                raise SparsekitError(
                    f"the UBM has {ubm.dim} values a frame, but the front end '{front_end}' gives {dim}; "
                    "train it on that front end's features"
                )
        self.parts = [TrainedPart(part, self.ubms) for part in self.system.parts]
        self.fingerprint = ""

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
        """Model each speaker from their recordings. No speaker's model depends on the others."""
        enrollers = [part.scorer.enroller() for part in self.parts]
        enrolled = {}
        for speaker, recordings in speakers:
            rows = [[part.describe(features) for part in self.parts] for features in recordings]
            if not rows:
                raise SparsekitError(f"speaker {speaker} has only silent or empty recordings; add one with speech")
            descriptions = zip(*rows, strict=True)
            enrolled[speaker] = [enrol(described) for enrol, described in zip(enrollers, descriptions, strict=True)]
        if not enrolled:
            raise SparsekitError("there is nobody to enrol; give at least one speaker")
        models = [np.array(vectors) for vectors in zip(*enrolled.values(), strict=True)]
        references = [part.references(vectors) for part, vectors in zip(self.parts, models, strict=True)]
        return Enrolment(self.fingerprint, list(enrolled), models, references)

    def check(self, fingerprint: str) -> None:
        """Refuse speakers who were enrolled with another model."""
        if fingerprint != self.fingerprint:
            raise SparsekitError(
                f"these speakers were enrolled with model {fingerprint}, not with this "
                f"'{self.name}' model, {self.fingerprint}; enrol them again"
            )

    def verifier(self, enrolment: Enrolment) -> Callable[[Iterable[Features]], np.ndarray]:
        """Return the function that scores a recording's pieces against every enrolled speaker; higher is more alike."""
        self.check(enrolment.fingerprint)
        matchers = list(map(TrainedPart.matcher, self.parts, enrolment.models, enrolment.references))

        def verify(pieces: Iterable[Features]) -> np.ndarray:
            totals, length = np.zeros(len(enrolment.speakers)), 0
            for features in pieces:
                frames = len(features[self.parts[0].front_end])
                totals += frames * np.mean([match(features) for match in matchers], axis=0)
                length += frames
            return totals / length if length else totals + NO_SPEECH_SCORE

        return verify
