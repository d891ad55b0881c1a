"""The best path through a transcript that may leave out speech, or hold words that were not spoken."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sparsekit.align.phone_scores import ANY, PAUSE
from sparsekit.align.pronunciations import Word
from sparsekit.encoder.phones import NUM_STATES
from sparsekit.hmm.aligner import MAX_PRONUNCIATIONS
from sparsekit.hmm.topology import STATES_PER_PHONE, states_of
from sparsekit.hmm.viterbi import CHUNK_FRAMES, JUNCTION, START, StateGraph, Window
from sparsekit.io.long_arrays import Rows, map_rows, row_blocks
from sparsekit.io.spool import gather

# What a path pays, in the unit of the fits.
_PAUSE_COST, _LEAST_PAUSE_FRAMES = 6.0, 4
_OTHER_SPEECH_COST, _OTHER_FRAME_COST = 25.0, 2.5
_SKIP_COST, _SKIPPED_WORD_COST = 30.0, 1.0
_SOUND_FRAME_COST, _LEAST_SOUND_FRAMES = 1.5, 3

_OTHER, _SOUND = ANY + 1, ANY + 2  # columns for speech that the text leaves out, and for a sound that it marks
UNTRANSCRIBED, SILENT = -1, -2  # in the place of a word's number

# A long text is first followed roughly, with a node for each phone and a frame for every three.
_SHORT_WORDS, _ROUGH_FRAMES = 150, 3
_WORDS_BEHIND, MAX_UNSPOKEN_WORDS = 300, 2000
_MARGIN_WORDS, _MARGIN_FRAMES = 8, 300


class Run(NamedTuple):
    """Frames of one phone, with their mean fit. An unknown sound has no `phone`."""

    word: int
    phone: str
    start: int
    end: int
    fit: float


class _TranscriptGraph(StateGraph):
    """Before each word, and after the last, a path may pause, pass over other speech, or skip words.

    `owners` gives each node's place in `runs`, and `firsts` the first node before each word.
    """

    def __init__(self, words: Sequence[Word], *, is_rough: bool) -> None:
        super().__init__()
        self.runs: list[tuple[int, str]] = [(SILENT, "")]
        self.owners, self.firsts = [0], list[int]()
        step = _ROUGH_FRAMES if is_rough else 1
        ends, skipping = [(START, 0.0)], list[tuple[int, float]]()
        for number in range(len(words) + 1):
            self.firsts.append(len(self) if number else START)
            said, skipped = self.add(JUNCTION, ends), self.add(JUNCTION, skipping)
            is_inside = 0 < number < len(words)
            paused = self.add_chain(
                [PAUSE] * (_LEAST_PAUSE_FRAMES // step if is_inside else 1),
                [(said, -_PAUSE_COST * is_inside), (skipped, 0)],
            )
            self._own(SILENT)
            other = self.add(_OTHER, [(said, -_OTHER_SPEECH_COST), (skipped, -_OTHER_SPEECH_COST)])
            ready = self.add(JUNCTION, [(said, 0), (paused, 0), (other, 0), (skipped, 0)])
            self._own(UNTRANSCRIBED)
            if number < len(words):
                ends = self._add_word(number, words[number], ready, is_rough=is_rough)
                skipping = [(skipped, -_SKIPPED_WORD_COST), (ready, -_SKIP_COST - _SKIPPED_WORD_COST)]
        self.firsts.append(len(self))

    def _own(self, word: int, phone: str = "") -> None:
        """Make one run of the nodes that were added since the last."""
        self.owners += [len(self.runs)] * (len(self) - len(self.owners))
        self.runs.append((word, phone))

    def _add_word(self, number: int, word: Word, ready: int, *, is_rough: bool) -> list[tuple[int, float]]:
        ends = []
        for phones in word.pronunciations[: 1 if is_rough else MAX_PRONUNCIATIONS]:
            last = ready
            for phone in phones:
                last = self.add_chain(states_of(phone.numbers)[:: STATES_PER_PHONE if is_rough else 1], [(last, 0)])
                self._own(number, phone.label)
            ends.append((last, 0.0))
        if not ends:
            ends.append((self.add_chain([_SOUND] * (1 if is_rough else _LEAST_SOUND_FRAMES), [(ready, 0)]), 0.0))
            self._own(number)
        return ends

    def words_at(self, nodes: np.ndarray | int) -> np.ndarray:
        return np.searchsorted(self.firsts, nodes, "right") - 1

    def nodes_of(self, first_word: int, last_word: int) -> tuple[int, int]:
        return self.firsts[max(first_word, 0)], self.firsts[min(last_word + 1, len(self.firsts) - 1)]


def _emissions(fits: np.ndarray) -> np.ndarray:
    pause = fits[:, PAUSE, None]
    sound = np.maximum(pause + np.float32(0.01), -_SOUND_FRAME_COST)  # laughter and coughs count as pauses
    return np.hstack([fits, np.maximum(pause, -_OTHER_FRAME_COST), sound])


def _rough(emissions: np.ndarray) -> np.ndarray:
    """Sums over three frames, in which a phone's first state stands for its best."""
    rough = emissions.copy()
    rough[:, :NUM_STATES:STATES_PER_PHONE] = (
        emissions[:, :NUM_STATES].reshape(len(rough), -1, STATES_PER_PHONE).max(axis=2)
    )
    return np.add.reduceat(rough, np.arange(0, len(rough), _ROUGH_FRAMES))


def _window_by_rough_path(graph: _TranscriptGraph, words: Sequence[Word], emissions: Rows) -> Window:
    rough, size = _TranscriptGraph(words, is_rough=True), _ROUGH_FRAMES * CHUNK_FRAMES

    def around_best(_: int, node: int) -> tuple[int, int]:
        word = int(rough.words_at(node))
        return rough.nodes_of(word - _WORDS_BEHIND, word + MAX_UNSPOKEN_WORDS)

    blocks = (_rough(emissions[start : start + size]) for start in range(0, len(emissions), size))
    reached = rough.words_at(rough.best_path(gather(blocks), around_best))

    def around_rough(start: int, _: int) -> tuple[int, int]:
        frames = np.array([start - _MARGIN_FRAMES, start + CHUNK_FRAMES + _MARGIN_FRAMES])
        first, last = reached.take(frames // _ROUGH_FRAMES, mode="clip").tolist()
        return graph.nodes_of(first - _MARGIN_WORDS if start else 0, last + _MARGIN_WORDS)

    return around_rough


def best_runs(words: Sequence[Word], fits: Rows) -> list[Run]:
    """The runs that cover all frames, in order. A word that was not spoken has none.

    A run of `UNTRANSCRIBED` speech holds the pauses in it. Its fit is that of one long pause.
    """
    graph, emissions = _TranscriptGraph(words, is_rough=False), map_rows(_emissions, fits)
    window = _window_by_rough_path(graph, words, emissions) if len(words) > _SHORT_WORDS else None
    path = graph.best_path(emissions, window)
    columns, on_path, done = graph.columns[path], [], 0
    columns[columns == _OTHER] = PAUSE
    for block in row_blocks(emissions):
        on_path.append(block[np.arange(len(block)), columns[done : done + len(block)]])
        done += len(block)
    owners = np.take(graph.owners, path)
    starts = np.flatnonzero(np.diff(owners, prepend=-1))
    ends = np.append(starts[1:], len(path))
    means = np.add.reduceat(np.concatenate(on_path), starts) / (ends - starts)
    rows = zip(owners[starts].tolist(), starts.tolist(), ends.tolist(), means.tolist(), strict=True)
    return [Run._make((*graph.runs[owner], *rest)) for owner, *rest in rows]
