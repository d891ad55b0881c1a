"""Training any system on a user's background speakers. `fused` is a pretrained model, adapted to them."""

import zlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.gmm.diag import DiagGmm
from sparsekit.io.models import nest
from sparsekit.linear.nuisance import leading_wccn_basis
from sparsekit.linear.subspace import to_bytes
from sparsekit.sparse.spherical import unit_rows
from sparsekit.speaker.embedding_model import NAME, Band, EmbeddingModel, Voiceprint, directions
from sparsekit.speaker.enrolment import SpeakerModel
from sparsekit.speaker.front_ends import compute_features
from sparsekit.speaker.mixture_model import MixtureModel
from sparsekit.speaker.pretraining import speaker_augmenter
from sparsekit.speaker.speech import Unusable
from sparsekit.speaker.systems import SYSTEMS
from sparsekit.speaker.ubm import train_ubm

SYSTEM_NAMES = [*SYSTEMS, NAME]

# Given a way to analyse a piece, and about how many pieces are wanted (None for all), it yields (speaker, piece).
Background = Callable[[Callable[[np.ndarray], Any], int | None], Iterable[tuple[str, Any]]]

_ADAPTATION_PIECES = 700
_DEGRADED_COPIES = 2
_PRIOR_SPEAKERS = 10  # the pretrained model counts for this many background speakers
_FAMILIARITY = 0.7  # the most that adaptation makes new speakers as familiar as the pretrained cohort is
_WCCN_RIDGE, _WCCN_RANK = 2.0, 100


def train_mixtures(
    name: str, background: Background, seed: int, ubms: Mapping[str, DiagGmm] | None = None
) -> SpeakerModel:
    """Train one of `SYSTEMS`, with its UBMs unless they are given."""
    system = SYSTEMS[name]
    analyse = partial(compute_features, front_ends=system.front_ends)
    ubms = ubms or {
        front_end: train_ubm((features for _, features in background(analyse, None)), front_end, seed)
        for front_end in system.ubms
    }
    return MixtureModel(name, ubms).fit(background(analyse, system.max_background))


def adapt(model: SpeakerModel, background: Background, seed: int) -> SpeakerModel:
    """Play down what the background speakers share, and how each one's recordings and degraded copies of them vary."""
    if not isinstance(model, EmbeddingModel) or model.is_adapted:
        raise SparsekitError(
            "only a pretrained model can be adapted; use 'default', or one from pretrain-speaker-model"
        )
    augmenter = speaker_augmenter()

    def with_copies(samples: np.ndarray) -> list[Voiceprint]:
        copies, rng = [model.analyse(samples)], np.random.default_rng([seed, zlib.crc32(samples.tobytes())])
        for _ in range(_DEGRADED_COPIES):
            with suppress(Unusable):
                copies.append(model.analyse(augmenter.apply(samples, rng)))
        return copies

    rows = [
        (speaker, number == 0, *copy)
        for speaker, copies in background(with_copies, _ADAPTATION_PIECES)
        for number, copy in enumerate(copies)
    ]
    if (found := len({row[0] for row in rows})) < 2:
        raise SparsekitError(f"'{NAME}' needs 2 background speakers with speech, found {found}; add more")
    speakers, is_clean, *columns = map(np.array, zip(*rows, strict=True))
    voices = Voiceprint(*columns)
    return model.changed(
        [
            _adapted(band, voices.embeddings[has, number, : band.size], speakers[has], is_clean[has], seed)
            for number, (band, has) in enumerate(zip(model.bands, voices.seconds.T > 0, strict=True))
        ]
    )


def _adapted(
    band: Band, embeddings: np.ndarray, speakers: np.ndarray, is_clean: np.ndarray, seed: int
) -> dict[str, np.ndarray]:
    """The more speakers have this band, the more they count against the pretrained model."""
    means = [embeddings[is_clean & (speakers == name)].mean(axis=0) for name in np.unique(speakers[is_clean])]
    if len(means) < 2:
        return {}
    trust = len(means) / (len(means) + _PRIOR_SPEAKERS)
    adaptation = {
        "centre": trust * np.mean(means, axis=0),
        "nuisance": leading_wccn_basis(embeddings, speakers, _WCCN_RIDGE / trust, _WCCN_RANK, seed),
    }
    cohort = directions(np.vstack([band.cohort, unit_rows(np.array(means))]), **adaptation)
    wary, familiar = band.arrays["calibration"], band.arrays["familiar_calibration"]
    calibration = wary + _FAMILIARITY * trust * (familiar - wary)
    return nest({"adapted": adaptation, "cohort": to_bytes(cohort)}) | {"calibration": calibration}
