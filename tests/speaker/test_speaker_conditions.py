"""Faults that both sides share, abstaining, and naming a speaker."""

import numpy as np

from sparsekit.speaker.enrolment import abstaining, is_identified
from sparsekit.speaker.storage import load_model


def test_abstaining_keeps_the_order_and_stays_below_zero():
    scores = np.linspace(-30, 30, 601)

    unsure = abstaining(scores, True)

    assert unsure.max() < -0.01 and (np.diff(unsure) > 0).all() and (unsure <= scores).all()
    np.testing.assert_array_equal(abstaining(scores, False), scores)


def test_a_speaker_is_named_when_bayes_gives_even_odds():
    model, rng = load_model("default"), np.random.default_rng(0)
    for scores in (rng.normal(0, 3, size) for size in rng.integers(1, 8, 200)):
        joint = np.exp(scores) / (2 * len(scores))

        assert is_identified(model, scores, None) == (joint.max() / (joint.sum() + 0.5) > 0.5)
