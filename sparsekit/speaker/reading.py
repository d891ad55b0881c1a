"""A data directory's utterances in pieces of bounded length, so that long recordings stream."""

import itertools
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from sparsekit.data.datadir import DataDir, Segment
from sparsekit.data.recordings import mono_blocks, open_recording, read_utterances, recording_channel
from sparsekit.errors import located
from sparsekit.io.blocks import regroup
from sparsekit.speaker.enrolment import Screening
from sparsekit.speaker.front_ends import Features, compute_features
from sparsekit.speaker.speech import SAMPLE_RATE

log = logging.getLogger(__name__)

PIECE_SAMPLES = 20 * SAMPLE_RATE
MAX_BACKGROUND_PIECES_PER_SPEAKER = 20


def _recording_blocks(data: DataDir, key: str) -> Iterator[np.ndarray]:
    value = data.table("wav.scp")[key]
    with located(f"{data.path}: {key}"):
        audio = open_recording(value)
        yield from mono_blocks(audio, SAMPLE_RATE, recording_channel(data, Segment(key), audio))


def in_pieces(blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """Pieces of about 20 s. Anything under 30 s is a single one."""
    return regroup(blocks, PIECE_SAMPLES, least=PIECE_SAMPLES // 2)


def read_samples(data: DataDir) -> Iterator[tuple[str, Iterator[np.ndarray]]]:
    """Stream each utterance's samples at 16 kHz, in pieces."""
    if "segments" in data.tables:
        return ((key, in_pieces(blocks)) for key, blocks in read_utterances(data, SAMPLE_RATE))
    return ((key, in_pieces(_recording_blocks(data, key))) for key in sorted(data.utt2spk))


def first_piece(data: DataDir, key: str) -> np.ndarray:
    return next(next(read_samples(data.subset([key])))[1], np.zeros(0, np.float32))


def read_analysed[Piece](data: DataDir, screening: Screening[Piece]) -> Iterator[tuple[str, Iterator[Piece]]]:
    """Stream each utterance's usable pieces. A silent one has none."""
    return ((key, screening.pieces(key, samples)) for key, samples in read_samples(data))


def read_pieces(data: DataDir, front_ends: Sequence[str]) -> Iterator[tuple[str, Iterator[Features]]]:
    """As `read_analysed`, with the frames of these front ends."""
    return read_analysed(data, Screening(partial(compute_features, front_ends=front_ends)))


def pieces_of[Piece](data: DataDir, utterances: Iterable[str], screening: Screening[Piece]) -> Iterator[Piece]:
    """The usable pieces of these utterances, one after another."""
    return itertools.chain.from_iterable(pieces for _, pieces in read_analysed(data.subset(utterances), screening))


def read_background[Piece](
    data: DataDir, analyse: Callable[[np.ndarray], Piece], limit: int | None, seed: int
) -> Iterator[tuple[str, Piece]]:
    """The `limited_background` of a data directory."""

    def pieces(keys: list[str]) -> Iterator[Piece]:
        yield from pieces_of(data, keys, Screening(analyse))

    return limited_background({speaker: pieces(keys) for speaker, keys in data.spk2utt.items()}, limit, seed)


def limited_background[Piece](
    speakers: Mapping[str, Iterable[Piece]], limit: int | None, seed: int
) -> Iterator[tuple[str, Piece]]:
    """(speaker, piece) pairs: all of them, or about `limit`, of speakers in a random order so that it is fair."""
    if limit is None:
        yield from ((speaker, piece) for speaker, pieces in speakers.items() for piece in pieces)
        return
    names, count = list(speakers), 0
    for taken, index in enumerate(np.random.default_rng(seed).permutation(len(names))):
        if count >= limit:
            if count:
                log.info("Using %d recordings, of %d of the %d background speakers", count, taken, len(names))
            return
        for piece in itertools.islice(speakers[names[index]], MAX_BACKGROUND_PIECES_PER_SPEAKER):
            count += 1
            yield names[index], piece
