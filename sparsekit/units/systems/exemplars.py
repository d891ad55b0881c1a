"""SR_NN, our reconstruction of Sainath et al. (2011): each MFCC frame rebuilt from its nearest training frames."""

import numpy as np

from sparsekit.io.models import Arrays
from sparsekit.sparse.omp import omp
from sparsekit.sparse.orthonormal import check_coding
from sparsekit.sparse.spherical import unit_rows
from sparsekit.units.data import Units, split_like
from sparsekit.units.streams import Stream, mfcc_stream
from sparsekit.units.systems.base import Parts
from sparsekit.units.systems.hmm_systems import HmmSystem

POOL_SECONDS = 1000  # 100,000 frames
_BLOCK_FRAMES = 128
_SPARSE_STEP = 8


class Exemplars(HmmSystem):
    """A training frame may not use its own speaker's frames, or it would find itself and look unlike a test frame."""

    @property
    def streams(self) -> list[Stream]:
        return [mfcc_stream(self.settings.mfcc)]

    @property
    def _sparsity(self) -> int:
        return self.settings.sparsity or max(1, self.settings.num_neighbours // 2)

    def check(self, rate: int) -> None:
        super().check(rate)
        check_coding(np.empty((0, 1)), np.empty((self.settings.num_neighbours, 1)), self._sparsity)

    def count_front_ends(self, train: Units) -> int:
        return 1

    def fit_front_end(self, train: Units, part: int, rng: np.random.Generator) -> Arrays:
        units = train.sample(POOL_SECONDS, rng)
        sequences = units.frames(self.streams[0])
        frames, lengths = np.concatenate(sequences), list(map(len, sequences))
        mean, deviation = frames.mean(axis=0), frames.std(axis=0) + np.float32(1e-6)
        by_speaker = len(set(units.speakers)) > 1
        owners = np.repeat(units.speakers if by_speaker else units.recordings, lengths)
        pool = (frames - mean) / deviation
        return Arrays(mean=mean, deviation=deviation, pool=pool, owners=owners, by_speaker=np.array(by_speaker))

    def observations(self, units: Units, front_ends: Parts, label: int, *, is_training: bool) -> list[np.ndarray]:
        dictionary, sequences = front_ends(0), units.frames(self.streams[0])
        pool, rebuilt = dictionary["pool"], (np.concatenate(sequences) - dictionary["mean"]) / dictionary["deviation"]
        owners = np.repeat(units.speakers if dictionary["by_speaker"] else units.recordings, list(map(len, sequences)))
        search = np.vstack([-2 * pool.T, np.square(pool).sum(axis=1)])
        for start in range(0, len(rebuilt), _BLOCK_FRAMES):
            block = rebuilt[start : start + _BLOCK_FRAMES]
            distances = np.pad(block, ((0, 0), (0, 1)), constant_values=1) @ search
            if is_training:
                np.putmask(distances, owners[start : start + _BLOCK_FRAMES, None] == dictionary["owners"], 1e30)
            nearest = _least(distances, min(self.settings.num_neighbours, len(pool)))
            atoms = unit_rows(pool[nearest.ravel()]).reshape(*nearest.shape, -1)
            block[:] = np.einsum("tk,tkd->td", omp(block, atoms, min(self._sparsity, atoms.shape[1])), atoms)
        return split_like(rebuilt * dictionary["deviation"] + dictionary["mean"], sequences)


def _least(distances: np.ndarray, count: int) -> np.ndarray:
    """The columns of each row's `count` least values. A sample of the columns bounds them first, which is faster."""
    sample = distances[:, ::_SPARSE_STEP] if distances.shape[1] >= _SPARSE_STEP * count else distances
    bounds = np.partition(sample, count - 1, axis=1)[:, count - 1]
    candidates = (np.flatnonzero(row <= bound) for row, bound in zip(distances, bounds, strict=True))
    return np.array(
        [near[row[near].argpartition(count - 1)[:count]] for row, near in zip(distances, candidates, strict=True)]
    )
