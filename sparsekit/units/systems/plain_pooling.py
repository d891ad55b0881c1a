"""Any frame features, pooled under the windows of `pooled` and classified by LDA: the row for a user's own."""

from dataclasses import dataclass

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.io.long_arrays import take_rows
from sparsekit.io.models import Arrays
from sparsekit.linear.lda import lda_statistics, solve_lda
from sparsekit.units.data import Units
from sparsekit.units.pooling import COARSE_GRID, pool, shrinkage_for, unit_vectors
from sparsekit.units.streams import Stream
from sparsekit.units.systems.base import SHARD_SECONDS, Model, Parts, System

MAX_VALUES = 2048  # a frame; the LDA's matrix has 25 times the square of this
_SHRINKAGE = 0.3


@dataclass(frozen=True)
class PlainPooling(System):
    """Its front end is only each value's deviation. With `is_shrunk`, its LDA has the ridge of `encoder`'s."""

    stream: Stream
    is_shrunk: bool = False

    @property
    def streams(self) -> list[Stream]:
        return [self.stream]

    def count_front_ends(self, train: Units) -> int:
        return 1

    def fit_front_end(self, train: Units, part: int, rng: np.random.Generator) -> Arrays:
        frames = np.concatenate(train.sample(SHARD_SECONDS, rng).frames(self.stream))
        if frames.shape[1] > MAX_VALUES:
            raise SparsekitError(
                f"--feats has {frames.shape[1]} values a frame, and the limit is {MAX_VALUES}; reduce them"
            )
        deviation = frames.std(axis=0, dtype=np.float64)
        return Arrays(mean=frames.mean(axis=0, dtype=np.float64), deviation=np.where(deviation > 0, deviation, 1))

    def _vectors(self, units: Units, dictionary: Arrays) -> np.ndarray:
        vectors = []
        for recording, start, end in zip(units.recordings.tolist(), units.starts, units.ends, strict=True):
            times, weights, bounds = COARSE_GRID.place(1000 * np.array([[start, end]]))
            rows = np.rint(self.stream.position(times / 1000, units.rate)).astype(int)
            frames = take_rows(units.load(self.stream, recording).frames, rows)
            standard = ((frames - dictionary["mean"]) / dictionary["deviation"]).astype(np.float32)
            vectors.append(unit_vectors(pool(standard, weights, bounds), np.log([[end - start]], dtype=np.float32)))
        return np.concatenate(vectors)

    def count_parts(self, train: Units) -> int:
        return len(train.shards(SHARD_SECONDS))

    def train_part(self, train: Units, front_ends: Parts, part: int, rng: np.random.Generator) -> Arrays:
        units = train[train.shards(SHARD_SECONDS)[part]]
        return lda_statistics([(self._vectors(units, front_ends(0)), units.labels)])

    def combine(self, train: Units, parts: Parts) -> Arrays:
        shrinkage = shrinkage_for(len(train)) if self.is_shrunk else _SHRINKAGE
        return solve_lda(map(parts, range(self.count_parts(train))), shrinkage)

    def score(self, model: Model, units: Units) -> np.ndarray:
        lda = model.arrays
        return self._vectors(units, model.front_ends(0)) @ lda["weights"] + lda["bias"] + np.log(model.counts)
