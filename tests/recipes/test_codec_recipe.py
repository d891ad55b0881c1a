"""The codec recipes, end to end."""

import os

import numpy as np
import pytest
import soundfile

from sparsekit.codec.stream import compress, decompress
from sparsekit.io.blocks import cut_spans
from sparsekit.io.text import read_map
from sparsekit.report.codec_page import mean_result
from sparsekit.report.quality import QualityMeter
from tests.helpers import ROOT, read_results, run_command


def value(results, *key):
    return float(results[key]["value"])


def test_the_demo_is_marked_and_reports_the_papers_tables_and_the_noise_added(tmp_path):
    pytest.importorskip("pesq")
    options = ["--systems", "cpi_mid adaptive12", "--conditions", "clean white10", "--max-utts", 3, "--nj", 1]

    run = run_command(ROOT / "egs/an4/run_codec.sh", "--work", tmp_path, *options)

    results = read_results(tmp_path)
    assert "SYNTHETIC" in run.stderr
    assert all(row["corpus"].startswith("synthetic") and row["count"] == "3" for row in results.values())
    assert 12 <= value(results, "adaptive12", "clean", "ratio") < 12.2
    assert value(results, "adaptive12", "clean", "pesq") > value(results, "cpi_mid", "clean", "pesq") + 1
    assert value(results, "original", "white10", "snr") == pytest.approx(10, abs=0.1)
    page = (tmp_path / "exp/report.html").read_text()
    assert all(text in page for text in ("Table 1", "Table 2", "27.39", "Figure 3", "enhance noisy speech"))


@pytest.fixture
def own_data(tmp_path):
    """Two speakers' segments, out of time order, in the second channel of one 8 kHz recording; one is silent."""
    folder = tmp_path / "my data"
    folder.mkdir()
    samples = np.random.default_rng(0).integers(-9000, 9000, (16000, 2)).astype(np.int16)
    samples[12000:] = 0
    soundfile.write(folder / "call.wav", samples, 8000)
    files = {
        "wav.scp": f"call {folder}/call.wav",
        "segments": "a-1 call 0.5 1.5 1\na-2 call 0 0.75 1\nb-1 call 1.75 2 1",
        "utt2spk": "a-1 a\na-2 a\nb-1 b",
        "spk2utt": "a a-1 a-2\nb b-1",
    }
    for name, text in files.items():
        (folder / name).write_text(f"{text}\n")
    return folder, samples[:, 1].astype(float)


def test_own_segments_are_scored_one_by_one_and_without_the_extra_its_command_is_printed(tmp_path, own_data):
    folder, samples = own_data
    hidden = tmp_path / "hidden"
    hidden.mkdir()
    (hidden / "sitecustomize.py").write_text("import sys\nsys.modules.update(pesq=None, pystoi=None)\n")
    options = ["--data", folder, "--work", tmp_path / "work", "--systems", "dct_first", "--nj", 2]

    run = run_command(ROOT / "egs/custom/run_codec.sh", *options, env=os.environ | {"PYTHONPATH": str(hidden)})

    error = samples - np.repeat(np.rint(samples.reshape(-1, 8).mean(axis=1)), 8)
    spans = {"a-1": slice(4000, 12000), "a-2": slice(0, 6000)}
    expected = {key: 10 * np.log10(samples[at] @ samples[at] / (error[at] @ error[at])) for key, at in spans.items()}
    scores = read_map(tmp_path / "work/exp/dct_first/clean/snr")
    assert {key: float(score) for key, score in scores.items()} == pytest.approx(expected, abs=1e-4)
    assert {metric for _, _, metric in read_results(tmp_path / "work")} == {"ratio", "mse", "snr"}
    assert "No SNR for 1 of 3 utterances (b-1)" in run.stderr
    assert "pip install" in run.stderr


@pytest.mark.parametrize(("option", "word"), [("--systems", "mp3"), ("--conditions", "../x"), ("--max-utts", "few")])
def test_a_wrong_option_is_refused_before_any_work(tmp_path, option, word):
    run = run_command(ROOT / "egs/timit/run_codec.sh", "--work", tmp_path / "work", option, word, ok=False)

    assert word in run.stderr
    assert not (tmp_path / "work").exists()


def test_spans_are_cut_from_a_stream_like_slices():
    rng = np.random.default_rng(0)
    samples = np.arange(500)
    spans = sorted((start, start + size) for start, size in rng.integers(0, [520, 90], (25, 2)))

    cuts = cut_spans(np.split(samples, np.sort(rng.integers(0, 500, 40))), spans)

    assert [cut.tolist() for cut in cuts] == [samples[start:end].tolist() for start, end in spans]


def test_the_interval_resamples_speakers_not_utterances():
    levels = np.random.default_rng(0).normal(size=100)

    result = mean_result("s", "c", "snr", np.repeat(levels, 10), np.repeat(np.arange(100), 10).astype(str), seed=0)

    assert result.ci95 == pytest.approx(1.96 * levels.std() / 10, rel=0.1)


@pytest.mark.parametrize(("ratio", "snr", "pesq"), [(4, 35, 4.5), (8, 22, 4.2)])
def test_the_adaptive_codec_keeps_its_quality_on_real_speech(corpora, ratio, snr, pesq):
    pytest.importorskip("pesq")
    scores = []
    with QualityMeter(["snr", "pesq"]) as meter:
        for file in sorted((corpora / "an4/wav").rglob("*.wav"))[::100]:
            samples, rate = soundfile.read(file, dtype="int16", always_2d=True)
            stored = compress(samples, rate, ratio=ratio)
            assert samples.nbytes / len(stored) >= ratio
            scores.append(list(meter.score(samples, decompress(stored)[0], rate).scores.values()))

    assert (np.mean(scores, axis=0) > [snr, pesq]).all()
