"""Training the detector: each class's template, and thresholds from held-out units and from other sound."""

import itertools
import logging
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from sparsekit.encoder.model import Encoder
from sparsekit.encoder.speech import speech_chances
from sparsekit.io.models import Arrays
from sparsekit.sparse.spherical import unit_rows
from sparsekit.units.data import HELD_OUT_FOLDS, Units
from sparsekit.units.detector import (
    NEVER,
    SOFTNESS,
    SPEECH_SHARE,
    STEPS_PER_SECOND,
    Detector,
    Templates,
    stretch_parts,
    unit_vectors,
)
from sparsekit.units.streams import encoder_stream
from sparsekit.units.windows import Candidates, best_apart, part_means, running_sums

log = logging.getLogger(__name__)

_BACKGROUND_STRETCHES = 2000
_ALONE_RANGE = np.arange(0.52, 0.661, 0.01)  # few classes would ask for less, and folds that share voices for more
_FEW_ALONE = 0.4  # what a word reaches when its template is of one clip, in another voice
_MISS_COST = 2.0  # over that of a false alarm
_MOST_MISSED_ALONE, _MOST_MISSED_RUNNING = 0.03, 0.25
_UNTESTED_SIMILARITY = 0.7  # stands in for those quantiles if no class has a unit to hold out
_FEW_UNITS, _MANY_UNITS = 3, 12  # between these, a class's held-out units come to count in full
_FALSE_ALARMS_AN_HOUR = 2.0  # of all classes together; or of each, if it has few units
_TAIL_PEAKS, _LEAST_PEAK = 8, 0.3
_SPARE_SHARE = 0.35  # of any gap between the background's matches and the class's own, taken as a margin
_MARGIN = 0.03  # above the background's matches, where there is no such gap to go by
_HIGHEST_THRESHOLD = 0.85  # that the user's own negatives can set
_SENTENCE_STEPS, _SENTENCE_SIMILARITY = 60, 0.4  # clips longer and less alike than this are no one word or phrase


def train_detector(
    encoder: Encoder, units: Units, classes: Sequence[Any], negatives: Iterable[np.ndarray], rng: np.random.Generator
) -> Detector:
    """`negatives` streams pieces of the codes of audio that holds none of the classes."""
    vectors, speech_shares = unit_vectors(encoder, units)
    labels, counts = units.labels, np.bincount(units.labels)
    lengths = np.maximum(STEPS_PER_SECOND * (units.ends - units.starts), 1)
    background = running_sums(encoder.background())
    starts = rng.uniform(0, len(background) - 2, _BACKGROUND_STRETCHES)
    others = part_means(background, starts, starts + rng.choice(lengths, len(starts)), stretch_parts(encoder))
    templates = Templates.fit(vectors, labels, len(counts), others.mean(axis=0))
    own, rivals = _held_out_similarities(vectors, units, others.mean(axis=0))
    arrays = Arrays(templates.arrays, log_lengths=np.bincount(labels, np.log(lengths)) / counts)
    arrays["is_speech"] = np.bincount(labels, speech_shares >= SPEECH_SHARE) / counts > 0.8

    # Sentences that differ from each other would match anywhere, and hide the words.
    is_mixed = (arrays["log_lengths"] > np.log(_SENTENCE_STEPS)) & (counts > 1)
    is_mixed &= _mean_cosines(vectors - others.mean(axis=0), labels) < _SENTENCE_SIMILARITY
    is_mixed &= not is_mixed.all()
    for label in np.flatnonzero(is_mixed).tolist():
        log.info(
            "The clips of '%s' are long and unlike each other, so a search takes them as background", classes[label]
        )
    mixed_own, own = own, np.where(is_mixed[labels], -1, own)

    trust = np.clip((counts - _FEW_UNITS) / (_MANY_UNITS - _FEW_UNITS), 0, 1)
    shared = _threshold_alone(own[own > -1], [rivals, templates.similarities(others).max(axis=1)])
    alone = np.minimum(_FEW_ALONE + trust * (shared - _FEW_ALONE), _lower_quantiles(own, labels, _MOST_MISSED_ALONE))
    alone = np.where(is_mixed, _lower_quantiles(mixed_own, labels, 0), alone)
    untuned = Detector(encoder, Arrays(arrays, alone=alone, running=np.where(is_mixed, NEVER, alone)))
    lowest = _least_running(untuned, background, _FALSE_ALARMS_AN_HOUR / len(counts) ** trust)
    gap = _lower_quantiles(own, labels, _MOST_MISSED_RUNNING) - lowest
    running = lowest + trust * np.minimum(_SPARE_SHARE * gap, gap) + (1 - trust) * _MARGIN

    sentences = units[is_mixed[labels]].frames(encoder_stream(encoder)) if is_mixed.any() else []
    least_alone, least_running = _above_negatives(untuned, itertools.chain(negatives, sentences))
    for label in np.flatnonzero(least_running > _HIGHEST_THRESHOLD).tolist():
        log.warning("The background holds what sounds just like '%s'; remove it from there", classes[label])
    alone = np.maximum(alone, np.minimum(least_alone, _HIGHEST_THRESHOLD))
    running = np.max([running, alone, np.minimum(least_running, _HIGHEST_THRESHOLD)], axis=0)
    return Detector(encoder, Arrays(arrays, alone=alone, running=np.where(is_mixed, NEVER, running)))


def _mean_cosines(vectors: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Between the pairs of each class's vectors."""
    counts, sums = np.bincount(labels), np.zeros((labels.max() + 1, vectors.shape[1]))
    np.add.at(sums, labels, unit_rows(vectors))
    return (np.square(sums).sum(axis=1) - counts) / np.maximum(counts * (counts - 1), 1)


def _peaks(found: Candidates, num_classes: int, most: int) -> np.ndarray:
    """Each class's best scores that do not overlap, of shape (classes, most)."""
    peaks = np.full((num_classes, most), -1.0)
    for label in np.unique(found.classes):
        best = best_apart(found.where(found.classes == label), most=most).scores
        peaks[label, : len(best)] = best
    return peaks


def _least_running(detector: Detector, background: np.ndarray, alarms_an_hour: np.ndarray) -> np.ndarray:
    """The background is short, so each class's best matches in it are extended by an exponential tail.

    The tail is fitted to Fisher's transform of the cosines, which has no upper bound.
    """
    peaks = np.arctanh(_peaks(detector.scan(background), len(alarms_an_hour), _TAIL_PEAKS).clip(_LEAST_PEAK, 0.999))
    scale = (peaks[:, :-1] - peaks[:, -1:])[detector.arrays["running"] < NEVER].mean()
    an_hour = 3600 * STEPS_PER_SECOND / len(background) * _TAIL_PEAKS / np.e  # the rate at the peaks' mean
    return np.tanh(peaks.mean(axis=1) + scale * np.log(an_hour / alarms_an_hour))


def _above_negatives(detector: Detector, pieces: Iterable[np.ndarray]) -> np.ndarray:
    """The least thresholds, alone and in running speech, at which nothing is found: of shape (2, classes)."""
    encoder, best = detector.encoder, np.full((2, len(detector.arrays["means"])), -1.0)
    for codes in pieces:
        found, is_alone = detector.candidates(encoder.embed(codes), speech_chances(encoder, codes))
        np.maximum.at(best, (np.where(is_alone, 0, 1), found.classes), found.scores + _MARGIN)
    return np.maximum.accumulate(best)


def _held_out_similarities(vectors: np.ndarray, units: Units, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each unit's similarity to its own class (-1 if that has no other fold), and to the nearest other class.

    The second stands for a word that the model was not taught.
    """
    folds, own, rivals = units.held_out_folds(), np.full(len(units), -1.0), np.zeros(len(units))
    for fold in range(HELD_OUT_FOLDS):
        is_held = folds == fold
        if is_held.any() and not is_held.all():
            rest, labels = units.labels[~is_held], units.labels[is_held]
            found = Templates.fit(vectors[~is_held], rest, units.num_classes, centre).similarities(vectors[is_held])
            own[is_held] = np.where(np.isin(labels, rest), found[np.arange(len(labels)), labels], -1)
            found[np.arange(len(labels)), labels] = -1
            rivals[is_held] = found.max(axis=1)
    return own, rivals


def _threshold_alone(own: np.ndarray, impostors: list[np.ndarray]) -> float:
    """The threshold of least cost. Errors are counted softly, so it lies in the middle of any gap."""

    def share_above(similarities: np.ndarray) -> np.ndarray:
        return (1 / (1 + np.exp((_ALONE_RANGE[:, None] - similarities) / SOFTNESS))).mean(axis=1)

    if not len(own):
        return float(_ALONE_RANGE.mean())
    costs = _MISS_COST * (1 - share_above(own)) + np.mean(list(map(share_above, impostors)), axis=0)
    return float(_ALONE_RANGE[costs.argmin()])


def _lower_quantiles(own: np.ndarray, labels: np.ndarray, share: float) -> np.ndarray:
    """For each class, the similarity that this share of its held-out units fall under. Classes share one spread."""
    count, labels, own = labels.max() + 1, labels[own > -1], own[own > -1]
    if not len(own):
        return np.full(count, _UNTESTED_SIMILARITY)
    means = (np.bincount(labels, own, count) + 2 * own.mean()) / (np.bincount(labels, minlength=count) + 2)
    return means + np.quantile(own - means[labels], share)
