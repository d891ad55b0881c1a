"""Forced alignment by monophones trained from a flat start on the audio to be aligned."""

import itertools
import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sparsekit.gmm.stats import GmmStats
from sparsekit.hmm.chain import VARIANCE_FLOOR
from sparsekit.hmm.emissions import StateAccumulator, StateMixtures, frame_statistics
from sparsekit.hmm.topology import STATES_PER_PHONE, states_of
from sparsekit.hmm.viterbi import JUNCTION, START, StateGraph

log = logging.getLogger(__name__)

SILENCE = 0  # the phone that may come before and after every word
GAUSSIANS_BY_PASS = (1,) * 8 + (2,) * 4 + (4,) * 3
FRAMES_PER_GAUSSIAN = 50
MAX_PRONUNCIATIONS = 100
_QUIET_SHARE = 0.3  # at the start, speech is what rises above this share of the range of log energy

Transcript = Sequence[Sequence[Sequence[int]]]  # for each word, its pronunciations as phone numbers


class AlignedPhone(NamedTuple):
    word: int
    phone: int
    start: int
    end: int


class Graph:
    """Every way through a transcript. Each phone that may occur is a run of three nodes."""

    def __init__(self, transcript: Transcript) -> None:
        self.transcript = transcript
        self.phones: list[tuple[int, int]] = []
        self._graph = StateGraph()
        ends = [START, self._add(-1, [SILENCE], [START])]
        for position, word in enumerate(transcript):
            ends = [self._add(position, phones, ends) for phones in word[:MAX_PRONUNCIATIONS]]
            ends.append(self._add(-1, [SILENCE], ends))
        self._graph.add(JUNCTION, ((end, 0.0) for end in ends))
        self.states = self._graph.columns[1:-1]

    def _add(self, word: int, phones: Sequence[int], entries: list[int]) -> int:
        self.phones += [(word, phone) for phone in phones]
        last = self._graph.add_chain(states_of(phones), ((entry, 0.0) for entry in entries))
        if phones[0] == SILENCE:  # a pause may go round again, to take in breaths and clicks
            self._graph.link(last + 1 - STATES_PER_PHONE, [(last, 0.0)])
        return last

    def best_path(self, log_likelihoods: np.ndarray) -> np.ndarray:
        """For each frame of `log_likelihoods` (states, frames), a place in `states`; nothing if no path fits."""
        return self._graph.best_path(log_likelihoods.T) - 1

    def align(self, model: StateMixtures, features: np.ndarray) -> list[AlignedPhone] | None:
        """The phones of the words, with their frames; None if the transcript is too long for the audio."""
        if not len(features) or not len(path := self.best_path(model.evaluate(features).log_likelihoods)):
            return None
        runs = (path // STATES_PER_PHONE).astype(int)
        edges = [0, *(np.flatnonzero(np.diff(runs)) + 1).tolist(), len(runs)]
        spans = (AlignedPhone(*self.phones[int(runs[start])], start, end) for start, end in itertools.pairwise(edges))
        return [span for span in spans if span.word >= 0]


def _first_guess(graph: Graph, log_energy: np.ndarray) -> np.ndarray:
    """Quiet frames are silence, and the transcript's states share the loud ones equally."""
    low, high = np.percentile(log_energy, [5, 95])
    loud = np.flatnonzero(log_energy >= low + _QUIET_SHARE * (high - low))
    spoken = np.array(states_of(phone for word in graph.transcript for phone in word[0]))
    guess = np.arange(len(log_energy)) % STATES_PER_PHONE
    guess[loud] = spoken[np.arange(len(loud)) * len(spoken) // len(loud)]
    return guess


def train_monophones(
    features: Sequence[np.ndarray], graphs: Sequence[Graph], num_phones: int, rng: np.random.Generator
) -> StateMixtures:
    """Viterbi training. Column 0 of the features is log energy."""
    mean, variance = frame_statistics(list(features))
    model = StateMixtures.flat(STATES_PER_PHONE * num_phones, mean, variance)
    one_hot = np.eye(len(model.weights), dtype=np.float32)
    most = max(1, sum(map(len, features)) // (FRAMES_PER_GAUSSIAN * len(model.weights)))
    for number, size in enumerate(GAUSSIANS_BY_PASS):
        log.info("Training pass %d of %d", number + 1, len(GAUSSIANS_BY_PASS))
        model = model.grown(min(size, most), rng)
        accumulator = StateAccumulator(model.pooled)
        for frames, graph in zip(features, graphs, strict=True):
            evaluation = model.evaluate(frames)
            path = (
                graph.states[graph.best_path(evaluation.log_likelihoods)]
                if number
                else _first_guess(graph, frames[:, 0])
            )
            if len(path):
                accumulator.add_evaluation(evaluation, one_hot[:, path])
        stats = accumulator.stats()
        if stats.counts.any():
            # A rare state is drawn towards the overall mean and variance, as if by one more frame.
            prior = np.ones((len(stats.counts), 1)) / size
            model = model.reestimated(
                stats + GmmStats(prior[:, 0], prior * mean, prior * (variance + mean**2)), VARIANCE_FLOOR * variance
            )
    return model
