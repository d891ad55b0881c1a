from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import binomtest
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import orthogonal_mp
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import NearestNeighbors

from sparsekit.errors import SparsekitError
from sparsekit.features.waveforms import read_waveforms
from sparsekit.gmm.diag import DiagGmm
from sparsekit.linear.kernel_ridge import RIDGE, fit_kernel_ridge, kernel_ridge_scores
from sparsekit.linear.lda import lda_statistics, solve_lda
from sparsekit.linear.optimisers import Adam, Muon, orthogonalised
from sparsekit.linear.whitening import fit_whitening
from sparsekit.report.accuracy import mcnemar_p, wilson_half_width
from sparsekit.units.classifier import Classifier
from sparsekit.units.data import units_of_clips, units_of_samples
from sparsekit.units.settings import Settings
from sparsekit.units.streams import mfcc_stream, raw_stream
from sparsekit.units.systems.class_specific import ClassSpecific
from sparsekit.units.systems.exemplars import Exemplars, _least
from sparsekit.units.systems.matching_kernel import _kernel
from sparsekit.units.systems.pooled.patches import SCALES
from sparsekit.units.systems.pooled.two_layer import TwoLayerCoder, partial_whitener
from sparsekit.units.systems.registry import SYSTEMS
from sparsekit.units.training import draw_shots

RATE = 4000  # raw frames of 100 samples keep the dictionaries small
QUICK = Settings(mfcc={"num_mel_bins": 15}, num_clusters=2, max_updates=60)


def units_of(waveforms):
    return units_of_clips(list(read_waveforms(waveforms, RATE, RATE)), RATE)


def glides(rng, count):
    """Three classes: a tone that rises, falls or stays, in noise."""
    labels, time = np.arange(count) % 3, np.arange(700) / RATE
    slopes = np.array([2500, -2500, 0])[labels, None]
    phases = 2 * np.pi * (rng.normal(900, 30, (count, 1)) + slopes * (time - 0.175)) * time
    tones = np.sin(phases + rng.uniform(0, 7, (count, 1))) * np.hanning(700)
    units = units_of(0.1 * tones + rng.normal(0, 0.003, tones.shape))
    return replace(units, labels=labels, speakers=np.arange(count) // 9)


def accuracy(name, train, test):
    model = Classifier.train(name, QUICK, train, list("abc"))
    return np.mean(model.probabilities(replace(test, labels=0 * test.labels)).argmax(axis=1) == test.labels)


@pytest.mark.parametrize("name", SYSTEMS)
def test_a_system_learns_true_labels_and_falls_to_chance_on_shuffled_ones(name):
    rng = np.random.default_rng(0)
    train, test = glides(rng, 54), glides(rng, 90)
    assert accuracy(name, train, test) > 0.55
    # Each true class gets every label equally often, so the labels carry nothing.
    shuffled = np.empty(54, int)
    for label in range(3):
        shuffled[train.labels == label] = rng.permutation(18) % 3
    assert accuracy(name, replace(train, labels=shuffled), test) < 0.55


@pytest.mark.parametrize("name", SYSTEMS)
def test_classes_of_one_tiny_or_silent_unit_give_finite_probabilities(name):
    rng = np.random.default_rng(0)
    units = units_of([rng.normal(0, 0.1, 30), np.zeros(400), rng.normal(0, 0.1, 900)])
    model = Classifier.train(name, QUICK, replace(units, labels=np.arange(3)), list("abc"))
    np.testing.assert_allclose(model.probabilities(units).sum(axis=1), 1)


def test_a_unit_gets_the_frames_centred_in_it_or_else_the_nearest():
    samples = np.arange(16000, dtype=np.float32)
    units = units_of_samples([samples], 16000, np.array([[0, 0.1, 0.15], [0, 0.2035, 0.2045], [0, 0.995, 1]]))
    centres = [frames[:, 200] / 16000 for frames in units.frames(raw_stream({}))]
    np.testing.assert_allclose(np.concatenate(centres), [0.1025, 0.1125, 0.1225, 0.1325, 0.1425, 0.2025, 0.9825])


def test_equal_evidence_is_decided_by_the_class_priors():
    units = glides(np.random.default_rng(0), 1)[[0, 0, 0, 0]]
    model = Classifier.train("mfcc", QUICK, replace(units, labels=np.array([0, 1, 1, 1])), ["rare", "common"])
    ((rare, common),) = model.probabilities(units[[0]])
    assert np.log(common / rare) * 17.5 == pytest.approx(np.log(3), abs=1e-2)  # evidence is per 10 ms


def test_paper_1_codes_a_raw_frame_by_omp_on_the_dictionary_of_the_nearest_mfcc_mean():
    rng = np.random.default_rng(0)
    system, units = ClassSpecific(replace(QUICK, num_clusters=5)), glides(rng, 150)
    dictionary = system.fit_front_end(units, 0, rng)
    assert dictionary["atoms"].shape == (5, 100, 100) and dictionary["means"].shape == (5, 39)
    (points,), (frames,) = (units[[1]].frames(stream) for stream in system.streams)
    (codes,) = system.observations(units[[1]], lambda _: dictionary, 0, is_training=False)
    for point, frame, code in zip(points, frames, codes, strict=True):
        atoms = dictionary["atoms"][np.linalg.norm(dictionary["means"] - point, axis=1).argmin()].astype(float)
        np.testing.assert_allclose(code, orthogonal_mp(atoms.T, frame.astype(float), n_nonzero_coefs=50), atol=0.05)


def test_the_gap_rule_leaves_out_frames_between_two_clusters(monkeypatch):
    planted = DiagGmm(np.array([0.5, 0.5]), np.array([[-1.5], [1.5]]), np.ones((2, 1)))
    monkeypatch.setattr("sparsekit.units.systems.class_specific.train_gmm", lambda *_, **__: planted)
    points = np.linspace(-3, 3, 6001)[:, None]
    _, (left, right) = ClassSpecific(Settings(num_clusters=2))._cluster(points, 0)
    # Posteriors of 0.75 and 0.25 lie where 3x = ln 3.
    np.testing.assert_allclose([points[left].max(), points[right].min()], [-np.log(3) / 3, np.log(3) / 3], atol=2e-3)


def test_more_non_zeros_than_atoms_is_refused_before_any_work():
    with pytest.raises(SparsekitError, match="401 of 400"):
        ClassSpecific(Settings(sparsity=401)).check(16000)


def test_sr_nn_never_rebuilds_a_training_frame_from_its_own_speaker():
    rng = np.random.default_rng(0)
    system, units = Exemplars(replace(QUICK, sparsity=1)), glides(rng, 27)
    pool, frames = system.fit_front_end(units, 0, rng), np.vstack(units.frames(mfcc_stream(QUICK.mfcc)))
    as_test, as_training = (
        np.vstack(system.observations(units, lambda _: pool, 0, is_training=t)) for t in (False, True)
    )
    np.testing.assert_allclose(as_test, frames, atol=1e-3)
    assert np.abs(as_training - frames).max(axis=1).min() > 0.1


def test_nearest_neighbours_and_the_matching_kernel_equal_scikit_learn_s():
    rng = np.random.default_rng(0)
    pool, frames = rng.normal(size=(900, 4)), rng.normal(size=(20, 4))
    found = _least(np.square(frames[:, None] - pool).sum(axis=2), 7)
    np.testing.assert_array_equal(
        np.sort(found), np.sort(NearestNeighbors(n_neighbors=7).fit(pool).kneighbors(frames)[1])
    )
    first, second = rng.normal(0, 0.4, (2, 3, 200, 4))
    expected = np.mean([rbf_kernel(x, y, gamma=1) for x, y in zip(first, second, strict=True)], axis=0)
    np.testing.assert_allclose(_kernel(first, second), expected, atol=1e-6)


def test_accuracy_statistics_equal_scipy_s():
    interval = binomtest(85, 100).proportion_ci(method="wilson")
    assert wilson_half_width(0.85, 100) == pytest.approx((interval.high - interval.low) / 2)
    first, second = np.repeat([[True, True, False], [True, False, True]], [50, 12, 3], axis=1)
    assert mcnemar_p(first, second) == pytest.approx(binomtest(3, 15).pvalue)


def test_lda_from_summed_shards_equals_scikit_learn_s_even_far_from_the_origin():
    rng = np.random.default_rng(0)
    labels = np.sort(np.arange(900) % 3)
    vectors = (1000 + rng.normal(size=(900, 6)) @ rng.normal(size=(6, 6)) + np.eye(6)[labels] / 3).astype(np.float32)
    lda = solve_lda((lda_statistics([(vectors[rows], labels[rows])]) for rows in np.split(np.arange(900), 4)), 0.0)
    expected = LinearDiscriminantAnalysis("lsqr").fit(vectors.astype(float), labels).predict_proba(vectors)
    np.testing.assert_allclose(softmax(vectors @ lda["weights"] + lda["bias"], axis=1), expected, atol=5e-3)


def test_the_coder_s_gradients_equal_finite_differences():
    rng = np.random.default_rng(0)
    _, weights, bounds = SCALES["long"].grid.place(np.array([[0.0, 50], [100, 400]]))
    slides = rng.standard_normal((6, bounds[-1], 48), np.float32)
    coder = TwoLayerCoder.start(partial_whitener(np.vstack(slides)), np.vstack(slides), 3, rng)
    coding = coder.encode(slides, weights, bounds)
    errors = rng.standard_normal(coding.pooled.shape, np.float32)
    gradients = coder.gradients(slides, weights, bounds, coding, errors)
    for name, gradient in zip(("first_atoms", "thresholds", "second_atoms"), gradients, strict=True):
        step = 2e-4 * gradient / np.linalg.norm(gradient)
        up, down = (replace(coder, **{name: getattr(coder, name) + sign * step}) for sign in (1, -1))
        change = (up.encode(slides, weights, bounds).pooled - down.encode(slides, weights, bounds).pooled) * errors
        assert change.sum() == pytest.approx(2 * (gradient * step).sum(), rel=0.03)


def test_pooling_windows_average_over_the_thirds_and_edges_of_a_unit():
    times, weights, bounds = SCALES["middle"].grid.place(np.array([[1000.0, 1300], [0, 60]]))
    np.testing.assert_allclose(times[: bounds[1]] @ weights[: bounds[1]], [1050, 1150, 1250, 1000, 1300], atol=9)
    np.testing.assert_allclose(weights[bounds[1] :].sum(axis=0), 1, rtol=1e-5)


def test_kernel_ridge_on_all_exemplars_equals_scikit_learn_s():
    rng = np.random.default_rng(0)
    (vectors, new), labels = rng.standard_normal((2, 90, 20), np.float32), np.arange(90) % 3
    arrays = fit_kernel_ridge(vectors, [(vectors[:50], labels[:50]), (vectors[50:], labels[50:])], 3)
    first, second = (
        (each - vectors.mean(0)) / np.linalg.norm(each - vectors.mean(0), axis=1)[:, None] for each in (vectors, new)
    )
    expected = KernelRidge(alpha=RIDGE, kernel="rbf", gamma=0.5).fit(first, np.eye(3)[labels]).predict(second)
    np.testing.assert_allclose(kernel_ridge_scores(arrays, new), expected, atol=0.03)


def test_full_whitening_equals_scikit_learn_s_and_partial_whitening_keeps_unit_mean_variance():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(5000, 6)) @ rng.normal(size=(6, 6))
    expected = PCA(4, whiten=True).fit_transform(rows)
    np.testing.assert_allclose(np.abs(fit_whitening(rows, 4).apply(rows)), np.abs(expected), atol=2e-3)
    assert fit_whitening(rows, 4, exponent=0.25).apply(rows).var(axis=0).mean() == pytest.approx(1, abs=1e-4)


def test_newton_schulz_keeps_the_singular_vectors_and_brings_the_values_near_one():
    matrix = np.random.default_rng(0).normal(size=(8, 30))
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    inner = left.T @ orthogonalised(matrix / np.linalg.norm(matrix)) @ right.T
    np.testing.assert_allclose(inner, np.diag(inner.diagonal()), atol=1e-9)
    assert inner.diagonal().min() > 0.65 and inner.diagonal().max() < 1.25


@pytest.mark.parametrize("optimiser", [Adam, Muon])
def test_an_optimiser_reaches_the_least_squares_solution(optimiser):
    rng = np.random.default_rng(0)
    inputs, targets = rng.standard_normal((50, 4), np.float32), rng.standard_normal((50, 6), np.float32)
    weights = np.zeros((4, 6), np.float32)
    stepper = optimiser(weights, weight_decay=0)
    for learning_rate in np.linspace(0.02, 0, 600).tolist():
        stepper.step(inputs.T @ (inputs @ weights - targets), learning_rate)
    np.testing.assert_allclose(weights, np.linalg.lstsq(inputs, targets)[0], atol=2e-3)


def test_shots_are_so_many_of_each_class_and_differ_by_seed():
    units = glides(np.random.default_rng(0), 60)[np.r_[0:60:3, 1:60:3, 2:8:3]]
    first, second = (draw_shots(units, 5, [seed]) for seed in range(2))
    assert np.bincount(first.labels).tolist() == [5, 5, 2] and set(first.recordings) != set(second.recordings)
