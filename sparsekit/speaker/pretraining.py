"""Training `fused` from nothing, mostly on speech with no speaker labels.

The parts of one utterance have one speaker, and so do degraded copies of them. The model learns to play down how
those differ. A few labelled speakers add how sentences and sessions differ, and calibrate the scores.
"""

import itertools
import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from sparsekit.encoder.teacher import speech_clips
from sparsekit.errors import SparsekitError
from sparsekit.features.augment import Augmenter
from sparsekit.features.resample import resample
from sparsekit.io.models import Arrays, nest
from sparsekit.linear.nuisance import leading_wccn_basis
from sparsekit.linear.subspace import to_bytes
from sparsekit.sparse.spherical import unit_rows
from sparsekit.speaker.calibration import SHARED_LIKENESS, fit_calibration
from sparsekit.speaker.cepstra import FRONT_ENDS
from sparsekit.speaker.descriptors import Describer, Stream
from sparsekit.speaker.embedding_model import BANDS, STRETCH_SECONDS, EmbeddingModel, Voiceprint, directions
from sparsekit.speaker.speech import SAMPLE_RATE, Unusable, find_speech

log = logging.getLogger(__name__)

NUISANCE_RANK, COHORT_SIZE = 120, 800
LEAST_VOICES = 20
LABELLED_UTTERANCES = 24  # of each speaker

_WCCN_RIDGE = 1.0
# Played at another speed, a voice is a new one. The fastest stand in for children.
_OTHER_SPEEDS, _OTHER_SPEED_CHANCE = (0.9, 1.1, 1.2, 1.3), 0.35
_LEAST_SECONDS, _PART_SECONDS, _LONG_SECONDS, _MOST_SECONDS = 4.0, 3.4, 9, 16

_CALIBRATION_SPEEDS = (1.0, 1.25)
_ENROLMENT_SIZES = (1, 2, 6)
_CALIBRATION_SECONDS = (1.0, 10.0)
_DEGRADED_TEST_CHANCE = 0.4


class Voice(NamedTuple):
    """One speaker's stretches, as cepstra by front end. `place` orders the voices for the cohort, or bars one."""

    cepstra: list[dict[str, np.ndarray]]
    is_clean: list[bool]
    corpus: int
    place: float


def speaker_augmenter(
    talkers: Sequence[np.ndarray] = (), noises: Sequence[np.ndarray] = (), rooms: Sequence[np.ndarray] = ()
) -> Augmenter:
    """More rooms and milder noise than the default. It adds faults of equipment, which strangers may share."""
    return Augmenter(
        SAMPLE_RATE,
        talkers,
        noises,
        rooms,
        room_chance=0.45,
        babble_chance=0.06,
        noise_chance=0.45,
        narrow_chance=0,
        colour_chance=0.7,
        quiet_chance=0,
        babble_snr=(10, 20),
        noise_snr=(10, 35),
        direct_db=(-8, 12),
        fault_chance=0.35,
    )


def _at_speed(samples: np.ndarray, speed: float) -> np.ndarray:
    return resample(samples, SAMPLE_RATE * speed, SAMPLE_RATE)


def _stretches(
    clips: Iterable[np.ndarray], copies: int, augmenter: Augmenter, rng: np.random.Generator
) -> tuple[list[dict[str, np.ndarray]], list[bool]]:
    """The cepstra of each usable clip and of some degraded copies of it, and which are clean."""
    cepstra, is_clean = [], []
    for clip, copy in itertools.product(clips, range(1 + copies)):
        with suppress(Unusable):
            speech = find_speech(augmenter.apply(clip, rng) if copy else clip)
            cepstra.append({name: front_end.compute(speech, speech.frames) for name, front_end in FRONT_ENDS.items()})
            if not speech.is_wide:
                del cepstra[-1]["wide"]
            is_clean.append(not copy)
    return cepstra, is_clean


def _voices_of(corpus: int, utterance: np.ndarray, augmenter: Augmenter, rng: np.random.Generator) -> Iterator[Voice]:
    """One voice, perhaps at another speed. A long utterance gives three, and a short one none."""
    samples = np.concatenate([utterance[:0], *speech_clips(utterance)])[: _MOST_SECONDS * SAMPLE_RATE]
    if (seconds := len(samples) / SAMPLE_RATE) < _LEAST_SECONDS:
        return
    is_long, speeds = seconds > _LONG_SECONDS, [1.0, *rng.permutation(_OTHER_SPEEDS)[:2]]
    for number, speed in enumerate(speeds if is_long else [speeds[rng.random() < _OTHER_SPEED_CHANCE]]):
        parts = np.array_split(_at_speed(samples, speed), max(2, int(seconds / _PART_SECONDS)))
        cepstra, is_clean = _stretches(parts, 2 if is_long else 1, augmenter, rng)
        if any(is_clean):
            yield Voice(cepstra, is_clean, corpus, number + rng.random())


def pretrain(
    utterances: Iterable[tuple[int, np.ndarray]],
    speakers: Mapping[str, Sequence[np.ndarray]],
    augmenter: Augmenter,
    seed: int,
) -> EmbeddingModel:
    """Train on (corpus number, samples) pairs and on some labelled speakers' utterances, all at 16 kHz."""
    rng = np.random.default_rng(seed)
    voices = [voice for corpus, samples in utterances for voice in _voices_of(corpus, samples, augmenter, rng)]
    if len(voices) < LEAST_VOICES:
        raise SparsekitError(f"only {len(voices)} voices have 4 s of speech; give {LEAST_VOICES}, or better a thousand")
    cohort = _cohort(voices)
    for own in speakers.values():
        clips = (samples[: int(rng.uniform(_PART_SECONDS, STRETCH_SECONDS) * SAMPLE_RATE)] for samples in own)
        voices.append(Voice(*_stretches(clips, 1, augmenter, rng), corpus=-1, place=np.inf))
    log.info("Training on %d stretches of %d voices", sum(len(voice.cepstra) for voice in voices), len(voices))
    model = EmbeddingModel(nest({name: _fit_band(streams, voices, cohort, seed) for name, streams in BANDS.items()}))
    return calibrate(model, speakers, augmenter, seed)


def _cohort(voices: Sequence[Voice]) -> list[int]:
    """The corpora take turns to give a voice."""
    turns, given = {}, Counter[int]()
    for number in sorted(range(len(voices)), key=lambda number: voices[number].place):
        given[voices[number].corpus] += 1
        turns[number] = given[voices[number].corpus]
    return sorted(turns, key=turns.__getitem__)[:COHORT_SIZE]


def _fit_band(streams: Sequence[Stream], voices: Sequence[Voice], cohort: Sequence[int], seed: int) -> Arrays:
    rows = [
        (number, is_clean, cepstra)
        for number, voice in enumerate(voices)
        for is_clean, cepstra in zip(voice.is_clean, voice.cepstra, strict=True)
        if streams[0].front_end in cepstra
    ]
    owners = np.array([number for number, _, _ in rows])
    members = np.array([is_clean for _, is_clean, _ in rows], bool) & np.isin(owners, cohort)
    if not members.any():
        raise SparsekitError("no voice reaches beyond the telephone band; add speech sampled at 16 kHz or more")
    groups, parts = {}, []
    for number, stream in enumerate(streams):
        stretches = [cepstra[stream.front_end] for _, _, cepstra in rows]
        arrays = stream.fit(stretches, seed)
        vectors = Describer(arrays).describe(stretches)
        centre, nuisance = (
            vectors[members].mean(axis=0),
            leading_wccn_basis(vectors, owners, _WCCN_RIDGE, NUISANCE_RANK, seed),
        )
        groups[f"stream{number}"] = arrays | nest({"nuisance": to_bytes(nuisance)}) | {"centre": centre}
        parts.append(stream.share**0.5 * directions(vectors[members], centre, nuisance))
    embeddings = np.hstack(parts)
    means = np.array([embeddings[owners[members] == voice].mean(axis=0) for voice in np.unique(owners[members])])
    return nest(groups | {"cohort": to_bytes(unit_rows(means))})


def calibrate(
    model: EmbeddingModel, speakers: Mapping[str, Sequence[np.ndarray]], augmenter: Augmenter, seed: int
) -> EmbeddingModel:
    """Fit the scores on trials of many lengths, among speakers who are not in the cohort."""
    rng = np.random.default_rng(seed)
    trials = [_trials(model, speakers, speed, augmenter, rng) for speed in _CALIBRATION_SPEEDS]
    similarities, enrolled, tested, is_target = map(np.concatenate, zip(*trials, strict=True))
    bands = []
    for number, name in enumerate(BANDS):
        usable = enrolled[:, number] * tested[:, number] > 0
        if len(np.unique(is_target[usable])) < 2:
            raise SparsekitError(f"too few speakers have {name}band speech; give 20 or more, with 10 utterances each")
        columns = similarities[usable, number], enrolled[usable, number], tested[usable, number], is_target[usable]
        unfamiliar, familiar = fit_calibration(*columns, SHARED_LIKENESS[name]), fit_calibration(*columns)
        bands.append({"calibration": unfamiliar, "familiar_calibration": familiar})
    log.info("Calibrated on %d target and %d nontarget trials", is_target.sum(), np.sum(~is_target))
    return model.changed(bands)


def _trials(
    model: EmbeddingModel,
    speakers: Mapping[str, Sequence[np.ndarray]],
    speed: float,
    augmenter: Augmenter,
    rng: np.random.Generator,
) -> Iterable[np.ndarray]:
    """Each trial's similarities, enrolled seconds and tested seconds in both bands, and whether it is a target."""
    enrolled, tests = [], []
    for speaker, utterances in speakers.items():
        own: list[Voiceprint] = []
        for samples in (utterances[at] for at in rng.permutation(len(utterances))):
            is_test = len(own) == max(_ENROLMENT_SIZES)
            seconds = np.exp(rng.uniform(*np.log(_CALIBRATION_SECONDS)))
            clip = _at_speed(samples, speed)[: int(seconds * SAMPLE_RATE)]
            with suppress(Unusable):
                if is_test:
                    is_degraded = rng.random() < _DEGRADED_TEST_CHANCE
                    tests.append((speaker, model.analyse(augmenter.apply(clip, rng) if is_degraded else clip)))
                else:
                    own.append(model.analyse(clip))
        enrolled += [(speaker, Voiceprint.pooled(own[:size])) for size in _ENROLMENT_SIZES if own]
    if not tests:
        raise SparsekitError("no speaker has enough speech to calibrate on; give 20 or more, with 10 utterances each")
    names = np.array([speaker for speaker, _ in enrolled])
    voices = Voiceprint(*map(np.array, zip(*(voice for _, voice in enrolled), strict=True)))
    comparers = [model.comparer(number, voices) for number in range(len(BANDS))]
    columns = (
        (
            np.column_stack([compare(test) for compare in comparers]),
            voices.seconds,
            np.tile(test.seconds, (len(names), 1)),
            names == speaker,
        )
        for speaker, test in tests
    )
    return map(np.concatenate, zip(*columns, strict=True))
