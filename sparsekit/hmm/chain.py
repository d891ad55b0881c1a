"""The left-to-right GMM-HMM of one class: no skips, and every path ends in the last state.

A sequence with fewer frames than the model has states is stretched to that length by repeating frames evenly.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.hmm import lattice
from sparsekit.hmm.emissions import Evaluation, StateAccumulator, StateMixtures, frame_statistics

VARIANCE_FLOOR = 0.01  # as a share of each dimension's variance over the class's frames
FRAMES_PER_GAUSSIAN = 30  # a class with fewer gets fewer Gaussians a state, down to one
LEAST_TRANSITION = 0.01
GROWTH_ITERATIONS = 3
_BATCH_VALUES = 1 << 17


class Batch(NamedTuple):
    """Sequences laid end to end; sequence i is frames[bounds[i]:bounds[i + 1]]."""

    frames: np.ndarray
    bounds: np.ndarray


def stretch(sequence: np.ndarray, length: int) -> np.ndarray:
    if not len(sequence):
        raise SparsekitError("a sequence has no frames; remove it")
    return (
        sequence if len(sequence) >= length else sequence[(2 * np.arange(length) + 1) * len(sequence) // (2 * length)]
    )


def batched(sequences: Sequence[np.ndarray], num_states: int) -> Iterator[Batch]:
    """Join sequences into batches that fit the cache."""
    pending, size = [], 0
    for position, sequence in enumerate(sequences, 1):
        pending.append(stretch(sequence, num_states))
        size += pending[-1].size
        if size >= _BATCH_VALUES or position == len(sequences):
            yield Batch(np.concatenate(pending), np.cumsum([0, *map(len, pending)]))
            pending, size = [], 0


@dataclass(frozen=True, eq=False)
class Chain:
    """`stay` holds each state's probability of repeating; the last one's is 1."""

    stay: np.ndarray
    states: StateMixtures

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {
            "stay": self.stay,
            "weights": self.states.weights,
            "means": self.states.means,
            "variances": self.states.variances,
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Chain:
        if arrays["stay"].shape != arrays["weights"].shape[:1]:
            raise SparsekitError("an HMM's transitions and states differ in number; train the model again")
        return cls(arrays["stay"], StateMixtures(arrays["weights"], arrays["means"], arrays["variances"]))

    @property
    def _transitions(self) -> tuple[np.ndarray, np.ndarray]:
        return np.log(self.stay), np.log1p(-self.stay[:-1])

    def _forward(self, batch: Batch) -> tuple[Evaluation, np.ndarray]:
        evaluation = self.states.evaluate(batch.frames)
        return evaluation, lattice.forward(evaluation.log_likelihoods, batch.bounds, *self._transitions)

    def log_likelihoods(self, batch: Batch) -> np.ndarray:
        """One for each sequence."""
        return self._forward(batch)[1][batch.bounds[1:] - 1, -1]

    def posteriors(self, batch: Batch) -> tuple[Evaluation, np.ndarray]:
        """The evaluated frames, and the state posteriors of shape (S, T)."""
        evaluation, alpha = self._forward(batch)
        return evaluation, lattice.occupancies(alpha, batch.bounds, *self._transitions)

    def reestimated(self, batches: Sequence[Batch], floor: np.ndarray, *, uniform: bool = False) -> Chain:
        """One iteration of Baum-Welch; or, if `uniform`, an estimate from cutting each sequence into equal parts."""
        accumulator, num_states = StateAccumulator(self.states.pooled), len(self.stay)
        for batch in batches:
            if uniform:
                owners = np.concatenate([np.arange(length) * num_states // length for length in np.diff(batch.bounds)])
                accumulator.add_evaluation(self.states.evaluate(batch.frames), np.eye(num_states)[:, owners])
            else:
                accumulator.add_evaluation(*self.posteriors(batch))
        stats = accumulator.stats()
        # Every sequence leaves every state but the last exactly once.
        departures = sum(len(batch.bounds) - 1 for batch in batches)
        stay = 1 - departures / stats.counts.reshape(num_states, -1).sum(axis=1)[:-1]
        return Chain(
            np.append(stay.clip(LEAST_TRANSITION, 1 - LEAST_TRANSITION), 1), self.states.reestimated(stats, floor)
        )


def train_chain(
    sequences: Sequence[np.ndarray],
    num_states: int,
    num_gaussians: int,
    rng: np.random.Generator,
    *,
    iterations: int = 6,
    variance_floor: float = VARIANCE_FLOOR,
) -> Chain:
    """Start from equal parts and one Gaussian a state, add Gaussians one by one, and end with `iterations` more."""
    if min(num_states, num_gaussians, len(sequences)) < 1:
        raise SparsekitError(
            f"cannot train {num_states} states of {num_gaussians} Gaussians on {len(sequences)} sequences"
        )
    batches = list(batched(sequences, num_states))
    mean, variance = frame_statistics([batch.frames for batch in batches])
    floor, frames = variance_floor * variance, sum(len(batch.frames) for batch in batches)
    size = int(np.clip(frames // (FRAMES_PER_GAUSSIAN * num_states), 1, num_gaussians))
    chain = Chain(np.ones(num_states), StateMixtures.flat(num_states, mean, variance)).reestimated(
        batches, floor, uniform=True
    )
    for count in range(1, size + 1):
        chain = Chain(chain.stay, chain.states.grown(count, rng))
        for _ in range(iterations if count == size else GROWTH_ITERATIONS):
            chain = chain.reestimated(batches, floor)
    return chain
