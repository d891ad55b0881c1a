"""The trials on which scores are calibrated: groups of labelled speakers, each group through one made-up channel.

Trials lie within groups and across them, so whether two sides share a channel says nothing of their speakers.
"""

import dataclasses
import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.features.augment import Augmenter
from sparsekit.features.resample import resample
from sparsekit.speaker.bands import NARROW, WIDE
from sparsekit.speaker.calibration import fit_bounds, fit_calibration
from sparsekit.speaker.comparison import conditions, similarities
from sparsekit.speaker.embedding_model import LEARNED, Voiceprint
from sparsekit.speaker.fused import FusedModel
from sparsekit.speaker.speech import SAMPLE_RATE, Unusable

log = logging.getLogger(__name__)

_GROUPS_A_SPEAKER, _SPEAKERS_A_GROUP, _TESTS = 9, 6, 2
_ENROLMENT_CLIPS, _ENROLMENT_SECONDS, _TEST_SECONDS = (1, 1, 2, 3, 6), (2.0, 7.0), (0.8, 10.0)
_CHILD_SPEED, _CHILD_CHANCE = 1.25, 0.15
_SESSION_SPEED = 0.015  # the deviation of a group's speed, since a voice differs from day to day
_CLEAN, _MILD, _HARSH = range(3)
_SEVERITY_CHANCES, _LEVEL = (0.1, 0.3, 0.6), 2000
_APART_TARGETS, _APART_STRANGERS = 8, 24  # for each enrolment
# Of the calibration: trials across groups with none, one or both sides harsh, and within a good or a harsh group.
_SHARES, _FIRST_SHARED = np.array([0.25, 0.2, 0.05, 0.2, 0.3]), 3


class Label(NamedTuple):
    speaker: int
    group: int
    is_harsh: bool
    is_child: bool
    is_test: bool


class Trials(NamedTuple):
    """A row for each, as `fit_calibration` takes them. `kinds` are places in `_SHARES`."""

    similarities: np.ndarray
    conditions: np.ndarray
    is_target: np.ndarray
    kinds: np.ndarray


def calibrate(
    model: FusedModel, speakers: Mapping[str, Sequence[np.ndarray]], augmenter: Augmenter, seed: int
) -> FusedModel:
    """Fit the scores among speakers whom the voice network has not heard, and who are in no cohort."""
    hearing, pairing = np.random.default_rng(seed).spawn(2)
    heard = list(_voices(model, list(speakers.values()), augmenter, hearing))
    labels = np.rec.fromrecords([label for label, _ in heard], names=Label._fields) if heard else None
    if labels is None or len(set(labels.speaker[labels.is_test]) & set(labels.speaker[~labels.is_test])) < 2:
        raise SparsekitError("too few speakers have enough speech to calibrate on; give 20, with 10 utterances each")
    voices = Voiceprint.stacked(voice for _, voice in heard)
    model = model.changed({LEARNED: {"usual_commonness": np.median(model.learned.commonness(voices.learned))}})
    trials = Trials._make(map(np.concatenate, zip(*_trials(model, voices, labels, pairing), strict=True)))
    cells = 2 * trials.kinds + trials.is_target
    arrays = fit_calibration(
        *trials[:3], trials.kinds >= _FIRST_SHARED, _SHARES[trials.kinds] / np.bincount(cells)[cells]
    )
    log.info("Calibrated on %d target and %d nontarget trials", trials.is_target.sum(), np.sum(~trials.is_target))
    return model.changed({"calibration": arrays | {"bounds": fit_bounds(voices.condition[..., NARROW])}})


def _clip(samples: np.ndarray, speed: float, seconds: tuple[float, float], rng: np.random.Generator) -> np.ndarray:
    length = int(speed * SAMPLE_RATE * np.exp(rng.uniform(*np.log(seconds))))
    clip = resample(samples[rng.integers(max(1, len(samples) - length)) :][:length], SAMPLE_RATE * speed, SAMPLE_RATE)
    return clip * np.float32(_LEVEL / (clip.std() if clip.any() else 1))


def _voices(
    model: FusedModel, speakers: Sequence[Sequence[np.ndarray]], harsh: Augmenter, rng: np.random.Generator
) -> Iterator[tuple[Label, Voiceprint]]:
    """A speaker enrols on the first half of their utterances, and tests on the second."""
    never = {f"{name}_chance": 0 for name in ("babble", "narrow", "quiet", "fault", "line_noise")}
    mild = dataclasses.replace(harsh, direct_db=(3, 20), noise_snr=(25, 45), colour_chance=1, **never)  # type: ignore[arg-type]
    for group in range(_GROUPS_A_SPEAKER * len(speakers)):
        severity, is_child = rng.choice(len(_SEVERITY_CHANCES), p=_SEVERITY_CHANCES), rng.random() < _CHILD_CHANCE
        speed, sides = (_CHILD_SPEED if is_child else 1) * np.exp(rng.normal(0, _SESSION_SPEED)), []
        for speaker in rng.permutation(len(speakers))[:_SPEAKERS_A_GROUP]:
            own, label = speakers[speaker], Label(speaker, group, severity == _HARSH, is_child, is_test=True)
            early, late = map(rng.permutation, np.array_split(np.arange(len(own)), 2))
            enrolment = [_clip(own[at], speed, _ENROLMENT_SECONDS, rng) for at in early[: rng.choice(_ENROLMENT_CLIPS)]]
            sides.append((label._replace(is_test=False), enrolment))
            sides += [(label, [_clip(own[at], speed, _TEST_SECONDS, rng)]) for at in late[:_TESTS]]
        clips = [clip for _, own in sides for clip in own]
        if severity != _CLEAN:
            joined = (mild if severity == _MILD else harsh).apply(np.concatenate(clips), rng)
            clips = np.split(joined, np.cumsum(list(map(len, clips)))[:-1])
        for label, own in sides:
            pieces = []
            for _ in own:
                with suppress(Unusable):
                    pieces.append(model.analyse(clips.pop(0)))
            if voice := Voiceprint.pooled(pieces):
                yield label, voice


def _trials(model: FusedModel, voices: Voiceprint, labels: np.recarray, rng: np.random.Generator) -> Iterator[Trials]:
    """Each enrolment meets the tests of its own group, and some of the others."""
    sides, is_wide = [model.sides(voices, number) for number in (NARROW, WIDE)], voices.seconds[:, WIDE] > 0
    for row in np.flatnonzero(~labels.is_test):
        own = labels[row]
        is_rival = labels.is_test & (labels.is_child == own.is_child)
        is_shared, is_target = labels.group == own.group, labels.speaker == own.speaker
        apart = (
            rng.permutation(np.flatnonzero(is_rival & ~is_shared & chosen))[:most]
            for chosen, most in ((is_target, _APART_TARGETS), (~is_target, _APART_STRANGERS))
        )
        tests = np.concatenate([np.flatnonzero(is_rival & is_shared), *apart])
        kinds = int(own.is_harsh) + np.where(is_shared, _FIRST_SHARED, labels.is_harsh)
        for number, band in enumerate(sides):
            chosen = tests[(is_wide[row] & is_wide[tests]) == number]
            first, second = band.take(np.array([row])), band.take(chosen)
            yield Trials(similarities(first, second), conditions(first, second), is_target[chosen], kinds[chosen])
