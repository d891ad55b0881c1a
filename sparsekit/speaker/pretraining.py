"""Training `fused` around a voice network, mostly on speech with no speaker labels.

The parts of one utterance have one speaker, and so do degraded copies of them. The model learns to play down how
those differ. A few labelled speakers add how sentences and sessions differ, and calibrate the scores.
"""

import itertools
import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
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
from sparsekit.speaker.bands import BANDS, STRETCH_SECONDS, directions
from sparsekit.speaker.calibration_trials import calibrate
from sparsekit.speaker.cepstra import FRONT_ENDS
from sparsekit.speaker.descriptors import Describer, Stream
from sparsekit.speaker.embedding_model import LEARNED
from sparsekit.speaker.fused import FusedModel
from sparsekit.speaker.learned import speech_energies
from sparsekit.speaker.speech import SAMPLE_RATE, Unusable, find_speech
from sparsekit.voices.embedder import VoiceEmbedder

log = logging.getLogger(__name__)

NUISANCE_RANK, COHORT_SIZE = 200, 500
_LEARNED_RANK, _LEARNED_RIDGE, _LEARNED_COHORT_SIZE = 128, 4.0, 5000
LEAST_VOICES = 20
LABELLED_UTTERANCES = 24  # of each speaker

_WCCN_RIDGE = 1.0
# Played at another speed, a voice is a new one. The fastest stand in for children.
_OTHER_SPEEDS, _OTHER_SPEED_CHANCE = (0.9, 1.1, 1.2, 1.3), 0.35
_LEAST_SECONDS, _PART_SECONDS, _LONG_SECONDS, _MOST_SECONDS = 4.0, 3.4, 9, 16


class Voice(NamedTuple):
    """One speaker's stretches, as cepstra by front end and as learned embeddings.

    `place` orders the voices for the cohort, or bars one.
    """

    cepstra: list[dict[str, np.ndarray]]
    learned: list[np.ndarray]
    is_clean: list[bool]
    corpus: int
    place: float


def _at_speed(samples: np.ndarray, speed: float) -> np.ndarray:
    return resample(samples, SAMPLE_RATE * speed, SAMPLE_RATE)


type _Stretches = tuple[list[dict[str, np.ndarray]], list[np.ndarray], list[bool]]
type _Hearing = Callable[[Iterable[np.ndarray], int], _Stretches]


def _stretches(
    embedder: VoiceEmbedder, augmenter: Augmenter, rng: np.random.Generator, clips: Iterable[np.ndarray], copies: int
) -> _Stretches:
    """A `Voice`'s lists, for each usable clip and some degraded copies of it."""
    cepstra, learned, is_clean = [], [], []
    for clip, copy in itertools.product(clips, range(1 + copies)):
        with suppress(Unusable):
            speech = find_speech(samples := augmenter.apply(clip, rng) if copy else clip)
            cepstra.append({name: front_end.compute(speech, speech.frames) for name, front_end in FRONT_ENDS.items()})
            if not speech.is_wide:
                del cepstra[-1]["wide"]
            learned.append(embedder.embed(speech_energies(samples, speech)))
            is_clean.append(not copy)
    return cepstra, learned, is_clean


def _voices_of(corpus: int, utterance: np.ndarray, hear: _Hearing, rng: np.random.Generator) -> Iterator[Voice]:
    """One voice, perhaps at another speed. A long utterance gives three, and a short one none."""
    samples = np.concatenate([utterance[:0], *speech_clips(utterance)])[: _MOST_SECONDS * SAMPLE_RATE]
    if (seconds := len(samples) / SAMPLE_RATE) < _LEAST_SECONDS:
        return
    is_long, speeds = seconds > _LONG_SECONDS, [1.0, *rng.permutation(_OTHER_SPEEDS)[:2]]
    for number, speed in enumerate(speeds if is_long else [speeds[rng.random() < _OTHER_SPEED_CHANCE]]):
        parts = np.array_split(_at_speed(samples, speed), max(2, int(seconds / _PART_SECONDS)))
        voice = Voice(*hear(parts, 2 if is_long else 1), corpus, number + rng.random())
        if any(voice.is_clean):
            yield voice


def pretrain(
    utterances: Iterable[tuple[int, np.ndarray]],
    speakers: Mapping[str, Sequence[np.ndarray]],
    network: Arrays,
    augmenter: Augmenter,
    seed: int,
) -> FusedModel:
    """Train on (corpus number, samples) pairs and on some labelled speakers' utterances, all at 16 kHz.

    `network` is what `stored_network` gives.
    """
    rng = np.random.default_rng(seed)
    hear = partial(_stretches, VoiceEmbedder(network), augmenter, rng)
    voices = [voice for corpus, samples in utterances for voice in _voices_of(corpus, samples, hear, rng)]
    if len(voices) < LEAST_VOICES:
        raise SparsekitError(f"only {len(voices)} voices have 4 s of speech; give {LEAST_VOICES}, or better a thousand")
    cohort, learned = _cohort(voices), _fit_learned(voices, rng, seed) | nest({"network": network})
    for own in speakers.values():
        clips = (samples[: int(rng.uniform(_PART_SECONDS, STRETCH_SECONDS) * SAMPLE_RATE)] for samples in own)
        voices.append(Voice(*hear(clips, 1), corpus=-1, place=np.inf))
    log.info("Training on %d stretches of %d voices", sum(len(voice.cepstra) for voice in voices), len(voices))
    bands = {name: _fit_band(streams, voices, cohort, seed) for name, streams in BANDS.items()}
    return calibrate(FusedModel(nest(bands | {LEARNED: learned})), speakers, augmenter, seed)


def _fit_learned(voices: Sequence[Voice], rng: np.random.Generator, seed: int) -> dict[str, np.ndarray]:
    rows = np.concatenate([voice.learned for voice in voices])
    owners = np.repeat(np.arange(len(voices)), [len(voice.learned) for voice in voices])
    centre, nuisance = rows.mean(axis=0), leading_wccn_basis(rows, owners, _LEARNED_RIDGE, _LEARNED_RANK, seed)
    cohort = directions(rng.permutation(rows)[:_LEARNED_COHORT_SIZE], centre, nuisance)
    return {"centre": centre, "nuisance": nuisance} | nest({"cohort": to_bytes(cohort)})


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
