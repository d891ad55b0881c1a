"""Training any system on a user's background speakers. `fused` is a pretrained model, adapted to them."""

import itertools
import logging
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.gmm.diag import DiagGmm
from sparsekit.speaker.embedding_model import NAME, EmbeddingModel, Voiceprint
from sparsekit.speaker.enrolment import SpeakerModel
from sparsekit.speaker.front_ends import compute_features
from sparsekit.speaker.mixture_model import MixtureModel
from sparsekit.speaker.screening import Screening
from sparsekit.speaker.speech import Unusable
from sparsekit.speaker.systems import SYSTEMS
from sparsekit.speaker.ubm import train_ubm
lazy from sparsekit.voices.batches import voice_augmenter

log = logging.getLogger(__name__)

SYSTEM_NAMES = [*SYSTEMS, NAME]

# Gives each background speaker's pieces, as this screening analyses them.
type Background = Callable[[Screening], Mapping[str, Iterable[Any]]]

_MOST_PIECES_A_SPEAKER = 20
_ADAPTATION_PIECES, _DEGRADED_COPIES = 700, 2


def _analysed[Piece](
    background: Background, analyse: Callable[[np.ndarray], Piece], limit: int | None, seed: int
) -> Iterator[tuple[str, Piece]]:
    """(speaker, piece) pairs: all of them, or about `limit`, of speakers in a random order so that it is fair."""
    speakers = background(Screening(analyse))
    if limit is None:
        yield from ((speaker, piece) for speaker, pieces in speakers.items() for piece in pieces)
        return
    names, count = list(speakers), 0
    for taken, index in enumerate(np.random.default_rng(seed).permutation(len(names))):
        if count >= limit:
            if count:
                log.info("Using %d recordings, of %d of the %d background speakers", count, taken, len(names))
            return
        for piece in itertools.islice(speakers[names[index]], _MOST_PIECES_A_SPEAKER):
            count += 1
            yield names[index], piece


def train_mixtures(
    name: str, background: Background, seed: int, ubms: Mapping[str, DiagGmm] | None = None
) -> SpeakerModel:
    """Train one of `SYSTEMS`, with its UBMs unless they are given."""
    system = SYSTEMS[name]
    pieces = partial(_analysed, background, partial(compute_features, front_ends=system.front_ends), seed=seed)
    ubms = ubms or {
        front_end: train_ubm((features for _, features in pieces(None)), front_end, seed) for front_end in system.ubms
    }
    return MixtureModel(name, system, ubms).fit(pieces(system.max_background))


def adapt(model: SpeakerModel, background: Background, seed: int) -> SpeakerModel:
    """Play down what the background speakers share, and how each one's recordings and degraded copies of them vary."""
    if not isinstance(model, EmbeddingModel) or model.is_adapted:
        raise SparsekitError(
            "only a pretrained model can be adapted; use 'default', or one from pretrain-speaker-model"
        )
    augmenter = voice_augmenter()

    def with_copies(samples: np.ndarray) -> list[Voiceprint]:
        copies, rng = [model.analyse(samples)], np.random.default_rng([seed, zlib.crc32(samples.tobytes())])
        for _ in range(_DEGRADED_COPIES):
            with suppress(Unusable):
                copies.append(model.analyse(augmenter.apply(samples, rng)))
        return copies

    rows = [
        (speaker, number == 0, copy)
        for speaker, copies in _analysed(background, with_copies, _ADAPTATION_PIECES, seed)
        for number, copy in enumerate(copies)
    ]
    if (found := len({row[0] for row in rows})) < 2:
        raise SparsekitError(f"'{NAME}' needs 2 background speakers with speech, found {found}; add more")
    speakers, is_clean, voices = zip(*rows, strict=True)
    return model.adapted_to(Voiceprint.stacked(voices), np.array(speakers), np.array(is_clean), seed)
