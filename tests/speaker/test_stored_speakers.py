"""Stored speaker models of every version."""

import shutil

import numpy as np
import pytest

from sparsekit import SpeakerRecogniser
from sparsekit.features.augment import telephone_band
from sparsekit.features.resample import resample
from sparsekit.speaker.stored.channel_guard import ChannelGuard
from sparsekit.speaker.stored.parts_v1 import FRONT_ENDS
from tests.helpers import STORED
from tests.speaker.voices import RATE, in_band, save, voice, with_noise, without_speech


@pytest.mark.parametrize(
    "name, expected",
    [
        ("fused_v1", {"high": -0.363, "low": 1.803}),
        ("v2", {"high": -2.828, "low": -0.114}),
        ("v3", {"high": -39.319, "low": 1.604}),
    ],
)
def test_stored_models_of_fused_still_give_their_scores(name, expected):
    """The samples were trained on `voice`. Version 1's scores are those of release 0.1.0."""
    recogniser = SpeakerRecogniser(STORED / f"speaker_model_{name}.npz", STORED / f"enrolled_speakers_{name}.npz")

    scores = recogniser.score([np.rint(voice(110, 50)).astype(np.int16)])[0]

    assert dict(zip(recogniser.speakers, scores, strict=True)) == pytest.approx(expected, abs=0.02)


def test_version_1_of_fused_mends_gain_and_rate_and_refuses_the_rest(run, tmp_path, caplog):
    for name in ("speaker_model", "enrolled_speakers"):
        shutil.copy(STORED / f"{name}_fused_v1.npz", tmp_path / f"{name}.npz")
    files, spoken = ("speaker_model.npz", "enrolled_speakers.npz"), voice(110, 50)
    for name, samples, rate in [
        ("plain", spoken, RATE),
        ("quiet", spoken / 8, RATE),
        ("high", resample(spoken, RATE, 48000), 48000),
        ("call", resample(telephone_band(spoken, RATE), RATE, 8000), 8000),
        ("noise", without_speech()[1], RATE),
    ]:
        save(tmp_path / f"{name}.wav", samples, rate)

    lines = run("verify-speakers", "--speaker=low", *files, "high.wav", "noise.wav", "plain.wav", "quiet.wav").out
    high, noise, plain, quiet = (float(line.split()[2]) for line in lines.splitlines())

    assert noise == -1000 and [high, quiet] == pytest.approx([plain, plain], rel=0.25)
    run("verify-speakers", "--output=scores", *files, "call.wav", ok=False)
    run("enrol-speakers", "--speaker=new", files[0], "new.npz", "high.wav", ok=False)
    assert not (tmp_path / "scores").exists() and not (tmp_path / "new.npz").exists()


def test_version_1_leaves_every_recording_of_its_own_background_as_it_is(voices):
    recordings = [(clip * 32768).astype(np.float32) for clips in voices.values() for clip in clips]
    frames = [FRONT_ENDS["linear"].frames(samples) for samples in recordings]

    guard = ChannelGuard(frames)

    for samples, own in zip(recordings, frames, strict=True):
        assert guard.conformed(samples) is samples and not guard.has_other_top(own) and not guard.fault(samples, own)


@pytest.mark.parametrize(
    "name, change, cause",
    [
        ("fused_v1", lambda samples: with_noise(samples, 25), "is noisier"),
        ("v2", lambda samples: in_band(samples, 300, 3000), "has too narrow a band"),
    ],
)
def test_old_models_abstain_on_a_fault_that_both_sides_share(name, change, cause, caplog):
    recogniser = SpeakerRecogniser(STORED / f"speaker_model_{name}.npz")
    recogniser.enrol("a", [change(voice(110, seed)) / 32768 for seed in range(4)])

    scores = recogniser.score([change(voice(pitch, 9)) / 32768 for pitch in (110, 130)])

    assert -1000 < scores.min() <= scores.max() < 0 and f"X[1]: {cause}" in caplog.text


def test_version_2_abstains_on_a_distortion_and_holds_a_doubted_likeness(caplog, monkeypatch):
    recogniser, module = SpeakerRecogniser(STORED / "speaker_model_v2.npz"), "sparsekit.speaker.stored.fused_v2"
    tests = [voice(pitch, 0) / 32768 for pitch in (110, 150)]
    aliased = [clip * np.resize([1, 0, 0], len(clip)) for clip in tests]
    distorted = recogniser.fit(aliased, "ab").score(aliased)
    monkeypatch.setattr(f"{module}._MOST_STEADINESS", 2)  # made-up voices are nearly as steady as a fault
    trusted = recogniser.fit(tests, "ab").score(tests)
    monkeypatch.setattr(f"{module}._ENOUGH_VOICE_COSINE", 2)
    monkeypatch.setattr(f"{module}._ENOUGH_LEAD", 2)

    doubted = recogniser.score(tests)

    assert distorted.max() < 0 and "is too distorted" in caplog.text
    assert doubted.max() < 2.5 < trusted.max() and "may share only a channel" in caplog.text
    np.testing.assert_array_equal(doubted.argmax(axis=1), trusted.argmax(axis=1))
