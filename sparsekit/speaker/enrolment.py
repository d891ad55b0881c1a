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
LEAST_ENROLMENT_SECONDS = 5
_STRANGER_ODDS = 1 / 4

# Scores the pieces of a recording, which warnings call by its key, against every enrolled speaker.
type Verifier[Piece] = Callable[[str, Iterable[Piece]], np.ndarray]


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


class Unsuited(Unusable):
    """Speech that a better model could judge."""


class SpeakerModel[Piece]:
    """A trained recogniser. It analyses a recording in pieces, enrols speakers from those, and scores others.

    `fingerprint` tells this model from any other, so that speakers are never scored with the wrong one.
    If it `is_calibrated`, its scores are natural log-likelihood ratios.
    """

    name: str
    fingerprint: str
    is_calibrated: bool
    version: int  # of its file
    num_parts: int
    is_default = False  # whether users call it `default`

    def analyse(self, samples: np.ndarray) -> Piece:
        """Reduce one channel at 16 kHz, on the 16-bit scale, to what the model needs; or raise `Unusable`."""
        raise NotImplementedError

    def seconds(self, piece: Piece) -> float:
        """How much of the piece the model takes for speech."""
        raise NotImplementedError

    def enrol(self, speakers: Iterable[tuple[str, Iterable[Piece]]]) -> Enrolment:
        """Model each speaker from their pieces. No speaker's model depends on the others."""
        raise NotImplementedError

    def verifier(self, enrolment: Enrolment) -> Verifier[Piece]:
        """Higher scores are more alike."""
        raise NotImplementedError

    def check(self, fingerprint: str) -> None:
        """Refuse speakers who were enrolled with another model."""
        if fingerprint != self.fingerprint:
            raise SparsekitError(
                f"these speakers were enrolled with model {fingerprint}, not with this "
                f"'{self.name}' model, {self.fingerprint}; enrol them again"
            )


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


def enrol_with_advice[Piece](model: SpeakerModel[Piece], speakers: Iterable[tuple[str, Iterable[Piece]]]) -> Enrolment:
    """Enrol a user's speakers, and warn of those whom the model will hardly recognise."""

    def timed(speaker: str, pieces: Iterable[Piece]) -> Iterator[Piece]:
        seconds = 0.0
        for piece in pieces:
            seconds += model.seconds(piece)
            yield piece
        if 0 < seconds < LEAST_ENROLMENT_SECONDS:
            log.warning("%s: has only %.1f s of speech, and will often be missed; enrol on 20 s", speaker, seconds)

    return model.enrol((speaker, timed(speaker, pieces)) for speaker, pieces in speakers)


def abstaining(scores: np.ndarray, is_unsure: np.ndarray | bool) -> np.ndarray:
    """Squeeze the unsure scores that lie above -1 in between -1 and 0. They keep their order."""
    return np.where(is_unsure & (scores > -1), -1 / (2 + np.maximum(scores, -1)), scores)


def is_identified(model: SpeakerModel, scores: Sequence[float] | np.ndarray, threshold: float | None) -> bool:
    """Whether the best of the candidates' scores names its speaker, rather than a stranger.

    With no threshold, it does if that speaker is likelier than all else together. Beforehand one recording in five
    is a stranger's, so with N candidates the best likelihood ratio must reach N / 4 plus the others. With under four,
    a stranger counts as one of them.
    """
    *others, best = sorted(scores)
    if threshold is None:
        strangers = np.log(max(1, _STRANGER_ODDS * len(scores)))
        threshold = np.logaddexp.reduce([strangers, *others]) if model.is_calibrated else NO_SPEECH_SCORE + 1
    return best >= threshold
