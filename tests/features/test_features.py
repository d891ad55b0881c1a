import numpy as np
import pytest

from sparsekit.corpora.recordings import read_mono
from sparsekit.errors import SparsekitError
from sparsekit.features.frontends import Fbank, Mfcc, Plp
from sparsekit.features.noise import add_noise
from sparsekit.features.transforms import add_deltas, apply_cmvn, cmvn_stats
from sparsekit.io.tables import read_table

SAMPLES = (1000 * np.random.default_rng(0).normal(size=20000)).astype(np.float32)


@pytest.fixture
def data(demo):
    return demo("phones", 2)


@pytest.fixture
def same_as_kaldi(kaldi, sparsekit, tmp_path):
    def compare(binary, *arguments, rtol=0.0):
        kaldi(binary, *arguments, "ark:theirs.ark")
        sparsekit(binary, *arguments, "ark:ours.ark")
        theirs, ours = (dict(read_table(f"ark:{tmp_path / name}.ark")) for name in ("theirs", "ours"))
        assert list(ours) == list(theirs) and ours
        for key, expected in theirs.items():
            assert ours[key].dtype == expected.dtype
            np.testing.assert_allclose(ours[key], expected, atol=1e-3, rtol=rtol)

    return compare


@pytest.mark.parametrize("kind", ["mfcc", "fbank", "plp"])
@pytest.mark.parametrize(
    "options",
    [
        "",
        "--snip-edges=false --window-type=hamming --use-energy=false --htk-compat --subtract-mean",
        "--frame-length=20 --frame-shift=7 --num-mel-bins=30 --low-freq=100 --high-freq=-400 --raw-energy=false",
        "--round-to-power-of-two=false --remove-dc-offset=false --preemphasis-coefficient=0.5 --window-type=blackman",
        "--vtln-warp=0.9 --use-energy --htk-compat --energy-floor=1e8 --window-type=sine",
        "--vtln-warp=1.1 --frame-length=8 --frame-shift=20 --num-mel-bins=15 --snip-edges=false",
    ],
)
def test_features_equal_kaldi_s(same_as_kaldi, data, kind, options):
    same_as_kaldi(f"compute-{kind}-feats", "--dither=0", *options.split(), f"scp:{data}/wav.scp")


@pytest.mark.parametrize(
    "command",
    [
        "compute-mfcc-feats --num-ceps=20 --cepstral-lifter=0",
        "compute-fbank-feats --use-power=false",
        "compute-plp-feats --lpc-order=15 --num-ceps=10 --compress-factor=0.5 --cepstral-scale=0.5",
    ],
)
def test_each_front_end_s_own_options_equal_kaldi_s(same_as_kaldi, data, command):
    same_as_kaldi(*command.split(), "--dither=0", f"scp:{data}/wav.scp")


def exact_fbank(samples, **options):
    """In float64, frame by frame, with NumPy's FFT."""
    front_end = Fbank(**options)
    frames = front_end.view(samples.astype(np.float64))
    frames = frames - frames.mean(axis=1, keepdims=True)
    frames -= 0.97 * np.hstack([frames[:, :1], frames[:, :-1]])
    bands = np.abs(np.fft.rfft(frames * front_end.window, front_end.dft_size))[:, :-1] ** 2 @ front_end._triangles.T
    return np.log(np.maximum(bands, np.finfo(np.float32).eps))


@pytest.mark.parametrize("length", [64, 75, 97, 194, 400, 441, 551, 1102, 2048])
def test_any_frame_length_and_shift_give_the_exact_bands(length):
    rng = np.random.default_rng(length)
    samples = rng.normal(0, 300, 20 * length).round().astype(np.float32)
    for is_rounded in (False, True):
        options = {
            "sample_frequency": 1000,
            "frame_length": length,
            "frame_shift": rng.integers(1, 2 * length),
            "num_mel_bins": int(rng.integers(3, 20)),
            "round_to_power_of_two": is_rounded,
        }
        np.testing.assert_allclose(Fbank(**options).compute(samples), exact_fbank(samples, **options), atol=1e-3)


@pytest.mark.parametrize("offset", [0, 40, -3000])
def test_an_offset_costs_no_accuracy_even_where_nothing_else_is_left(offset):
    noise = np.random.default_rng(0).normal(size=8000).round()
    samples = (np.concatenate([noise * 300, noise * 0, noise, noise * 20]) + offset).astype(np.float32)
    np.testing.assert_allclose(Fbank().compute(samples), exact_fbank(samples), atol=1e-3)
    energies = np.maximum(400 * Fbank().view(samples.astype(np.float64)).var(axis=1), np.finfo(np.float32).eps)
    np.testing.assert_allclose(Mfcc().compute(samples)[:, 0], np.log(energies), atol=1e-4)


@pytest.mark.parametrize("kind", ["mfcc", "fbank", "plp"])
def test_features_of_real_speech_equal_kaldi_s(kaldi, sparsekit, corpora, tmp_path, kind):
    files = sorted(corpora.glob("timit_sample/dr1-*/*.wav")) + sorted(corpora.glob("an4/wav/*/fash/*.wav"))
    (tmp_path / "wav.scp").write_text("".join(f"u{number} {file}\n" for number, file in enumerate(files)))
    kaldi(f"compute-{kind}-feats", "--dither=0", "scp:wav.scp", "ark:theirs.ark")
    sparsekit(f"compute-{kind}-feats", "scp:wav.scp", "ark:ours.ark")
    theirs, ours = (np.vstack([m for _, m in read_table(f"ark:{tmp_path / name}.ark")]) for name in ("theirs", "ours"))
    # In loud fricatives, float32 rounding in the lowest band puts Kaldi's own MFCCs up to 5e-3 from the exact ones.
    is_far = np.abs(ours - theirs) > 1e-3
    assert is_far.mean() <= {"mfcc": 1e-3, "fbank": 1e-5, "plp": 0}[kind]
    if kind == "fbank":  # so the exact values decide
        exact = np.vstack([exact_fbank(read_mono(str(file), 16000)) for file in files])
        assert np.abs(ours - exact).max() < min(6e-4, np.abs(theirs - exact).max())
    np.testing.assert_allclose(ours, theirs, atol=5e-3)


def test_the_other_feature_binaries_equal_kaldi_s(same_as_kaldi, kaldi, data):
    kaldi("compute-mfcc-feats", "--dither=0", f"scp:{data}/wav.scp", "ark,scp:f.ark,f.scp")
    kaldi("compute-cmvn-stats", f"--spk2utt=ark:{data}/spk2utt", "scp:f.scp", "ark:cmvn.ark")
    kaldi("compute-cmvn-stats", "scp:f.scp", "global.mat")
    kaldi("compute-vad", "--vad-energy-mean-scale=0.7", "scp:f.scp", "ark:vad.ark")
    same_as_kaldi("add-deltas", "scp:f.scp")
    same_as_kaldi("add-deltas", "--delta-order=3", "--delta-window=3", "--truncate=5", "ark:f.ark")
    same_as_kaldi("compute-cmvn-stats", "--weights=ark:vad.ark", "scp:f.scp", rtol=1e-6)
    same_as_kaldi("compute-cmvn-stats", f"--spk2utt=ark:{data}/spk2utt", "scp:f.scp", rtol=1e-6)
    same_as_kaldi("apply-cmvn", "--norm-vars", f"--utt2spk=ark:{data}/utt2spk", "ark:cmvn.ark", "scp:f.scp")
    same_as_kaldi("apply-cmvn", "--reverse", "--norm-vars", "--skip-dims=0:3", "global.mat", "scp:f.scp")
    same_as_kaldi("compute-vad", "--vad-energy-mean-scale=0.7", "--vad-frames-context=2", "scp:f.scp")
    same_as_kaldi("paste-feats", "scp:f.scp", "ark:add-deltas ark:f.ark ark:- |", "ark:f.ark")


def test_a_config_file_comes_before_the_command_line_however_it_was_saved(sparsekit, data, tmp_path):
    (tmp_path / "c.conf").write_bytes(b"\xef\xbb\xbf--NUM_CEPS=7 # few\r\n\r\n\t--frame-shift=20\r\n--use-energy\r\n")
    sparsekit("compute-mfcc-feats", "--frame-shift=10", "--config=c.conf", f"scp:{data}/wav.scp", "ark:a.ark")
    sparsekit("compute-mfcc-feats", "--num-ceps=7", f"scp:{data}/wav.scp", "ark:b.ark")
    assert (tmp_path / "a.ark").read_bytes() == (tmp_path / "b.ark").read_bytes()
    (tmp_path / "c.conf").write_text("--num-cepz=7\n")
    assert "c.conf:1: --num-cepz" in sparsekit("compute-mfcc-feats", "--config=c.conf", "a", "b", ok=False).stderr


@pytest.mark.parametrize("snip_edges", [True, False])
@pytest.mark.parametrize("shift", [10, 40])
def test_features_do_not_depend_on_how_the_samples_arrive(snip_edges, shift):
    front_end = Mfcc(snip_edges=snip_edges, frame_shift=shift)
    blocks = np.split(SAMPLES, np.sort(np.random.default_rng(1).integers(len(SAMPLES), size=60)))
    together = dict(front_end.compute_many([("first", [SAMPLES[:777]]), ("none", []), ("ours", blocks)]))
    np.testing.assert_array_equal(together["ours"], front_end.compute(SAMPLES))
    assert together["none"].shape == (0, 13)


@pytest.mark.parametrize("front_end", [Mfcc(), Fbank(), Plp(), Mfcc(raw_energy=False, snip_edges=False)])
def test_a_recording_s_features_are_the_same_to_the_bit_whatever_its_neighbours(front_end):
    lengths = [400, 2559, 2560, 2561, *np.random.default_rng(0).integers(400, 150_000, 12)]
    recordings = {str(length): np.resize(SAMPLES, length) + length % 3 * 9000 for length in lengths}
    for key, features in front_end.compute_many((key, [samples]) for key, samples in recordings.items()):
        np.testing.assert_array_equal(features, front_end.compute(recordings[key]))


@pytest.mark.parametrize("front_end", [Mfcc(), Fbank(), Plp(), Plp(use_energy=False)])
def test_digital_silence_gives_finite_features(front_end):
    assert np.isfinite(front_end.compute(np.zeros(1600, np.float32))).all()


@pytest.mark.parametrize("options", [{}, {"raw_energy": False}, {"use_energy": False}, {"remove_dc_offset": False}])
def test_the_energy_alone_is_the_first_of_the_cepstra(options):
    front_end = Mfcc(**options)
    np.testing.assert_array_equal(front_end.energy_only.compute(SAMPLES + 99), front_end.compute(SAMPLES + 99)[:, :1])


def test_a_dft_of_a_huge_prime_size_is_refused_at_once():
    with pytest.raises(SparsekitError, match="16381 points"):
        Fbank(frame_length=1023.82, round_to_power_of_two=False).compute(np.zeros(20_000))


def test_deltas_of_a_parabola_are_its_derivatives_across_blocks():
    time = np.arange(9000) / 1000
    deltas = add_deltas(((time - 4) ** 2)[:, None].astype(np.float32))[4:-4]
    np.testing.assert_allclose(deltas[:, 1], 2e-3 * (time[4:-4] - 4), atol=2e-6)
    np.testing.assert_allclose(deltas[:, 2], 2e-6, atol=1e-6)


def test_float32_features_with_a_large_mean_get_the_right_variance():
    features = np.random.default_rng(0).normal(1000, 0.1, (5000, 2)).astype(np.float32)
    features[:, 1] = 3.3
    normalised = apply_cmvn(features, cmvn_stats(features), norm_vars=True)
    np.testing.assert_allclose(normalised.std(axis=0), [1, 0], atol=1e-3)


def test_noise_is_added_at_the_ratio_asked_for():
    added = add_noise(SAMPLES, SAMPLES[::-1] / 50, 6.0) - SAMPLES
    assert 10 * np.log10(np.mean(SAMPLES**2) / np.mean(added**2)) == pytest.approx(6.0, abs=1e-3)
