"""Systems with one HMM a class, which decide by maximum posterior."""

from dataclasses import dataclass

import numpy as np

from sparsekit.hmm.chain import Chain, batched, train_chain
from sparsekit.io.models import Arrays
from sparsekit.units.data import Units
from sparsekit.units.streams import Stream
from sparsekit.units.systems.base import Model, Parts, System

_MOST_EVIDENCE = 20.0
_SCORING_SECONDS = 100  # of speech coded at a time, which bounds memory


class HmmSystem(System):
    """A subclass says what the HMMs observe. If that depends on the class, units are coded anew under each."""

    is_class_specific = False

    def observations(self, units: Units, front_ends: Parts, label: int, *, is_training: bool) -> list[np.ndarray]:
        raise NotImplementedError

    def extra_sequences(self, units: Units, rng: np.random.Generator) -> list[np.ndarray]:
        """Distorted copies of a class's training units."""
        return []

    def train_part(self, train: Units, front_ends: Parts, part: int, rng: np.random.Generator) -> Arrays:
        units = train.of_class(part)
        sequences = self.observations(units, front_ends, part, is_training=True) + self.extra_sequences(units, rng)
        return Arrays(train_chain(sequences, self.settings.num_states, self.settings.num_gaussians, rng).to_arrays())

    def score(self, model: Model, units: Units) -> np.ndarray:
        chains = [Chain.from_arrays(model.arrays.under(str(label))) for label in range(len(model.counts))]
        scores = np.empty((len(units), len(chains)))
        for shard in units.shards(_SCORING_SECONDS):
            for label, chain in enumerate(chains):
                if label == 0 or self.is_class_specific:
                    sequences = self.observations(units[shard], model.front_ends, label, is_training=False)
                    batches = list(batched(sequences, len(chain.stay)))
                scores[shard, label] = np.concatenate([chain.log_likelihoods(batch) for batch in batches])
        return scores + np.log(model.counts / model.counts.sum())

    def evidence(self, scores: np.ndarray, units: Units) -> np.ndarray:
        """Per 10 ms frame, with a floor: on frames unlike any that it has seen, a Gaussian is sure without reason."""
        per_frame = scores / np.maximum(100 * (units.ends - units.starts), self.settings.num_states)[:, None]
        return np.maximum(per_frame, per_frame.max(axis=1, keepdims=True) - _MOST_EVIDENCE)


@dataclass(frozen=True)
class Baseline(HmmSystem):
    """HMMs on a stream as it is."""

    stream: Stream

    @property
    def streams(self) -> list[Stream]:
        return [self.stream]

    def observations(self, units: Units, front_ends: Parts, label: int, *, is_training: bool) -> list[np.ndarray]:
        return units.frames(self.stream)
