"""The class model as an hmmlearn estimator."""

from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_array, check_is_fitted

from sparsekit.errors import SparsekitError, missing_extra
from sparsekit.hmm.chain import VARIANCE_FLOOR, Chain, batched, stretch, train_chain
from sparsekit.hmm.emissions import StateMixtures
from sparsekit.linear.threads import one_thread

try:
    from hmmlearn.hmm import GMMHMM
except ModuleNotFoundError:

    class GMMHMM:  # type: ignore[no-redef]
        """Puts the refusal off until a model is made, so that `help(sparsekit)` and `import *` need no extra."""

        def __init__(self, *_: Any, **__: Any) -> None:
            raise missing_extra("hmmlearn", "hmm")


class LeftToRightHMM(GMMHMM):
    """A GMM-HMM with no skips whose paths all end in the last state. `score`, `decode` and `sample` are hmmlearn's.

    A sequence shorter than the model is stretched to its length by repeating frames; each of its frames then gets
    the state of its last copy. It needs the extra `hmm`.

    Parameters
    ----------
    n_components : int, default=5
        States.
    n_mix : int, default=3
        Diagonal Gaussians a state. Fewer are trained if there are under 30 frames for each.
    n_iter : int, default=6
        Iterations of Baum-Welch once all Gaussians are in place.
    variance_floor : float, default=0.01
        Least variance, as a share of each dimension's variance over the training frames.

    Examples
    --------
    >>> frames = np.repeat([[0.0], [5.0]], 40, axis=0) + np.random.default_rng(0).normal(size=(80, 1))
    >>> np.bincount(LeftToRightHMM(n_components=2, n_mix=1).fit(frames).predict(frames)).tolist()
    [40, 40]
    """

    def __init__(
        self,
        n_components: int = 5,
        n_mix: int = 3,
        n_iter: int = 6,
        variance_floor: float = VARIANCE_FLOOR,
        random_state: int | None = 0,
    ) -> None:
        super().__init__(n_components, n_mix, n_iter=n_iter, random_state=random_state)
        self.variance_floor = variance_floor

    @one_thread()
    def fit(self, X: Any, lengths: Any = None) -> Self:
        rng = np.random.default_rng(self.random_state)
        options = {"iterations": self.n_iter, "variance_floor": self.variance_floor}
        chain = train_chain(_sequences(X, lengths), self.n_components, self.n_mix, rng, **options)
        spare = ((0, 0), (0, self.n_mix - chain.states.weights.shape[1]), (0, 0))  # Gaussians of no weight
        self.weights_ = np.pad(chain.states.weights, spare[:2])
        self.means_, self.covars_ = (
            np.pad(each, spare, "edge") for each in (chain.states.means, chain.states.variances)
        )
        self.startprob_ = np.eye(self.n_components)[0]
        self.transmat_ = np.diag(chain.stay) + np.diag(1 - chain.stay[:-1], 1)
        self.n_features = self.means_.shape[2]
        return self

    def _chain(self) -> Chain:
        check_is_fitted(self, "startprob_")
        return Chain(self.transmat_.diagonal(), StateMixtures(self.weights_, self.means_, self.covars_))

    @one_thread()
    def score_sequences(self, X: Any, lengths: Any = None) -> np.ndarray:
        """The log-likelihood of each sequence."""
        chain = self._chain()
        return np.concatenate(
            [chain.log_likelihoods(batch) for batch in batched(_sequences(X, lengths), self.n_components)]
        )

    def score(self, X: Any, lengths: Any = None) -> float:
        return float(self.score_sequences(X, lengths).sum())

    @one_thread()
    def score_samples(self, X: Any, lengths: Any = None) -> tuple[float, np.ndarray]:
        frames, stretched_lengths, originals = self._stretched(X, lengths)
        log_likelihood, posteriors = super().score_samples(frames, stretched_lengths)
        return log_likelihood, posteriors[originals]

    @one_thread()
    def decode(self, X: Any, lengths: Any = None, algorithm: str | None = None) -> tuple[float, np.ndarray]:
        frames, stretched_lengths, originals = self._stretched(X, lengths)
        log_likelihood, states = super().decode(frames, stretched_lengths, algorithm)
        return log_likelihood, states[originals]

    def _stretched(self, X: Any, lengths: Any) -> tuple[np.ndarray, list[int], np.ndarray]:
        """The stretched frames and lengths, and where each original frame's last copy is."""
        frames = check_array(X)
        rows = [stretch(each[:, 0], self.n_components) for each in _sequences(np.arange(len(frames))[:, None], lengths)]
        taken = np.concatenate(rows).astype(int)
        return frames[taken], list(map(len, rows)), np.searchsorted(taken, np.arange(len(frames)), "right") - 1

    def _compute_log_likelihood(self, X: np.ndarray) -> np.ndarray:
        log_likelihoods = self._chain().states.evaluate(X).log_likelihoods.T.copy()
        log_likelihoods[-1, :-1] = -np.inf  # forces the last state
        return log_likelihoods


def _sequences(X: Any, lengths: Any) -> list[np.ndarray]:
    frames = check_array(X, dtype=[np.float64, np.float32])
    ends = np.cumsum([len(frames)] if lengths is None else lengths)
    if ends[-1] != len(frames):
        raise SparsekitError(f"the lengths add up to {ends[-1]}, but there are {len(frames)} frames")
    return np.split(frames, ends[:-1])
