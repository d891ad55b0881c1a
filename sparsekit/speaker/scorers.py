"""Ways to model a speaker and to score a recording against such models, all on matrices of frames."""

from collections.abc import Callable, Sequence
from typing import ClassVar

import numpy as np
lazy from sklearn.svm import SVC  # a second to import, and only enrolment needs it

from sparsekit.gmm.adapt import RELEVANCE, TopScorer, map_offsets, supervector
from sparsekit.gmm.diag import DiagGmm
from sparsekit.gmm.stats import accumulate
from sparsekit.io.long_arrays import Rows
from sparsekit.linear.nuisance import nap_basis, suppress

Descriptions = Sequence[np.ndarray]
Matcher = Callable[[Descriptions], np.ndarray]


class Scorer:
    """A recording's frames become a *description*, and several descriptions a *model*, which is one vector.

    `learned` names the arrays that `fit` sets, which are stored with the model.
    """

    learned: ClassVar[tuple[str, ...]] = ()
    needs_ubm: ClassVar[bool] = True
    ubm: DiagGmm

    def describe(self, frames: np.ndarray) -> np.ndarray:
        """Reduce a recording's frames to what the other methods need of them."""
        raise NotImplementedError

    def fit(self, background: Descriptions, speakers: np.ndarray) -> None:
        """Learn from recordings of other people, whose speakers are numbered."""

    def enroller(self) -> Callable[[Descriptions], np.ndarray]:
        """Return the function that makes one speaker's model from their recordings."""
        raise NotImplementedError

    def matcher(self, models: np.ndarray) -> Matcher:
        """Return the function that scores N recordings against these M models, as (N, M)."""
        raise NotImplementedError


class LikelihoodRatio(Scorer):
    """GMM-UBM: MAP-adapted means, scored by the log-likelihood ratio on each frame's top components."""

    def describe(self, frames: np.ndarray) -> np.ndarray:
        return frames

    def enroller(self) -> Callable[[Descriptions], np.ndarray]:
        return lambda recordings: map_offsets(self.ubm, accumulate(self.ubm, recordings)).ravel()

    def matcher(self, models: np.ndarray) -> Matcher:
        score = TopScorer(self.ubm, models.reshape(-1, *self.ubm.means.shape))
        return lambda recordings: np.array([score(frames) for frames in recordings])


def recording_supervector(ubm: DiagGmm, frames: Rows, relevance: float = RELEVANCE) -> np.ndarray:
    return supervector(ubm, map_offsets(ubm, accumulate(ubm, [frames]), relevance))


class SupervectorSvm(Scorer):
    """One linear SVM a speaker, their supervectors against the background's (Campbell et al., 2006).

    A model is the SVM collapsed to its weights and bias. `nap_rank` directions of nuisance are removed first.
    """

    learned = ("nuisance", "negatives")

    def __init__(self, nap_rank: int = 0) -> None:
        self.nap_rank = nap_rank

    def describe(self, frames: np.ndarray) -> np.ndarray:
        return recording_supervector(self.ubm, frames)

    def fit(self, background: Descriptions, speakers: np.ndarray) -> None:
        vectors = np.array(background)
        self.nuisance = nap_basis(vectors, speakers, self.nap_rank) if self.nap_rank else vectors[:0]
        self.negatives = suppress(vectors, self.nuisance)

    def enroller(self) -> Callable[[Descriptions], np.ndarray]:
        size = len(self.negatives)
        gram = (self.negatives @ self.negatives.T).astype(np.float64)

        def enrol(recordings: Descriptions) -> np.ndarray:
            nonlocal gram
            positives = suppress(np.array(recordings), self.nuisance)
            if len(gram) != size + len(positives):  # else only the border changes from speaker to speaker
                gram = np.pad(gram[:size, :size], (0, len(positives)))
            gram[:, size:] = np.vstack([self.negatives @ positives.T, positives @ positives.T])
            gram[size:] = gram[:, size:].T
            svm = SVC(kernel="precomputed", C=1.0).fit(gram, np.arange(len(gram)) >= size)
            support = np.vstack(
                [self.negatives[index] if index < size else positives[index - size] for index in svm.support_]
            )
            return np.append(svm.dual_coef_[0] @ support, svm.intercept_).astype(np.float32)

        return enrol

    def matcher(self, models: np.ndarray) -> Matcher:
        # The weights lie outside the nuisance directions, so the recordings need no projection.
        return lambda recordings: np.array(recordings) @ models[:, :-1].T + models[:, -1]
