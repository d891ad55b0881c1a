"""Faults that both sides share, abstaining, and naming a speaker."""

import io

import numpy as np
import pytest
import soundfile

from sparsekit import SpeakerRecogniser
from sparsekit.features.resample import resample
from sparsekit.speaker.enrolment import abstaining, is_identified
from sparsekit.speaker.storage import load_model
from tests.speaker.voices import RATE, in_band, with_noise


def through_mp3(samples):
    file = io.BytesIO()
    settings = {"format": "MP3", "compression_level": 0.99, "bitrate_mode": "CONSTANT"}
    soundfile.write(file, resample(samples, RATE, 8000), 8000, **settings)
    file.seek(0)
    return resample(soundfile.read(file)[0], 8000, RATE)


def test_abstaining_keeps_the_order_and_stays_below_zero():
    scores = np.linspace(-30, 30, 601)

    unsure = abstaining(scores, True)

    assert unsure.max() < -0.01 and (np.diff(unsure) > 0).all() and (unsure <= scores).all()
    np.testing.assert_array_equal(abstaining(scores, False), scores)


def test_a_speaker_is_named_when_bayes_gives_even_odds():
    model, rng = load_model("default"), np.random.default_rng(0)
    for scores in (rng.normal(-2, 3, size) for size in rng.integers(1, 12, 200)):
        stranger = max(1 / 5, 1 / (len(scores) + 1))
        joint = np.exp(scores) * (1 - stranger) / len(scores)

        assert is_identified(model, scores, None) == (joint.max() / (joint.sum() + stranger) > 0.5)


@pytest.mark.parametrize(
    "change",
    [
        lambda clip: in_band(clip, 400, 3400),
        lambda clip: in_band(clip, 300, 3200),
        lambda clip: in_band(clip, 600, 8000),
        lambda clip: with_noise(clip, 15),
        lambda clip: clip.clip(-clip.std() / 2, clip.std() / 2),
        lambda clip: clip + clip.std() * np.sin(2 * np.pi * 100 * np.arange(len(clip)) / RATE),
        lambda clip: clip * np.resize([1, 0, 0], len(clip)),
        lambda clip: clip * (1.5 + np.sin(2 * np.pi * 30 * np.arange(len(clip)) / RATE)) / 2.5,
        through_mp3,
    ],
)
def test_real_strangers_are_not_let_in_by_a_fault_that_they_share(timit, change):
    clips = [list(map(change, own)) for own in timit.values()]
    recogniser = SpeakerRecogniser().fit([clip for own in clips for clip in own[:8]], np.repeat(list(timit), 8))

    accepted = recogniser.score([clip for own in clips for clip in own[8:]]) >= 2.5

    is_own = np.repeat(list(timit), 2)[:, None] == recogniser.classes_
    assert accepted[~is_own].mean() <= 0.02


@pytest.mark.parametrize(
    "change, cause",
    [
        (lambda clip: in_band(clip, 800, 8000), "lacks too much of the low frequencies"),
        (lambda clip: in_band(clip, 0, 1800), "lacks too much of the high frequencies"),
        (lambda clip: np.sign(clip - clip.mean()) / 2 * (abs(clip) > clip.std() / 8), "is too clipped"),
        (lambda clip: clip * np.resize([1, 0, 0], len(clip)), "is too distorted"),
    ],
)
def test_a_fault_beyond_the_calibration_is_named_and_holds_the_score_below_zero(voices, change, cause, caplog):
    own = list(map(change, next(iter(voices.values()))))

    scores = SpeakerRecogniser().enrol("a", own[:6]).score(own[8:9])

    assert -1000 < scores[0, 0] < 0 and f"X[0] against a: the speech {cause}" in caplog.text


def test_a_noisy_test_is_judged_against_a_clean_enrolment(timit):
    recogniser = SpeakerRecogniser()
    for name, own in timit.items():
        recogniser.enrol(name, own[:8])

    accepted = recogniser.score([with_noise(own[8], 15) for own in timit.values()]) >= 2.5

    assert accepted.diagonal().mean() >= 0.5 and accepted[~np.eye(len(timit), dtype=bool)].mean() <= 0.02


def test_a_score_does_not_depend_on_who_else_is_enrolled(voices):
    first, second, third, *_ = voices.values()
    alone = SpeakerRecogniser().enrol("a", first[:3])
    crowd = SpeakerRecogniser().enrol("b", [in_band(clip, 300, 3400) for clip in second[:3]]).enrol("a", first[:3])

    tests = [first[8], in_band(third[8], 300, 3400)]

    np.testing.assert_allclose(crowd.score(tests)[:, 1], alone.score(tests)[:, 0], atol=1e-5)
