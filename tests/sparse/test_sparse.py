import numpy as np
import pytest
from scipy.signal import lfilter
from sklearn.decomposition import PCA
from sklearn.linear_model import Lasso, orthogonal_mp
from sklearn.utils.estimator_checks import check_estimator

from sparsekit.errors import SparsekitError
from sparsekit.sparse.dictionaries import learn
from sparsekit.sparse.estimator import DictionaryCoder
from sparsekit.sparse.lasso import lasso_codes, learn_lasso_dictionary
from sparsekit.sparse.learning import ksvd_update
from sparsekit.sparse.omp import omp
from sparsekit.sparse.orthonormal import largest_projections
from sparsekit.sparse.spherical import unit_rows


@pytest.mark.parametrize("seed", range(12))
def test_omp_equals_scikit_learn_s(seed):
    rng = np.random.default_rng(seed)
    dim, size = rng.integers(8, 70, 2)
    sparsity = int(rng.integers(1, min(dim, size)))
    atoms, frames = unit_rows(rng.normal(size=(size, dim))), rng.normal(size=(300, dim))
    expected = orthogonal_mp(atoms.T, frames.T, n_nonzero_coefs=sparsity).T
    np.testing.assert_allclose(omp(frames, atoms, sparsity), expected, atol=1e-8)
    np.testing.assert_allclose(omp(frames, np.tile(atoms, (300, 1, 1)), sparsity), expected, atol=1e-8)


@pytest.mark.parametrize(("size", "sparsity"), [(65, 65), (96, 64), (131, 97), (400, 200)])
def test_long_pursuits_on_alike_atoms_equal_scikit_learn_s(size, sparsity):
    rng = np.random.default_rng(size)
    atoms, frames = (unit_rows(lfilter([1], [1, -0.9], rng.normal(size=(count, 250)))) for count in (size, 6))
    expected = orthogonal_mp(atoms.T, frames.T, n_nonzero_coefs=sparsity).T
    np.testing.assert_allclose(omp(frames, atoms, sparsity), expected, atol=1e-8)
    np.testing.assert_allclose(omp(frames, np.tile(atoms, (6, 1, 1)), sparsity), expected, atol=1e-8)


def test_omp_tells_apart_atoms_that_float32_cannot():
    rng = np.random.default_rng(0)
    atoms, frames = unit_rows(rng.normal(size=(40, 30))), rng.normal(size=(100, 30))
    atoms = unit_rows(np.vstack([atoms, atoms + 1e-8 * rng.normal(size=atoms.shape)]))
    expected = orthogonal_mp(atoms.T, frames.T, n_nonzero_coefs=10).T
    np.testing.assert_allclose(omp(frames, atoms, 10), expected, atol=1e-8)


@pytest.mark.parametrize("sparsity", [5, 70])
def test_omp_codes_quiet_frames_as_loud_ones_and_zero_frames_as_zero(sparsity):
    rng = np.random.default_rng(0)
    atoms, frame = unit_rows(rng.normal(size=(90, 80))), rng.normal(size=80).astype(np.float32)
    loud, quiet, zero = omp(np.outer([1, 2.0**-200, 0], frame), atoms, sparsity)
    np.testing.assert_allclose(quiet * 2.0**200, loud)
    assert np.count_nonzero(loud) == sparsity and not zero.any()


@pytest.mark.parametrize("copies", [1, 20])
def test_omp_stops_when_only_dependent_atoms_are_left(copies):
    atoms = np.tile([[1.0, 0, 0], [1, 0, 0], [0, 1, 0], [0.6, 0.8, 0]], (copies, 1))
    np.testing.assert_allclose(omp(np.array([[3.0, -1, 7]]), atoms, len(atoms)) @ atoms, [[3, -1, 0]], atol=1e-12)


def test_the_short_cut_on_orthonormal_atoms_is_omp():
    rng = np.random.default_rng(0)
    atoms, frames = np.linalg.qr(rng.normal(size=(40, 40)))[0], rng.normal(size=(600, 40))
    expected = orthogonal_mp(atoms.T, frames.T, n_nonzero_coefs=20).T
    np.testing.assert_allclose(largest_projections(frames, atoms, 20), expected, atol=1e-12)
    np.testing.assert_array_equal(largest_projections(np.array([[1.0, -2, 1, 1]]), np.eye(4), 2), [[1, -2, 0, 0]])


@pytest.mark.parametrize("code", [omp, largest_projections])
def test_impossible_coding_is_refused_with_both_numbers(code):
    with pytest.raises(SparsekitError, match="5 of 4 atoms"):
        code(np.ones((1, 4)), np.eye(4), 5)
    with pytest.raises(SparsekitError, match="3 values, but the atoms 4"):
        code(np.ones((1, 3)), np.eye(4), 2)


@pytest.mark.parametrize("count", [8, 500])
def test_pca_atoms_are_scikit_learn_s(count):
    rng = np.random.default_rng(0)
    frames = rng.normal(size=(count, 20)) @ rng.normal(size=(20, 20))
    np.testing.assert_allclose(learn("pca", frames, 1, rng)[:7], PCA(7).fit(frames).components_, atol=1e-8)


def test_gad_takes_the_sparsest_residual_each_time():
    frames = np.random.default_rng(0).laplace(size=(50, 6))
    residual = frames.copy()
    for atom in learn("gad", frames, 1, None)[:5]:
        residual = residual[np.linalg.norm(residual, axis=1) > 1e-8]
        expected = min(unit_rows(residual), key=lambda row: np.abs(row).sum())
        np.testing.assert_allclose(atom, expected, atol=1e-10)
        residual -= np.outer(residual @ expected, expected)


@pytest.mark.parametrize("method", ["pca", "gad", "ksvd", "mod"])
@pytest.mark.parametrize("frames", [np.zeros((40, 12)), np.ones((40, 12)), np.arange(24.0).reshape(2, 12)])
def test_too_few_distinct_frames_still_give_a_whole_dictionary(method, frames):
    atoms = learn(method, frames, 6, np.random.default_rng(0))
    products = atoms @ atoms.T
    np.testing.assert_allclose(
        products if method in ("pca", "gad") else np.diag(products.diagonal()), np.eye(12), atol=1e-9
    )


@pytest.mark.parametrize("method", ["ksvd", "mod"])
def test_learners_find_planted_atoms_even_when_every_weight_is_negative(method):
    rng = np.random.default_rng(0)
    planted = unit_rows(rng.normal(size=(30, 40)))
    frames = -rng.uniform(0.5, 2, (300, 1)) * planted[rng.integers(30, size=300)] + rng.normal(0, 0.05, (300, 40))
    found = DictionaryCoder(method, n_atoms=40, sparsity=1).fit(frames).atoms_
    assert np.mean(np.abs(planted @ found.T).max(axis=1) > 0.97) >= 0.75


def test_a_ksvd_sweep_follows_the_published_steps_for_weights_of_both_signs():
    rng = np.random.default_rng(0)
    frames, atoms = rng.normal(size=(60, 8)), unit_rows(rng.normal(size=(10, 8)))
    codes = omp(frames, atoms, 3)
    expected, weights = atoms.copy(), codes.copy()
    for j in range(10):
        users = weights[:, j] != 0
        error = frames[users] - weights[users] @ expected + np.outer(weights[users, j], expected[j])
        expected[j] = unit_rows(weights[None, users, j] @ error)
        weights[users, j] = error @ expected[j]
    residual = ksvd_update(frames, codes, atoms)
    np.testing.assert_allclose(atoms, expected, atol=1e-10)
    np.testing.assert_allclose(residual, frames - weights @ expected, atol=1e-10)


def test_lasso_codes_equal_scikit_learn_s():
    rng = np.random.default_rng(0)
    atoms, rows = unit_rows(rng.normal(size=(24, 16))), rng.normal(size=(5, 16))
    expected = Lasso(0.5 / 16, fit_intercept=False, tol=1e-12, max_iter=10**5).fit(atoms.T, rows.T).coef_
    np.testing.assert_allclose(lasso_codes(rows, atoms, 0.5, steps=3000), expected, atol=1e-6)


def test_the_lasso_penalty_is_tuned_to_the_density_asked_for():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(1500, 16)).astype(np.float32)
    atoms, penalty = learn_lasso_dictionary(rows, 32, 0.3, rng)
    assert np.mean(lasso_codes(rows, atoms, penalty) != 0) == pytest.approx(0.3, abs=0.02)


@pytest.mark.parametrize("method", ["pca", "ksvd"])
def test_the_coder_follows_scikit_learn_s_conventions(method):
    results = check_estimator(DictionaryCoder(method), on_fail=None, on_skip=None)
    assert len(results) > 30 and [each["check_name"] for each in results if each["status"] == "failed"] == []
