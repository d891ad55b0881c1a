"""HMM-IMK, our reconstruction of Dileep and Sekhar (2013): SVMs on the frames that a class's HMM picks out."""

import itertools
import logging

import numpy as np
lazy from sklearn.svm import SVC

from sparsekit.hmm.chain import Chain, batched, train_chain
from sparsekit.io.models import Arrays
from sparsekit.units.data import Units
from sparsekit.units.streams import Stream, mfcc_stream
from sparsekit.units.systems.base import Model, Parts, System

log = logging.getLogger(__name__)

PENALTY = 10.0
MAX_EACH_SIDE = 4000  # units for and against a class, since an SVM needs their whole Gram matrix
_BLOCK_UNITS = 128


class MatchingKernel(System):
    """One SVM a class, against the rest. Its front end is the class's HMM."""

    @property
    def streams(self) -> list[Stream]:
        return [mfcc_stream(self.settings.mfcc)]

    def count_front_ends(self, train: Units) -> int:
        return train.num_classes

    def fit_front_end(self, train: Units, part: int, rng: np.random.Generator) -> Arrays:
        sequences = train.of_class(part).frames(self.streams[0])
        return Arrays(train_chain(sequences, self.settings.num_states, self.settings.num_gaussians, rng).to_arrays())

    def _select(self, units: Units, hmm: Arrays) -> np.ndarray:
        """For each Gaussian of each state, every unit's most probable frame: (Gaussians, units, values)."""
        chain, selected = Chain.from_arrays(hmm), []
        for batch in batched(units.frames(self.streams[0]), len(chain.stay)):
            evaluation, occupancy = chain.posteriors(batch)
            responsibility = (evaluation.shares * occupancy[:, None]).reshape(-1, len(batch.frames))
            for first, stop in itertools.pairwise(batch.bounds):
                selected.append(batch.frames[first + responsibility[:, first:stop].argmax(axis=1)])
        return np.stack(selected, axis=1)

    def train_part(self, train: Units, front_ends: Parts, part: int, rng: np.random.Generator) -> Arrays:
        sides = [rng.permutation(np.flatnonzero(side)) for side in (train.labels == part, train.labels != part)]
        if max(map(len, sides)) > MAX_EACH_SIDE:
            log.info(
                "Class %d: at most %d of its %d units and %d others are used", part, MAX_EACH_SIDE, *map(len, sides)
            )
        units = train[np.sort(np.concatenate([side[:MAX_EACH_SIDE] for side in sides]))]
        selected = self._select(units, front_ends(part))
        scale = 1 / (np.concatenate(units.frames(self.streams[0])).std(axis=0) + 1e-6)
        distances = np.square(scale * (selected - selected[:, rng.permutation(len(units))])).sum(axis=2)
        scale /= np.sqrt(np.median(distances) + 1e-6)
        svm = SVC(C=PENALTY, kernel="precomputed").fit(
            _kernel(selected * scale, selected * scale), units.labels == part
        )
        support = selected[:, svm.support_] * scale
        return Arrays(scale=scale, support=support, weights=svm.dual_coef_[0], bias=svm.intercept_)

    def score(self, model: Model, units: Units) -> np.ndarray:
        scores = np.empty((len(units), len(model.counts)))
        for label in range(len(model.counts)):
            svm = model.arrays.under(str(label))
            selected = self._select(units, model.front_ends(label)) * svm["scale"]
            scores[:, label] = _kernel(selected, svm["support"]) @ svm["weights"] + svm["bias"]
        return scores


def _kernel(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The mean over Gaussians of exp(-|x - y|^2), between every unit of `first` and every unit of `second`."""

    def with_norms(frames: np.ndarray, order: int) -> np.ndarray:
        norms = np.square(frames).sum(axis=2, keepdims=True)
        return np.concatenate([np.float32(np.sqrt(2)) * frames, *[-norms, np.ones_like(norms)][::order]], axis=2)

    left, right = with_norms(first, 1), with_norms(second, -1).swapaxes(1, 2).copy()
    kernel = np.empty((first.shape[1], second.shape[1]))
    for start in range(0, len(kernel), _BLOCK_UNITS):
        rows = slice(start, start + _BLOCK_UNITS)
        kernel[rows] = sum(np.exp(ours[rows] @ theirs) for ours, theirs in zip(left, right, strict=True)) / len(left)
    return kernel
