"""A data directory's utterances as features, in pieces of bounded length, so that long recordings stream."""

import itertools
import logging
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from sparsekit.data.datadir import DataDir, Segment
from sparsekit.data.recordings import mono_blocks, open_recording, read_utterances, recording_channel
from sparsekit.errors import located
from sparsekit.io.blocks import regroup
from sparsekit.speaker.front_ends import SAMPLE_RATE, Features, compute_features
from sparsekit.speaker.systems import System

log = logging.getLogger(__name__)

PIECE_SAMPLES = 20 * SAMPLE_RATE
MAX_BACKGROUND_PIECES_PER_SPEAKER = 20


def _recording_blocks(data: DataDir, key: str) -> Iterator[np.ndarray]:
    value = data.table("wav.scp")[key]
    with located(f"{data.path}: {key}"):
        audio = open_recording(value)
        yield from mono_blocks(audio, SAMPLE_RATE, recording_channel(data, Segment(key), audio))


def _pieces(key: str, blocks: Iterable[np.ndarray], front_ends: Sequence[str]) -> Iterator[Features]:
    found = False
    for samples in regroup(blocks, PIECE_SAMPLES, least=PIECE_SAMPLES // 2):
        if features := compute_features(samples, front_ends):
            found = True
            yield features
    if not found:
        log.warning("%s: is silent, or shorter than a frame", key)


def read_pieces(data: DataDir, front_ends: Sequence[str]) -> Iterator[tuple[str, Iterator[Features]]]:
    """Stream each utterance's pieces of about 20 s. One under 30 s is a single piece; a silent one has none."""
    if "segments" in data.tables:
        return ((key, _pieces(key, blocks, front_ends)) for key, blocks in read_utterances(data, SAMPLE_RATE))
    return ((key, _pieces(key, _recording_blocks(data, key), front_ends)) for key in sorted(data.utt2spk))


def pieces_of(data: DataDir, utterances: Iterable[str], front_ends: Sequence[str]) -> Iterator[Features]:
    """The pieces of these utterances, one after another."""
    return itertools.chain.from_iterable(pieces for _, pieces in read_pieces(data.subset(utterances), front_ends))


def read_background(data: DataDir, system: System, seed: int) -> Iterator[tuple[str, Features]]:
    """(speaker, piece) pairs up to the system's limit, the speakers in a random order so that any limit is fair."""
    speakers = list(data.spk2utt.items())
    count = 0
    for taken, index in enumerate(np.random.default_rng(seed).permutation(len(speakers))):
        if count >= system.max_background:
            if count:
                log.info("Using %d recordings, of %d of the %d background speakers", count, taken, len(speakers))
            return
        speaker, keys = speakers[index]
        for features in itertools.islice(pieces_of(data, keys, system.front_ends), MAX_BACKGROUND_PIECES_PER_SPEAKER):
            count += 1
            yield speaker, features
