"""From similarities to log-likelihood ratios."""

import numpy as np
import pytest

from sparsekit.speaker.calibration import (
    FAULTS,
    faults_beyond,
    fit_bounds,
    fit_calibration,
    log_likelihood_ratios,
    wary,
)


def fitted(likeness):
    """Only the learned similarity tells, and a fault halves its gap and raises it for all."""
    rng, count = np.random.default_rng(0), 40000
    is_target, is_faulty = rng.random((2, count)) < [[0.2], [0.5]]
    similarities = rng.normal(0, 0.1, (count, 3))
    similarities[:, 2] += np.where(is_faulty, 0.3 + 0.1 * is_target, 0.2 * is_target)
    similarities = similarities[:, [2, 1, 2, 2]]  # so that every judge hears it
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sparsekit.speaker.calibration._SHARED_LIKENESS", np.full(4, likeness))
        return fit_calibration(similarities, 1.0 * is_faulty[:, None], is_target, np.zeros(count, bool), np.ones(count))


@pytest.fixture(scope="module")
def planted():
    return fitted(likeness=0)


def scores(arrays, values, fault):
    similarities = np.column_stack([values, np.zeros(len(values)), values, values])
    return log_likelihood_ratios(arrays, similarities, np.full((len(values), 1), fault))


def test_calibration_recovers_the_ratio_of_two_gaussians_in_each_condition(planted):
    values = np.array([0.0, 0.1, 0.25])

    np.testing.assert_allclose(scores(planted, values, 0), 20 * (values - 0.1), atol=0.15)
    np.testing.assert_allclose(scores(planted, values + 0.3, 1), 10 * (values - 0.05), atol=0.15)


def test_shared_likeness_raises_the_bar(planted):
    assert scores(fitted(likeness=1), [0.25], 0) < scores(planted, [0.25], 0) - 0.5


def test_neither_the_statistics_nor_the_learned_embedding_can_carry_a_score_alone():
    rng, is_target = np.random.default_rng(0), np.arange(20000) < 4000
    similarities, nothing = rng.normal(np.outer(is_target, [0.3, 0.1, 0.3, 0.3]), 0.1), np.zeros((20000, 1))
    arrays = fit_calibration(similarities, nothing, is_target, np.zeros(20000, bool), np.ones(20000))

    *alone, agreed = log_likelihood_ratios(arrays, np.array([[3.0, 0, 0, 0], [0, 0, 3, 3], [0.5] * 4]), nothing[:3])

    assert max(alone) < 0 and agreed > 2.5


def test_wariness_lowers_only_scores_above_zero_and_keeps_their_order(planted):
    ratios = np.linspace(-5, 9, 141)

    together, apart = (wary(planted, ratios, np.full(len(ratios), relief)) for relief in (0, 0.5))

    assert (np.diff(together) > 0).all() and ratios[-1] - together[-1] == pytest.approx(planted["wariness"])
    np.testing.assert_array_equal(together < ratios, ratios > 0)
    assert together[-1] < apart[-1] < ratios[-1]


def test_a_fault_worse_than_any_in_training_counts_as_the_worst(planted):
    np.testing.assert_array_equal(scores(planted, [0.5], 1), scores(planted, [0.5], 40))


def test_one_side_must_be_worse_than_two_to_fall_outside_the_calibration():
    measures = np.random.default_rng(0).normal(size=(50000, len(FAULTS)))
    usual, odd, extreme = (np.eye(len(FAULTS))[:1] * deviations for deviations in (0, 2.7, 4))

    bounds = fit_bounds(measures)

    found = [faults_beyond(bounds, *sides)[0].nonzero()[0].tolist() for sides in ((odd, usual), (odd, odd))]
    assert found == [[], [0]] and faults_beyond(bounds, usual, extreme)[0, 0]
