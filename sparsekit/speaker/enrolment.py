"""Enrolled speakers, and what every kind of speaker model does with them."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.speaker.speech import Unusable

log = logging.getLogger(__name__)

# Far below any real score: a recording that cannot be judged matches nobody.
NO_SPEECH_SCORE = -1000.0
UNKNOWN = "<unknown>"


@dataclass(frozen=True, eq=False)
class Enrolment:
    """Enrolled speakers. For each part of the system, `models` and `references` have a row a speaker."""

    fingerprint: str
    speakers: list[str]
    models: list[np.ndarray]
    references: list[np.ndarray]

    @classmethod
    def joined(cls, enrolments: Sequence[Enrolment]) -> Self:
        """Later speakers replace earlier ones of the same name."""
        names = (speaker for enrolment in enrolments for speaker in enrolment.speakers)
        rows = {speaker: row for row, speaker in enumerate(names)}

        def merged(arrays: Iterable[list[np.ndarray]]) -> list[np.ndarray]:
            return [np.concatenate(part)[list(rows.values())] for part in zip(*arrays, strict=True)]

        models, references = merged(each.models for each in enrolments), merged(each.references for each in enrolments)
        return cls(enrolments[0].fingerprint, list(rows), models, references)


class WrongBand(Unusable):
    """Speech in a band that this model was not trained for."""


class SpeakerModel[Piece]:
    """A trained recogniser. It analyses a recording in pieces, enrols speakers from those, and scores others.

    `fingerprint` tells this model from any other, so that speakers are never scored with the wrong one.
    If it `is_calibrated`, its scores are natural log-likelihood ratios.
    """

    name: str
    fingerprint: str
    is_calibrated: bool
    num_parts: int

    def analyse(self, samples: np.ndarray) -> Piece:
        """Reduce one channel at 16 kHz, on the 16-bit scale, to what the model needs; or raise `Unusable`."""
        raise NotImplementedError

    def enrol(self, speakers: Iterable[tuple[str, Iterable[Piece]]]) -> Enrolment:
        """Model each speaker from their pieces. No speaker's model depends on the others."""
        raise NotImplementedError

    def verifier(self, enrolment: Enrolment) -> Callable[[Iterable[Piece]], np.ndarray]:
        """Return the function that scores a recording's pieces against every enrolled speaker; higher is more alike."""
        raise NotImplementedError

    def check(self, fingerprint: str) -> None:
        """Refuse speakers who were enrolled with another model."""
        if fingerprint != self.fingerprint:
            raise SparsekitError(
                f"these speakers were enrolled with model {fingerprint}, not with this "
                f"'{self.name}' model, {self.fingerprint}; enrol them again"
            )


class Screening[Piece]:
    """Analyses recordings piece by piece. One with no usable piece is named in a warning, and kept in `refused`."""

    def __init__(self, analyse: Callable[[np.ndarray], Piece]) -> None:
        self._analyse = analyse
        self.refused: dict[str, Unusable] = {}

    def pieces(self, key: str, blocks: Iterable[np.ndarray]) -> Iterator[Piece]:
        found, reason = False, Unusable("is empty")
        for samples in blocks:
            try:
                piece = self._analyse(samples)
            except Unusable as error:
                reason = type(error)(str(error))  # without the traceback, which holds the audio
            else:
                found = True
                yield piece
        if not found:
            if key not in self.refused:
                log.warning("%s: %s", key, reason)
            self.refused[key] = reason


def each_speakers_pieces[Piece](speakers: Iterable[tuple[str, Iterable[Piece]]]) -> Iterator[tuple[str, list[Piece]]]:
    """Gather each speaker's pieces. A speaker with none, or no speaker at all, is an error."""
    found = False
    for speaker, pieces in speakers:
        if not (gathered := list(pieces)):
            raise SparsekitError(f"speaker {speaker} has only silent or unusable recordings; add one with speech")
        found = True
        yield speaker, gathered
    if not found:
        raise SparsekitError("there is nobody to enrol; give at least one speaker")


def least_identifying_score(model: SpeakerModel, num_candidates: int, threshold: float | None) -> float:
    """Below this, the best candidate is taken for a stranger.

    With no threshold, a stranger is as likely beforehand as all the candidates together.
    """
    if threshold is not None:
        return threshold
    return float(np.log(num_candidates)) if model.is_calibrated else NO_SPEECH_SCORE + 1
