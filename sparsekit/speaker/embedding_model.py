"""The system `fused`: speech becomes embeddings, whose cosines become calibrated log-likelihood ratios.

Every recording has an embedding of the telephone band, and a wideband one also has an embedding of all its band.
Two sides are compared in the widest band that both have. A fault that both share would pass for a likeness of their
voices, so the model abstains on a test that has one: enrolments do not record theirs.
"""

import hashlib
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sparsekit.errors import SparsekitError, some_of
from sparsekit.io.models import Arrays, nest
from sparsekit.linear.nuisance import suppress
from sparsekit.linear.subspace import from_bytes
from sparsekit.sparse.spherical import unit_rows
from sparsekit.speaker.calibration import log_likelihood_ratios
from sparsekit.speaker.cepstra import FRONT_ENDS
from sparsekit.speaker.descriptors import Describer, Stream
from sparsekit.speaker.enrolment import (
    NO_SPEECH_SCORE,
    Enrolment,
    SpeakerModel,
    Verifier,
    abstaining,
    each_speakers_pieces,
)
from sparsekit.speaker.faults import FAULTS, find_faults
from sparsekit.speaker.speech import FRAME_SECONDS, Speech, Unusable, find_speech

log = logging.getLogger(__name__)

NAME = "fused"
BANDS = {
    "narrow": (Stream("narrow", 0.54), Stream("narrow", 0.27, num_gaussians=64), Stream("harmonics", 0.19)),
    "wide": (Stream("wide", 1.0),),
}
NARROW, WIDE = range(2)
VECTOR_BANDS = {"both": [NARROW, WIDE], "narrow": [NARROW], "wide": [WIDE]}
STRETCH_SECONDS = 6.0  # the longest that is described at once
_NEAREST_SHARE = 1 / 15  # of the cohort
_MUFFLED_LIKENESS = 0.8  # two muffled sides look alike whoever speaks, so their similarity loses this much
_FAULTY_SHARE = 0.2  # of a side's speech
# A channel moves embeddings off the axes in which the cohort's voices differ most. So from this score up, the cosine
# along those axes must reach this value, or lead the whole cosine by this much.
_CHECKED_SCORE, _VOICE_AXES, _ENOUGH_VOICE_COSINE, _ENOUGH_LEAD = 2.0, 64, 0.58, 0.25
_DOUBTED_ROOM = 0.25  # above the checked score, for those that fail: in order, and short of the usual threshold


class Voiceprint(NamedTuple):
    """For the narrow and the wide band, an embedding of unit length, or zeros, and the seconds of speech behind it.

    `muffled` is the share of that speech that stops at about 2 kHz, and `faults` the share with each of `FAULTS`.
    The shapes are (2, size), (2,), (2,) and (4,), and several voices add a first axis.
    The shorter embedding is padded.
    """

    embeddings: np.ndarray
    seconds: np.ndarray
    muffled: np.ndarray
    faults: np.ndarray

    @classmethod
    def pooled(cls, voiceprints: Iterable[Voiceprint]) -> Voiceprint | None:
        """The mean by length, if there are any. It is wideband only if half of the speech is."""
        sums = seconds = muffled = faults = np.zeros(1, np.float32)
        for each in voiceprints:
            sums, seconds = sums + each.embeddings * each.seconds[:, None], seconds + each.seconds
            muffled = muffled + each.muffled * each.seconds
            faults = faults + each.faults * each.seconds[NARROW]
        if not seconds[NARROW]:
            return None
        is_kept = 2 * seconds >= seconds[NARROW]
        muffled /= np.where(is_kept, seconds, np.inf)
        return cls(unit_rows(sums) * is_kept[:, None], seconds * is_kept, muffled, faults / seconds[NARROW])


def directions(vectors: np.ndarray, centre: np.ndarray, nuisance: np.ndarray) -> np.ndarray:
    return unit_rows(suppress(vectors - centre, nuisance))


class Band:
    """Embeds speech in one band, and knows how common a voice is there. Its arrays are:

    - under streamN/: a `Describer`'s, and the `centre` and `nuisance` of its statistics;
    - under adapted/, if it has been adapted to a user's background speakers: a further `centre` and `nuisance`;
    - `cohort`, embeddings of other people;
    - `calibration`, and `familiar_calibration` for speech like the cohort's.
    """

    def __init__(self, streams: Sequence[Stream], arrays: Arrays) -> None:
        self.arrays, self.cohort = arrays, from_bytes(arrays.under("cohort"))
        self.size = self.cohort.shape[1]
        parts = [arrays.under(f"stream{number}") for number in range(len(streams))]
        self._streams = [
            (stream, Describer(own), own["centre"], from_bytes(own.under("nuisance")))
            for stream, own in zip(streams, parts, strict=True)
        ]

    def embed(self, speech: Speech, stretches: Sequence[np.ndarray]) -> np.ndarray:
        """The mean direction of these stretches of its frames."""
        names = {stream.front_end for stream, *_ in self._streams}
        cepstra = {name: [FRONT_ENDS[name].compute(speech, frames) for frames in stretches] for name in names}
        parts = [
            stream.share**0.5 * directions(describer.describe(cepstra[stream.front_end]), centre, nuisance)
            for stream, describer, centre, nuisance in self._streams
        ]
        embedding, adaptation = unit_rows(np.hstack(parts).mean(axis=0)), self.arrays.under("adapted")
        return directions(embedding, **adaptation) if adaptation else embedding

    @cached_property
    def _voice_axes(self) -> np.ndarray:
        return unit_rows(np.linalg.eigh(self.cohort @ self.cohort.T)[1][:, -_VOICE_AXES:].T @ self.cohort)

    def is_voice_likeness(self, others: np.ndarray, embedding: np.ndarray) -> np.ndarray:
        theirs, own = (unit_rows(rows[..., : self.size] @ self._voice_axes.T) for rows in (others, embedding))
        return theirs @ own >= np.minimum(_ENOUGH_VOICE_COSINE, others @ embedding + _ENOUGH_LEAD)

    def commonness(self, embedding: np.ndarray) -> float:
        """The mean cosine with its nearest in the cohort. A likeness between common voices proves less."""
        count = max(1, round(_NEAREST_SHARE * len(self.cohort)))
        return np.partition(self.cohort @ embedding[: self.size], -count)[-count:].mean()


class EmbeddingModel(SpeakerModel[Voiceprint]):
    """`arrays` holds each `Band` under its name, as it is stored."""

    name, is_calibrated, version, num_parts = NAME, True, 2, 1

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

    def changed(self, bands: Sequence[Mapping[str, np.ndarray]]) -> EmbeddingModel:
        """A copy with these arrays for the narrow and the wide band."""
        return EmbeddingModel(Arrays(self.arrays | nest(dict(zip(BANDS, bands, strict=True)))))

    def analyse(self, samples: np.ndarray) -> Voiceprint:
        speech = find_speech(samples)
        seconds = len(speech.frames) * FRAME_SECONDS
        stretches = np.array_split(speech.frames, int(np.ceil(seconds / STRETCH_SECONDS)))
        embeddings = np.zeros((len(BANDS), max(band.size for band in self.bands)), np.float32)
        for number, band in enumerate(self.bands[: 1 + speech.is_wide]):
            embeddings[number, : band.size] = band.embed(speech, stretches)
        lengths = np.array([seconds, seconds * speech.is_wide], np.float32)
        faults = np.array(find_faults(samples, speech), np.float32)
        return Voiceprint(embeddings, lengths, np.full(len(BANDS), speech.is_muffled, np.float32), faults)

    def seconds(self, piece: Voiceprint) -> float:
        return piece.seconds[NARROW]

    def vector(self, pieces: Iterable[Voiceprint], band: str) -> np.ndarray:
        """A recording's embedding in one of `VECTOR_BANDS`, of unit length."""
        if band not in VECTOR_BANDS:
            raise SparsekitError(f"band is '{band}'; choose from {' '.join(VECTOR_BANDS)}")
        if (voice := Voiceprint.pooled(pieces)) is None:
            raise Unusable("has too little speech for an embedding; record more")
        if not voice.seconds[VECTOR_BANDS[band]].any():
            raise Unusable("has little beyond the telephone band; choose the band 'narrow'")
        return unit_rows(np.concatenate([voice.embeddings[at, : self.bands[at].size] for at in VECTOR_BANDS[band]]))

    def enrol(self, speakers: Iterable[tuple[str, Iterable[Voiceprint]]]) -> Enrolment:
        voices = {speaker: Voiceprint.pooled(pieces) for speaker, pieces in each_speakers_pieces(speakers)}
        embeddings, *measures, _ = map(np.array, zip(*voices.values(), strict=True))
        return Enrolment(self.fingerprint, list(voices), [embeddings], [np.stack(measures, axis=1)])

    def comparer(self, number: int, voices: Voiceprint) -> Callable[[Voiceprint], np.ndarray]:
        """Return the function that gives one voice's similarities to these N in a band."""
        band = self.bands[number]
        others = voices.embeddings[:, number, : band.size]
        commonness = np.array([band.commonness(embedding) for embedding in others])

        def compare(voice: Voiceprint) -> np.ndarray:
            embedding = voice.embeddings[number, : band.size]
            distortion = _MUFFLED_LIKENESS * voices.muffled[:, number] * voice.muffled[number]
            return np.vecdot(others, embedding) - distortion - (commonness + band.commonness(embedding)) / 2

        return compare

    def verifier(self, enrolment: Enrolment) -> Verifier[Voiceprint]:
        self.check(enrolment.fingerprint)
        seconds, muffled = enrolment.references[0].swapaxes(0, 1)
        voices = Voiceprint(enrolment.models[0], seconds, muffled, np.zeros(0))
        comparers = [self.comparer(number, voices) for number in (NARROW, WIDE)]

        def verify(key: str, pieces: Iterable[Voiceprint]) -> np.ndarray:
            scores = np.full(len(seconds), NO_SPEECH_SCORE)
            if (voice := Voiceprint.pooled(pieces)) is None:
                return scores
            is_wide = seconds[:, WIDE] * voice.seconds[WIDE] > 0
            bands = [(number, chosen) for number, chosen in ((NARROW, ~is_wide), (WIDE, is_wide)) if chosen.any()]
            for number, chosen in bands:
                weights, similarities = self.bands[number].arrays["calibration"], comparers[number](voice)[chosen]
                lengths = seconds[chosen, number], voice.seconds[number]
                scores[chosen] = log_likelihood_ratios(weights, similarities, *lengths)
            if voice.faults.max() >= _FAULTY_SHARE:
                fault, names = FAULTS[voice.faults.argmax()], some_of(enrolment.speakers)
                message = "%s: %s, and may share that with %s, so the model abstains, with scores below 0"
                log.warning(message, key, fault, names)
                return abstaining(scores, True)
            is_unsure = np.zeros(len(seconds), bool)
            for number, chosen in bands:
                if (high := chosen & (scores >= _CHECKED_SCORE)).any():
                    others = voices.embeddings[high, number]
                    is_unsure[high] = ~self.bands[number].is_voice_likeness(others, voice.embeddings[number])
            if is_unsure.any():
                names = some_of(np.array(enrolment.speakers)[is_unsure].tolist())
                log.warning("%s: may share only a channel with %s, so it is held near %g", key, names, _CHECKED_SCORE)
                # Lower scores are not checked, and a doubted one must not fall behind them.
                scores[is_unsure] = _CHECKED_SCORE + _DOUBTED_ROOM * (1 - _CHECKED_SCORE / scores[is_unsure])
            return scores

        return verify
