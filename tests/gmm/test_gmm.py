import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import norm
from sklearn.mixture import GaussianMixture

from sparsekit.errors import SparsekitError
from sparsekit.gmm.adapt import TopScorer, map_offsets, supervector
from sparsekit.gmm.diag import DiagGmm
from sparsekit.gmm.sample import sample_frames
from sparsekit.gmm.stats import accumulate
from sparsekit.gmm.train import MStep, size_for, train_gmm

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def gmm(rng):
    return DiagGmm(rng.dirichlet(np.full(8, 5.0)), rng.normal(3, 1, (8, 4)), rng.uniform(0.5, 2, (8, 4)))


@pytest.fixture
def frames(rng):
    return rng.normal(3, 1.5, (700, 4)).astype(np.float32)


def log_joint(gmm, frames, means=None):
    densities = norm.logpdf(frames[:, None].astype(float), gmm.means if means is None else means, gmm.variances**0.5)
    return densities.sum(axis=2) + np.log(gmm.weights)


def test_likelihoods_and_posteriors_equal_the_closed_form(gmm, frames):
    joint = log_joint(gmm, frames)

    np.testing.assert_allclose(gmm.log_likelihoods(frames), logsumexp(joint, axis=1), atol=1e-4)
    np.testing.assert_allclose(gmm.posteriors(frames), np.exp(joint - logsumexp(joint, axis=1)[:, None]), atol=1e-5)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_one_pass_of_em_equals_scikit_learns(gmm, frames):
    start = {"weights_init": gmm.weights, "means_init": gmm.means, "precisions_init": 1 / gmm.variances}
    expected = GaussianMixture(8, covariance_type="diag", max_iter=1, reg_covar=0, **start).fit(frames.astype(float))

    found = MStep()(gmm, accumulate(gmm, [frames[:100], frames[100:]]))

    np.testing.assert_allclose(found.weights, expected.weights_, rtol=1e-4)
    np.testing.assert_allclose(found.means, expected.means_, rtol=1e-4)
    np.testing.assert_allclose(found.variances, expected.covariances_, rtol=1e-4)


def test_training_finds_planted_clusters(rng):
    centres = rng.normal(0, 4, (5, 39))
    frames = centres[rng.integers(5, size=6000)] + rng.normal(size=(6000, 39))

    gmm = train_gmm(frames.astype(np.float32), 5)

    assert np.abs(centres[:, None] - gmm.means).max(axis=2).min(axis=1).max() < 0.2
    np.testing.assert_allclose(gmm.variances, 1, atol=0.2)


def test_more_passes_never_lower_the_likelihood(rng):
    frames = rng.exponential(size=(400, 3)) ** 2

    likelihoods = [train_gmm(frames, 12, num_iters=passes).log_likelihoods(frames).mean() for passes in range(25)]

    assert np.diff(likelihoods).min() > -0.01
    assert likelihoods[-1] > likelihoods[0]


def test_float32_frames_of_mean_1000_and_deviation_a_tenth_give_their_variance(rng):
    frames = rng.normal(1000, 0.1, (1000, 2)).astype(np.float32)

    np.testing.assert_allclose(train_gmm(frames, 1).variances[0], frames.astype(float).var(axis=0), rtol=1e-4)


def test_tight_clusters_far_apart_keep_their_variances_in_float32(rng):
    frames = np.concatenate([rng.normal(centre, 0.3, (500, 1)) for centre in (0, 9999)]).astype(np.float32)
    start = DiagGmm(np.full(2, 0.5), np.array([[0.0], [9999.0]]), np.ones((2, 1)))

    found = MStep()(start, accumulate(start, [frames]))

    np.testing.assert_allclose(found.variances[:, 0], frames.astype(float).reshape(2, -1).var(axis=1), rtol=1e-4)


@pytest.mark.parametrize("count, dim", [(1, 39), (3, 400), (500, 400), (6000, 13)])
def test_few_frames_sparse_codes_and_constant_columns_give_a_finite_mixture(rng, count, dim):
    frames = (3000 * rng.normal(size=(count, dim)) * (rng.random((count, dim)) < 0.2)).astype(np.float32)
    frames[:, :2] = 0, 7.3

    gmm = train_gmm(frames, 5)

    assert gmm.means.shape == (5, dim)
    assert np.isfinite(gmm.log_likelihoods(frames)).all()
    np.testing.assert_allclose(gmm.posteriors(frames).sum(axis=1), 1, rtol=1e-5)


def test_features_of_another_size_are_refused_with_both_sizes(gmm):
    with pytest.raises(SparsekitError, match=r"have 7 values.* on 4"):
        gmm.posteriors(np.zeros((3, 7)))


def test_map_means_follow_the_relevance_formula(gmm, frames):
    posteriors = np.exp(log_joint(gmm, frames) - logsumexp(log_joint(gmm, frames), axis=1)[:, None])
    expected = (posteriors.T @ frames + 16 * gmm.means) / (posteriors.sum(axis=0)[:, None] + 16)

    offsets = map_offsets(gmm, accumulate(gmm, [frames]))

    np.testing.assert_allclose(gmm.means + offsets * gmm.variances**0.5, expected, atol=1e-5)


def test_supervector_distance_is_twice_the_papers_bound_on_divergence(gmm, rng):
    first, second = rng.normal(size=(2, 8, 4))
    gap = (first - second) * gmm.variances**0.5
    bound = 0.5 * gmm.weights @ (gap**2 / gmm.variances).sum(axis=1)

    assert np.sum((supervector(gmm, first) - supervector(gmm, second)) ** 2) == pytest.approx(2 * bound, rel=1e-5)


@pytest.mark.parametrize("top", [1, 5, 8])
def test_top_scoring_equals_scoring_the_backgrounds_best_components_directly(gmm, frames, rng, top):
    offsets = rng.normal(0, 0.5, (3, 8, 4)).astype(np.float32)
    offsets[0] = 0
    best = np.argsort(-log_joint(gmm, frames), axis=1)[:, :top]

    def likelihood(means):
        return logsumexp(np.take_along_axis(log_joint(gmm, frames, means), best, axis=1), axis=1).mean()

    expected = [likelihood(gmm.means + each * gmm.variances**0.5) - likelihood(gmm.means) for each in offsets]

    np.testing.assert_allclose(TopScorer(gmm, offsets, top)(frames), expected, atol=1e-5)


def test_a_sample_of_a_stream_is_uniform_and_does_not_depend_on_its_cuts():
    frames = np.arange(20000.0)[:, None]

    sample, total = sample_frames(np.array_split(frames, 300), 2000, seed=0)

    assert total == 20000
    assert len(np.unique(sample)) == 2000
    assert np.abs(np.histogram(sample, 4, (0, 20000))[0] - 500).max() < 70
    np.testing.assert_array_equal(sample, sample_frames([frames], 2000, seed=0)[0])


@pytest.mark.parametrize("count, expected", [(1_440_000, 2048), (145_000, 128), (10, 1)])
def test_a_mixture_is_sized_to_its_frames(count, expected):
    assert size_for(count, 2048, 600) == expected


def test_values_whose_squares_overflow_are_refused_and_those_just_below_train():
    frames = np.random.default_rng(0).uniform(-1, 1, (6000, 3)).astype(np.float32)
    assert np.isfinite(train_gmm(frames * 9e15, 4, num_iters=2).variances).all()
    with pytest.raises(SparsekitError, match="past 1e\\+16"):
        train_gmm(frames * 1e20, 4)
