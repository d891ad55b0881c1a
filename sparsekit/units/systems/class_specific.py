"""Paper 1 (Sharma, Abrol, Dileep and Sao): sparse codes on dictionaries that belong to a class."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
lazy from sklearn.cluster import KMeans

from sparsekit.gmm.train import train_gmm
from sparsekit.io.models import Arrays
from sparsekit.sparse.dictionaries import encode, learn
from sparsekit.sparse.orthonormal import check_coding
from sparsekit.units.data import Units, split_like
from sparsekit.units.streams import Stream, mfcc_stream, raw_stream
from sparsekit.units.systems.base import Parts, Picture
from sparsekit.units.systems.hmm_systems import HmmSystem

MIN_CLUSTER_FRAMES = 2  # a cluster with fewer clear frames gets no dictionary, and its frames go to the others
_SHARED_SECONDS = 1000


@dataclass(frozen=True)
class ClassSpecific(HmmSystem):
    """A GMM clusters each class's frames, and each cluster learns a dictionary. The nearest mean picks a frame's.

    `clustered` and `coded` name the representation for each step, as in the paper's Table I. `kmeans` in place of the
    GMM gives SR_P. `magnitudes` and `shared` (one dictionary for everything) are our probes of why the method loses.
    """

    method: str = "pca"
    clustered: Literal["mfcc", "raw"] = "mfcc"
    coded: Literal["mfcc", "raw"] = "raw"
    kmeans: bool = False
    magnitudes: bool = False
    shared: bool = False

    @property
    def is_class_specific(self) -> bool:  # type: ignore[override]
        return not self.shared

    @property
    def streams(self) -> list[Stream]:
        return [
            (raw_stream if name == "raw" else mfcc_stream)(self.settings.mfcc) for name in (self.clustered, self.coded)
        ]

    def _sparsity(self, dim: int) -> int:
        return self.settings.sparsity or dim // 2

    def check(self, rate: int) -> None:
        super().check(rate)
        framing = self.streams[1].framing(rate)
        dim = framing.length if self.coded == "raw" else 3 * framing.num_ceps
        check_coding(np.empty((0, dim)), np.empty((dim, dim)), self._sparsity(dim))

    def count_front_ends(self, train: Units) -> int:
        return 1 if self.shared else train.num_classes

    def fit_front_end(self, train: Units, part: int, rng: np.random.Generator) -> Arrays:
        units = train.sample(_SHARED_SECONDS, rng) if self.shared else train.of_class(part)
        points, frames = (np.concatenate(units.frames(stream)) for stream in self.streams)
        means, members = self._cluster(points, int(rng.integers(2**31)))
        kept = [cluster for cluster, rows in enumerate(members) if len(rows) >= MIN_CLUSTER_FRAMES]
        means, members = (means[kept], [members[k] for k in kept]) if kept else _one_cluster(points)
        atoms = [learn(self.method, frames[rows], self._sparsity(frames.shape[1]), rng) for rows in members]
        return Arrays(means=means.astype(np.float32), atoms=np.array(atoms, np.float32))

    def _cluster(self, points: np.ndarray, seed: int) -> tuple[np.ndarray, list[np.ndarray]]:
        """Each cluster's mean, and the frames that learn its dictionary."""
        count = min(self.settings.num_clusters, len(points))
        if self.shared or count == 1:
            return _one_cluster(points)
        if self.kmeans:
            kmeans = KMeans(count, n_init=3, max_iter=100, random_state=seed).fit(points)
            means, owners = kmeans.cluster_centers_, kmeans.labels_
        else:
            gmm = train_gmm(points, count, seed=seed)
            posteriors = gmm.posteriors(points)
            second, best = np.sort(posteriors, axis=1)[:, -2:].T
            means, owners = gmm.means, np.where(best - second >= self.settings.gap, posteriors.argmax(axis=1), -1)
        return means, [np.flatnonzero(owners == cluster) for cluster in range(count)]

    def observations(self, units: Units, front_ends: Parts, label: int, *, is_training: bool) -> list[np.ndarray]:
        dictionary = front_ends(0 if self.shared else label)
        codes = []
        for shard in units.shards(100):
            points, sequences = (units[shard].frames(stream) for stream in self.streams)
            codes += split_like(self.code(np.concatenate(points), np.concatenate(sequences), dictionary), sequences)
        return codes

    def code(self, points: np.ndarray, frames: np.ndarray, dictionary: Arrays) -> np.ndarray:
        """Equation 3, on the dictionary whose mean is nearest to each frame's point."""
        means, codes = dictionary["means"], np.empty_like(frames)
        nearest = (points @ means.T - 0.5 * np.square(means).sum(axis=1)).argmax(axis=1)
        for cluster in np.unique(nearest):
            rows = nearest == cluster
            codes[rows] = encode(
                self.method, frames[rows], dictionary["atoms"][cluster], self._sparsity(frames.shape[1])
            )
        return np.log1p(np.abs(codes)) if self.magnitudes else codes

    def picture(self, front_ends: Parts, unit: Units) -> Picture:
        atoms, codes = front_ends(0)["atoms"][0], self.observations(unit, front_ends, 0, is_training=True)[0]
        shown = np.unique(np.geomspace(1, len(atoms), 20).astype(int) - 1)[:18]
        about = f"Atoms {', '.join(map(str, shown + 1))} of the first dictionary."
        title = "Raw frames" if self.coded == "raw" else "MFCC frames"
        return Picture(atoms[shown], about, unit.frames(self.streams[1])[0], title, codes)


def _one_cluster(points: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    return points.mean(axis=0, keepdims=True), [np.arange(len(points))]
