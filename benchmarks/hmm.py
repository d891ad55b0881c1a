"""One class's HMM against hmmlearn: twelve iterations from the same start, and scoring."""

from collections.abc import Iterator

import numpy as np
from harness import Bench, Row, time_call
from hmmlearn.hmm import GMMHMM

from sparsekit.corpora.recordings import read_mono
from sparsekit.features.framing import Framing
from sparsekit.features.frontends import Mfcc
from sparsekit.features.transforms import add_deltas, subtract_mean
from sparsekit.hmm.chain import VARIANCE_FLOOR, Chain, batched, train_chain
from sparsekit.io.labels import read_ctm
from sparsekit.sparse.orthonormal import pca_dictionary

STATES, GAUSSIANS, ITERATIONS = 5, 3, 12


def _tokens(bench: Bench) -> dict[int, list[np.ndarray]]:
    """AN4's 287 tokens of E, as MFCCs and as raw frames on their principal axes."""
    files = {file.stem: file for file in (bench.corpora / "an4").rglob("*.wav")}
    cepstra, raw = [], []
    for word in read_ctm(bench.corpora / "an4" / "words.ctm"):
        if word.label == "E":
            samples, rows = (
                read_mono(str(files[word.recording]), 16000),
                slice(int(100 * word.start), int(100 * word.end) + 3),
            )
            cepstra.append(add_deltas(subtract_mean(Mfcc().compute(samples)))[rows])
            raw.append(Framing().view(samples)[rows])
    axes = pca_dictionary(np.concatenate(raw)).astype(np.float32)
    return {39: cepstra, 400: [frames @ axes.T for frames in raw]}


def _stock(chain: Chain, iterations: int) -> GMMHMM:
    model = GMMHMM(STATES, GAUSSIANS, n_iter=iterations, tol=-np.inf, init_params="", implementation="log")
    model.startprob_, model.transmat_ = np.eye(STATES)[0], np.diag(chain.stay) + np.diag(1 - chain.stay[:-1], 1)
    model.weights_, model.means_, model.covars_ = chain.states.weights, chain.states.means, chain.states.variances
    model.n_features = chain.states.means.shape[2]
    model._init = lambda *_: None  # it would run k-means, and then discard it for the start that it was given
    return model


def _rows(dim: int, sequences: list[np.ndarray]) -> Iterator[Row]:
    frames, lengths = np.concatenate(sequences), list(map(len, sequences))
    start = train_chain(sequences, STATES, GAUSSIANS, np.random.default_rng(0), iterations=1)

    def train() -> Chain:
        chain, batches, floor = start, list(batched(sequences, STATES)), VARIANCE_FLOOR * frames.var(axis=0)
        for _ in range(ITERATIONS):
            chain = chain.reestimated(batches, floor)
        return chain

    def score(chain: Chain) -> float:
        return sum(chain.log_likelihoods(batch).sum() for batch in batched(sequences, STATES))

    ours, theirs = time_call(train), time_call(lambda: _stock(start, ITERATIONS).fit(frames, lengths))
    per_frame = [score(ours.result) / len(frames), theirs.result.score(frames, lengths) / len(frames)]
    agreement = "log-likelihood {:.1f} and {:.1f} a frame; hmmlearn has no floor and no forced end".format(*per_frame)
    yield Row(f"HMM training, {len(lengths)} tokens of {dim} values", ours, "hmmlearn", theirs, agreement)
    chain, stock = ours.result, _stock(ours.result, 0)
    ours, theirs = time_call(lambda: score(chain)), time_call(lambda: stock.score(frames, lengths))
    np.testing.assert_allclose(ours.result, theirs.result, rtol=5e-3)
    agreement = f"{ours.result / len(frames):.2f} and {theirs.result / len(frames):.2f} a frame"
    yield Row(f"HMM scoring, {dim} values", ours, "hmmlearn", theirs, agreement)


def measure(bench: Bench) -> Iterator[Row]:
    for dim, sequences in _tokens(bench).items():
        yield from _rows(dim, sequences)
