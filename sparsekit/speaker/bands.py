"""Embeddings of speech's statistics in two bands: the telephone's, and the whole band of a recording that has more."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from sparsekit.io.models import Arrays, nest
from sparsekit.linear.nuisance import leading_wccn_basis, suppress
from sparsekit.linear.subspace import from_bytes, to_bytes
from sparsekit.sparse.spherical import unit_rows
from sparsekit.speaker.cepstra import FRONT_ENDS
from sparsekit.speaker.descriptors import Describer, Stream
from sparsekit.speaker.speech import FRAME_SECONDS, Speech

BANDS = {
    "narrow": (Stream("narrow", 0.54), Stream("narrow", 0.27, num_gaussians=64), Stream("harmonics", 0.19)),
    "wide": (Stream("wide", 1.0),),
}
NARROW, WIDE = range(2)
STRETCH_SECONDS = 6.0  # the longest that is described at once
_VOICE_AXES = 64
_USUAL_FRAMES, _FEW_FRAMES = 150, 75
_PRIOR_SPEAKERS = 10  # the pretrained model counts for this many background speakers
_WCCN_RIDGE, _WCCN_RANK = 2.0, 100


def directions(vectors: np.ndarray, centre: np.ndarray, nuisance: np.ndarray) -> np.ndarray:
    return unit_rows(suppress(vectors - centre, nuisance))


def trust_in(num_speakers: int) -> float:
    """From 0 to 1: how much a user's background speakers count against the pretrained model."""
    return num_speakers / (num_speakers + _PRIOR_SPEAKERS)


class Space:
    """Embeddings of one kind, and how common a voice is among them. Its arrays are:

    - `cohort`, embeddings of other people;
    - under adapted/, if it has been adapted to a user's background speakers: a further `centre` and `nuisance`.
    """

    nearest_share: float  # of the cohort

    def __init__(self, arrays: Arrays) -> None:
        self.arrays, self._adaptation = arrays, arrays.under("adapted")
        self.size: int = arrays["cohort/values"].shape[1]

    @cached_property
    def cohort(self) -> np.ndarray:
        return from_bytes(self.arrays.under("cohort"))

    def adapted(self, embeddings: np.ndarray) -> np.ndarray:
        return directions(embeddings, **self._adaptation) if self._adaptation else embeddings

    def commonness(self, embeddings: np.ndarray) -> np.ndarray:
        """Each row's mean cosine with its nearest in the cohort. A likeness between common voices proves less."""
        count = max(1, round(self.nearest_share * len(self.cohort)))
        cosines = (self.cohort @ embedding for embedding in embeddings)  # one by one, so that neighbours round nothing
        return np.array([np.partition(own, -count)[-count:].mean() for own in cosines], np.float32)

    def adaptation(self, embeddings: np.ndarray, speakers: np.ndarray, is_clean: np.ndarray, seed: int) -> Arrays:
        """The arrays that play down what these speakers share, and how each one varies. They join the cohort."""
        means = [embeddings[is_clean & (speakers == name)].mean(axis=0) for name in np.unique(speakers[is_clean])]
        if len(means) < 2:
            return Arrays()
        trust = trust_in(len(means))
        adaptation = {
            "centre": trust * np.mean(means, axis=0),
            "nuisance": leading_wccn_basis(embeddings, speakers, _WCCN_RIDGE / trust, _WCCN_RANK, seed),
        }
        cohort = directions(np.vstack([self.cohort, unit_rows(np.array(means))]), **adaptation)
        return nest({"adapted": adaptation, "cohort": to_bytes(cohort)})


class Band(Space):
    """Under streamN/, its arrays hold a `Describer`'s, and the `centre` and `nuisance` of its statistics."""

    nearest_share = 1 / 15

    def __init__(self, streams: Sequence[Stream], arrays: Arrays) -> None:
        super().__init__(arrays)
        parts = [arrays.under(f"stream{number}") for number in range(len(streams))]
        self._streams = [
            (stream, Describer(own), own["centre"], from_bytes(own.under("nuisance")))
            for stream, own in zip(streams, parts, strict=True)
        ]

    def describe(self, speech: Speech) -> dict[str, list[np.ndarray]]:
        """The cepstra of each stretch, by front end."""
        stretches = np.array_split(speech.frames, int(np.ceil(len(speech.frames) * FRAME_SECONDS / STRETCH_SECONDS)))
        names = {stream.front_end for stream, *_ in self._streams}
        return {name: [FRONT_ENDS[name].compute(speech, frames) for frames in stretches] for name in names}

    def _directions(self, cepstra: dict[str, list[np.ndarray]]) -> np.ndarray:
        return np.hstack(
            [
                stream.share**0.5 * directions(describer.describe(cepstra[stream.front_end]), centre, nuisance)
                for stream, describer, centre, nuisance in self._streams
            ]
        )

    def embed(self, cepstra: dict[str, list[np.ndarray]]) -> np.ndarray:
        """The stretches' mean direction."""
        return self.adapted(unit_rows(self._directions(cepstra).mean(axis=0)))

    def steadiness(self, cepstra: dict[str, list[np.ndarray]]) -> float:
        """The cosine of the middle stretch's two halves, scaled to one length of speech.

        Different words leave a voice about 0.1. A fault, of whatever kind, moves both halves alike and so adds to
        that, just as it adds to the cosine of two strangers who share it.
        """
        halves = {name: np.array_split(own[len(own) // 2], 2) for name, own in cepstra.items()}
        first, second = self.adapted(self._directions(halves))
        frames = sum(map(len, next(iter(halves.values()))))
        return first @ second * (_USUAL_FRAMES / max(frames, _FEW_FRAMES)) ** 0.5

    @cached_property
    def _voice_axes(self) -> np.ndarray:
        return unit_rows(np.linalg.eigh(self.cohort @ self.cohort.T)[1][:, -_VOICE_AXES:].T @ self.cohort)

    def along_voices(self, embeddings: np.ndarray) -> np.ndarray:
        """Unit rows along the axes in which the cohort's voices differ most. A channel mostly lies off them."""
        return unit_rows(np.matvec(self._voice_axes, embeddings))
