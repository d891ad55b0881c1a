"""Quality scores, and the faults of the libraries behind them."""

import math

import numpy as np
import pytest

from sparsekit.errors import SparsekitError
from sparsekit.report.pesq_process import PesqCrashed, PesqProcess
from sparsekit.report.quality import QualityMeter

pesq = pytest.importorskip("pesq").pesq
stoi = pytest.importorskip("pystoi").stoi


@pytest.fixture(scope="module")
def meter():
    with QualityMeter() as meter:
        yield meter


def bursts(count, rate):
    """0.3 s of noise and 0.3 s of silence, repeated; and a copy with faint noise."""
    rng = np.random.default_rng(0)
    clean = rng.normal(0, 3000, (count, 2, 3 * rate // 10)) * [[1], [0]]
    return clean.ravel(), clean.ravel() + rng.normal(0, 30, clean.size)


def test_a_known_gain_error_gives_the_closed_forms(meter):
    clean = np.tile([16384.0, -16384.0], 50)

    scores = meter.score(clean, 0.9 * clean, 16000).scores

    assert scores == pytest.approx({"snr": 20, "mse": 0.05**2}, rel=1e-5)
    assert meter.score(clean, clean, 16000).scores == {"snr": math.inf, "mse": 0}


@pytest.mark.parametrize(("rate", "mode"), [(16000, "wb"), (8000, "nb")])
def test_a_short_clip_gets_the_libraries_own_scores(meter, rate, mode):
    clean, noisy = bursts(5, rate)

    scores = meter.score(clean, noisy, rate).scores

    assert scores["pesq"] == pytest.approx(pesq(rate, clean, noisy, mode), abs=1e-3)
    assert scores["stoi"] == pytest.approx(stoi(clean, noisy, rate), abs=5e-3)


def test_more_bursts_than_pesq_has_room_for_score_like_a_few(meter):
    few, many = (meter.score(*bursts(count, 8000), 8000).scores["pesq"] for count in (20, 100))

    assert many == pytest.approx(few, abs=0.05)


def test_other_rates_and_stereo_are_scored_without_a_word_on_stdout(meter, capfd):
    clean, _ = bursts(3, 44100)
    stereo = np.column_stack([clean, clean[::-1]])

    assert meter.score(stereo, stereo, 44100).scores["pesq"] == pytest.approx(4.644, abs=1e-3)
    assert capfd.readouterr().out == ""


def test_clips_that_cannot_be_scored_get_a_reason(meter):
    clean, noisy = bursts(3, 16000)
    click = np.where(np.arange(len(clean)) < 300, clean, 0)

    assert meter.score(0 * clean, noisy, 16000).unscored == dict.fromkeys(
        ("snr", "pesq", "stoi"), "the reference is silent"
    )
    assert "degraded audio is silent" in meter.score(clean, 0 * clean, 16000).unscored["pesq"]
    assert "shorter than 0.25 s" in meter.score(clean[:3200], noisy[:3200], 16000).unscored["pesq"]
    assert meter.score(click, noisy, 16000).unscored["stoi"] == "it holds too little speech"
    assert meter.score(clean[:0], clean[:0], 16000).scores == {}


def test_streams_of_different_lengths_are_refused(meter):
    with pytest.raises(SparsekitError, match="differ in length"):
        meter.score_blocks([np.ones(100)], [np.ones(100), np.ones(1)], 16000, 100)


def test_a_dead_child_is_reported_and_replaced():
    clean, noisy = bursts(2, 8000)
    process = PesqProcess()
    expected = process.score(clean, noisy, 8000)
    process._child.kill()

    with pytest.raises(PesqCrashed):
        process.score(clean, noisy, 8000)
    assert process.score(clean, noisy, 8000) == expected
    process.close()
