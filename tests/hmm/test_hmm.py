import itertools

import numpy as np
import pytest
from hmmlearn.hmm import GMMHMM
from scipy.special import logsumexp
from scipy.stats import norm
from sklearn.base import clone

from sparsekit.hmm.aligner import Graph, train_monophones
from sparsekit.hmm.chain import batched, train_chain
from sparsekit.hmm.estimator import LeftToRightHMM


def steps(rng, count=60, dim=3):
    """Sequences that pass through the levels 0, 5 and 10."""
    levels = (np.repeat([0.0, 5.0, 10.0], rng.integers(4, 12, 3)) for _ in range(count))
    return [level[:, None] + rng.normal(size=(len(level), dim)) for level in levels]


def fitted(sequences, **options):
    return LeftToRightHMM(**{"n_components": 3, "n_mix": 2} | options).fit(
        np.vstack(sequences), list(map(len, sequences))
    )


def stock_twin(model, **options):
    twin = GMMHMM(model.n_components, model.n_mix, init_params="", **options)
    for name in ("startprob_", "transmat_", "weights_", "means_", "covars_"):
        setattr(twin, name, getattr(model, name).copy())
    return twin


def test_training_finds_planted_states_and_durations():
    model = fitted(steps(np.random.default_rng(0)))
    np.testing.assert_allclose(np.einsum("sm,smd->sd", model.weights_, model.means_).mean(axis=1), [0, 5, 10], atol=0.1)
    np.testing.assert_allclose(1 / (1 - model.transmat_.diagonal()[:2]), 7.5, atol=0.7)


def test_the_score_sums_every_path_that_ends_in_the_last_state():
    rng = np.random.default_rng(1)
    model, frames = fitted(steps(rng)), rng.normal(3, 1, (6, 3))
    densities = norm.logpdf(frames[:, None, None], model.means_, np.sqrt(model.covars_)).sum(axis=3)
    emissions = logsumexp(densities + np.log(model.weights_), axis=2)
    paths = [p for p in itertools.product(range(3), repeat=6) if (p[0], p[-1]) == (0, 2) and set(np.diff(p)) <= {0, 1}]
    totals = [emissions[range(6), p].sum() + np.log(model.transmat_[p[:-1], p[1:]]).sum() for p in paths]
    assert model.score(frames) == pytest.approx(logsumexp(totals), rel=1e-5)
    assert model.score_samples(frames)[0] == pytest.approx(logsumexp(totals), rel=1e-5)
    assert tuple(model.predict(frames)) == paths[np.argmax(totals)]


def test_a_baum_welch_iteration_equals_hmmlearn_s():
    sequences = steps(np.random.default_rng(2))  # these end in the last state whether or not it is forced
    frames, lengths = np.vstack(sequences), list(map(len, sequences))
    before, after = (fitted(sequences, n_iter=iterations) for iterations in (3, 4))
    stock = stock_twin(before, n_iter=1)
    assert before.score(frames, lengths) == pytest.approx(stock.score(frames, lengths), rel=1e-5)
    stock.fit(frames, lengths)
    for name in ("transmat_", "weights_", "means_"):
        np.testing.assert_allclose(getattr(after, name), getattr(stock, name), atol=1e-3)
    # hmmlearn takes its variances about the old means.
    np.testing.assert_allclose(after.covars_ + (after.means_ - before.means_) ** 2, stock.covars_, atol=2e-3)


def test_decoding_ends_in_the_last_state_and_short_units_are_stretched():
    model = fitted(steps(np.random.default_rng(3)))
    assert list(model.predict(np.zeros((5, 3)))) == [0, 0, 0, 1, 2]
    assert list(model.predict(np.zeros((4, 3)), [1, 3])) == [2, 0, 1, 2]
    assert model.score(np.ones((1, 3))) == pytest.approx(model.score(np.ones((3, 3))))


def test_the_model_clones_and_samples_as_hmmlearn_s_do():
    model = fitted(steps(np.random.default_rng(4)))
    frames, states = model.sample(200, random_state=0)
    assert np.abs(frames[states == 2].mean() - 10) < 0.3
    assert clone(model).get_params() == model.get_params()


@pytest.mark.parametrize(("count", "length"), [(1, 1), (100, 5), (40, 30)])
def test_sparse_codes_with_a_zero_column_give_a_finite_model(count, length):
    rng = np.random.default_rng(0)
    codes = rng.normal(size=(count, length, 8)) * (rng.random((count, length, 8)) < 0.2)
    codes[:, :, 0] = 0
    model = fitted(list(codes.astype(np.float32)), n_components=5, n_mix=3)
    assert all(np.isfinite(each).all() for each in (model.means_, model.covars_, model.weights_))
    assert model.covars_.min() > 1e-5 and np.isfinite(model.score(rng.normal(size=(9, 8))))
    np.testing.assert_allclose(model.transmat_.sum(axis=1), 1)


def test_float32_frames_with_a_large_mean_get_the_right_variance():
    rng = np.random.default_rng(0)
    sequences = list(rng.normal(1000, 0.1, (50, 40, 2)).astype(np.float32))
    chain = train_chain(sequences, 1, 1, rng)
    np.testing.assert_allclose(chain.states.variances, 0.01, rtol=0.1)
    assert np.isfinite(chain.log_likelihoods(next(batched(sequences, 1)))).all()


def test_the_aligner_finds_planted_boundaries_and_pronunciations_from_a_flat_start():
    rng = np.random.default_rng(0)
    sounds = np.column_stack([[-8, 4, 4, 4, 4], 6 * np.eye(5)])
    features, graphs, planted = [], [], []
    for _ in range(80):
        first, second, third = rng.permutation(4)[:3] + 1
        lengths = rng.integers(6, 14, 5)
        features.append(
            np.repeat(sounds[[0, first, second, third, 0]], lengths, axis=0) + rng.normal(size=(lengths.sum(), 6))
        )
        graphs.append(Graph([[[first, second]], [[third], [first, first]]]))
        planted.append(np.cumsum(lengths)[:4])
    model = train_monophones(features, graphs, 5, rng)
    found = [graph.align(model, frames) for graph, frames in zip(graphs, features, strict=True)]
    assert all([phone.word for phone in phones] == [0, 0, 1] for phones in found)
    edges = [[phones[0].start, *(phone.end for phone in phones)] for phones in found]
    assert np.mean(np.abs(np.subtract(edges, planted)) <= 1) > 0.9
    assert graphs[0].align(model, features[0][:8]) is None
