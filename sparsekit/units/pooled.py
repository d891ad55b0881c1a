"""Our `pooled` system: sparse codes of spectral patches, averaged over parts of the unit, and a linear classifier."""

from dataclasses import dataclass

import numpy as np

from sparsekit.features.transforms import splice
from sparsekit.io.models import Arrays
from sparsekit.sparse.threshold import spherical_kmeans, threshold_codes
from sparsekit.sparse.whitening import Whitening, fit_whitening
from sparsekit.units.data import Units
from sparsekit.units.lda import lda_statistics, solve_lda
from sparsekit.units.streams import Stream
from sparsekit.units.system import Model, Parts, System

CONTEXT = range(-2, 3)
_SHARD_SECONDS = 1000


@dataclass(frozen=True)
class Pooled(System):
    stream: Stream
    is_sparse: bool = True
    is_spectral: bool = True

    @property
    def streams(self) -> list[Stream]:
        return [self.stream]

    def count_dictionaries(self, train: Units) -> int:
        return 1

    def learn_dictionary(self, train: Units, part: int, rng: np.random.Generator) -> Arrays:
        spans = train.sample(600, rng).spans(self.stream)
        patches = np.concatenate([splice(bands, CONTEXT, np.arange(first, stop)) for bands, first, stop in spans])
        whitening = fit_whitening(patches, 60)
        return Arrays(whitening._asdict(), atoms=spherical_kmeans(whitening.apply(patches), 512, rng))

    def vectors(self, units: Units, dictionary: Arrays, warp: float = 1.0) -> np.ndarray:
        whitening, vectors = Whitening(dictionary["mean"], dictionary["projection"]), []
        axis = np.arange(40)
        stretch = np.array([np.interp(axis * warp, axis, row) for row in np.eye(40)], np.float32)
        whitening = Whitening(whitening.mean, whitening.projection)
        for bands, first, stop in units.spans(self.stream):
            frames, length = np.arange(max(first - 5, 0), min(stop + 5, len(bands))), stop - first
            centres = np.array([length / 6, length / 2, 5 * length / 6, 0, length]) + first - 0.5
            widths = np.array([max(length / 6, 0.5)] * 3 + [1.5] * 2)
            windows = np.exp(-0.5 * ((frames - centres[:, None]) / widths[:, None]) ** 2).astype(np.float32)
            windows /= windows.sum(axis=1, keepdims=True)
            whitened = whitening.apply(splice(bands @ stretch, CONTEXT, frames))
            parts = [0.3 * (windows @ whitened).ravel(), [2 * np.log(length)]]
            if self.is_sparse:
                parts.append(np.sqrt(windows @ threshold_codes(whitened @ dictionary["atoms"].T, 64)).ravel())
            vectors.append(np.concatenate(parts, dtype=np.float32))
        return np.array(vectors)

    def count_parts(self, train: Units) -> int:
        return len(train.shards(_SHARD_SECONDS))

    def train_part(self, train: Units, dictionaries: Parts, part: int, rng: np.random.Generator) -> Arrays:
        units = train[train.shards(_SHARD_SECONDS)[part]]
        vectors = np.concatenate([self.vectors(units, dictionaries(0), warp) for warp in (1, 0.97, 1.03)])
        return lda_statistics(vectors, np.tile(units.labels, 3), train.num_classes)

    def combine(self, train: Units, parts: Parts) -> Arrays:
        return solve_lda(map(parts, range(self.count_parts(train))), 1e-4)

    def score(self, model: Model, units: Units) -> np.ndarray:
        return self.vectors(units, model.dictionaries(0)) @ model.arrays["weights"] + model.arrays["bias"]
