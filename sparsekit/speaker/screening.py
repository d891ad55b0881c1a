"""Analysing recordings in pieces of bounded length, so that long ones stream, and naming those of no use."""

import logging
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from sparsekit.data.datadir import DataDir
from sparsekit.data.recordings import read_utterances
from sparsekit.io.blocks import regroup
from sparsekit.speaker.speech import SAMPLE_RATE, Unusable

log = logging.getLogger(__name__)

_PIECE_SAMPLES = 20 * SAMPLE_RATE


class Screening[Piece]:
    """A recording with no usable piece is named in a warning, and kept in `refused`."""

    def __init__(self, analyse: Callable[[np.ndarray], Piece]) -> None:
        self._analyse = analyse
        self.refused: dict[str, Unusable] = {}

    def pieces(self, key: str, blocks: Iterable[np.ndarray]) -> Iterator[Piece]:
        """Of about 20 s each, from blocks at 16 kHz. Anything under 30 s is a single one."""
        found, reason = False, Unusable("is empty")
        for samples in regroup(blocks, _PIECE_SAMPLES, least=_PIECE_SAMPLES // 2):
            try:
                piece = self._analyse(samples)
            except Unusable as error:
                reason = type(error)(str(error))  # without the traceback, which holds the audio
            else:
                found = True
                yield piece
        if not found:
            if key not in self.refused:
                log.warning("%s: %s", key, reason)
            self.refused[key] = reason

    def utterances(self, data: DataDir) -> Iterator[tuple[str, Iterator[Piece]]]:
        return ((key, self.pieces(key, blocks)) for key, blocks in read_utterances(data, SAMPLE_RATE))

    def speakers(self, data: DataDir) -> dict[str, Iterator[Piece]]:
        """Each speaker's pieces, which are read only when asked for."""

        def pieces(keys: list[str]) -> Iterator[Piece]:
            for _, own in self.utterances(data.subset(keys)):
                yield from own

        return {speaker: pieces(keys) for speaker, keys in data.spk2utt.items()}
