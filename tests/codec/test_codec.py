"""The codecs, on arrays."""

import io

import numpy as np
import pytest
import soundfile
from scipy import fft, linalg, signal

from sparsekit.codec import bitstream, prediction
from sparsekit.codec.kernels import entropy
from sparsekit.codec.registry import CODECS, find_codec
from sparsekit.codec.stream import compress, decompress
from sparsekit.errors import SparsekitError
from sparsekit.linear.levinson import levinson

RATE = 16000


def vowels(length, seed=0):
    """A synthetic voice: pulses and breath through two resonances, swelling and fading."""
    time = np.arange(length)
    source = (time % 131 == 0) + np.random.default_rng(seed).normal(0, 0.02, length)
    for hertz in (500, 1500):
        source = signal.lfilter([1], [1, -1.9 * np.cos(2 * np.pi * hertz / RATE), 0.9025], source)
    return np.rint(300 * source * (1.05 + np.sin(time / 900))).astype(np.int16)


def round_trip(samples, codec, ratio=None, rate=RATE):
    return decompress(compress(samples, rate, codec, ratio))[0].reshape(samples.shape)


def snr(reference, other):
    return 10 * np.log10(np.sum(reference.astype(float) ** 2) / np.sum((reference.astype(float) - other) ** 2))


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize(
    ("length", "channels", "rate"), [(0, 1, 16000), (1, 2, 8000), (13, 3, 44100), (1001, 1, 11025)]
)
def test_any_shape_and_rate_comes_back(codec, length, channels, rate):
    samples = np.random.default_rng(0).integers(-999, 999, (length, channels))

    decoded, decoded_rate = decompress(compress(samples, rate, codec))

    assert (decoded.shape, decoded.dtype, decoded_rate) == (samples.shape, np.int16, rate)


@pytest.mark.parametrize("codec", CODECS)
def test_loud_audio_never_wraps(codec):
    square = np.repeat([32767, -32768] * 10, 400)
    away_from_edges = abs(np.arange(len(square)) % 400 - 200) < 190

    decoded = round_trip(square, codec)

    assert (np.sign(decoded) == np.sign(square))[away_from_edges].all()


@pytest.mark.parametrize(("codec", "width"), [("cpi", 8), ("cpi_mid", 4), ("dwt_low", 4), ("dct_first", 8)])
def test_the_papers_codecs_are_block_averages(codec, width):
    samples = vowels(4000)

    means = np.repeat(samples.reshape(-1, width).mean(axis=1), width)

    np.testing.assert_allclose(round_trip(samples, codec), means, atol=1.5)


@pytest.mark.parametrize(("codec", "kept"), [("dct", [0, 4]), ("dct_low", [0, 1]), ("dft", [0, 4]), ("dft_first", [0])])
def test_the_comparisons_match_scipys_transforms(codec, kept):
    samples = vowels(4000)
    forward, inverse = (fft.dct, fft.idct) if codec.startswith("dct") else (fft.fft, fft.ifft)

    expected = inverse(forward(samples.reshape(-1, 8).astype(float)) * np.isin(np.arange(8), kept)).real

    np.testing.assert_allclose(round_trip(samples, codec), expected.ravel(), atol=2)


def test_the_middle_haar_value_is_the_first_finest_detail_and_the_fair_dft_keeps_a_sine():
    detail = 100 + np.array([40, -40, 0, 0, 0, 0, 0, 0])
    sine = np.rint(100 + 1000 * np.sin(np.arange(8) * np.pi / 4))

    np.testing.assert_array_equal(round_trip(detail, "dwt"), detail)
    np.testing.assert_allclose(round_trip(sine, "dft_low"), sine, atol=1)


@pytest.mark.parametrize(("codec", "ratio"), [("cpi", 8), ("cpi_mid", 128 / 33), ("dct", 4)])
def test_fixed_ratios_count_the_key_bits(codec, ratio):
    assert len(compress(vowels(6400), RATE, codec)) == 12800 / ratio + 40


@pytest.mark.parametrize("codec", ["cpi", "cpi_mid"])
def test_the_low_pass_decoder_removes_the_steps(codec):
    tone = np.rint(8000 * np.sin(2 * np.pi * 200 * np.arange(8000) / RATE))

    assert snr(tone, round_trip(tone, f"{codec}_lowpass")) > snr(tone, round_trip(tone, codec)) + 10


@pytest.mark.parametrize("ratio", [3.3, 4, 8, 20, 100, 300])
def test_the_ratio_is_met_in_stored_bytes_with_little_to_spare(ratio):
    samples = vowels(48000)

    assert ratio <= samples.nbytes / len(compress(samples, RATE, ratio=ratio)) < 1.05 * ratio


@pytest.mark.parametrize("length", [2, 13, 60, 200])
def test_in_a_tiny_clip_the_ratio_gives_way_and_the_sound_stays(length):
    samples = vowels(1000)[-length:]

    assert np.abs(round_trip(samples, "adaptive8") - samples).mean() < 0.3 * samples.std()


@pytest.mark.parametrize("ratio", [12, 16, 24])
@pytest.mark.parametrize("phase", [np.arange(16000) / 7, np.arange(16000) ** 2 / 11000], ids=["tone", "sweep"])
def test_what_is_predicted_very_sharply_is_neither_lost_nor_drowned(phase, ratio):
    samples = np.rint(20000 * np.sin(phase))

    assert snr(samples, round_trip(samples, "adaptive", ratio)) > 6  # silence would be 0 dB


def test_digital_silence_stays_silent_away_from_sound():
    samples = np.concatenate([np.zeros(4000), vowels(8000) + 50, np.zeros(4000)])

    decoded = round_trip(samples, "adaptive8")

    assert not decoded[:3500].any()
    assert not decoded[13000:].any()


def test_opus_is_held_to_the_same_size():
    samples = vowels(32000)
    stored = compress(samples, RATE, "opus8")

    assert 8 <= samples.nbytes / len(stored) < 8.3
    assert snr(samples, decompress(stored)[0][:, 0]) > 10


def test_white_noise_is_coded_near_the_rate_distortion_bound():
    noise = np.rint(np.random.default_rng(0).normal(0, 3000, 48000))

    # Four bits a sample. Scalar quantisation costs 1.5 dB; the noise's tilt and the frames' settings cost the rest.
    bound = 6.02 * 4
    assert bound - 4.5 < snr(noise, round_trip(noise, "adaptive4")) < bound


def test_a_long_stereo_recording_keeps_its_channels_and_ratio_across_chunks():
    samples = np.column_stack([vowels(600_001, 0), vowels(600_001, 1)[::-1] // 2])

    stored = compress(samples, RATE, "adaptive8")

    decoded = decompress(stored)[0]
    assert samples.nbytes / len(stored) >= 8
    assert min(snr(samples[:, channel], decoded[:, channel]) for channel in (0, 1)) > 20


@pytest.mark.parametrize(
    "samples",
    [
        vowels(5001),
        np.zeros(700),
        np.full(700, -32768),
        np.tile([32767, -32768], 999),
        np.random.default_rng(0).integers(-32768, 32768, 3000),
        np.concatenate([np.zeros(3000), [32767], np.zeros(3000)]),
    ],
)
def test_lossless_is_exact(samples):
    np.testing.assert_array_equal(round_trip(samples, "lossless"), samples)


def test_a_ratio_that_lossless_can_meet_is_met_exactly():
    samples = vowels(8000)

    np.testing.assert_array_equal(round_trip(samples, "adaptive", 1.2), samples)
    assert not round_trip(np.zeros(8000), "adaptive8").any()


@pytest.mark.parametrize("seed", range(4))
def test_random_signals_come_back_exactly_or_within_their_budget(seed):
    rng = np.random.default_rng(seed)
    for _ in range(12):
        length, rate = int(10 ** rng.uniform(0, 4)), int(rng.choice([1000, 8000, 44100, 768000]))
        radius, angle = 1 - 10 ** rng.uniform(-4, 0), rng.uniform(0, np.pi)
        source = rng.normal(size=length) * (rng.random(length) < rng.choice([0.01, 1]))
        wave = signal.lfilter([1], [1, -2 * radius * np.cos(angle), radius**2], source) * 10 ** rng.uniform(-1, 4)
        samples = np.clip(wave + rng.choice([0, 9000]), -32768, 32767).astype(np.int16)

        np.testing.assert_array_equal(round_trip(samples, "lossless", rate=rate), samples)
        assert len(compress(samples, rate, ratio=6)) <= max(samples.nbytes / 6, 130)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_lossless_keeps_every_bit_of_floats(dtype):
    tiny = np.finfo(dtype).smallest_subnormal
    samples = np.concatenate([vowels(3000) / 3.7, [0.0, -0.0, tiny, -tiny, 1e-20, -32768]]).astype(dtype)

    assert round_trip(samples, "lossless").tobytes() == samples.tobytes()


def test_values_that_a_recording_never_uses_cost_nothing():
    samples = vowels(8000) // 8
    size = len(compress(samples, RATE, "lossless"))

    for sparse in (2 * samples + 1, 6 * samples, 5 * samples / 4):
        assert len(compress(sparse, RATE, "lossless")) < size + 30
        np.testing.assert_array_equal(round_trip(sparse, "lossless"), sparse)


def test_mono_saved_as_stereo_is_stored_once():
    mono = vowels(4000)
    channels = np.column_stack([mono, mono, mono // 2, mono // 2])

    assert len(compress(channels[:, :2], RATE, "lossless")) == len(compress(mono, RATE, "lossless")) + 4
    np.testing.assert_array_equal(round_trip(channels, "lossless"), channels)


def flac_bytes(samples, rate):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, format="FLAC", compression_level=1)
    return len(file.getvalue())


@pytest.mark.parametrize(
    "samples",
    [vowels(16000), 20000 * np.sin(np.arange(16000) / 7), signal.resample_poly(vowels(6000), 3, 1)],
    ids=["voice", "tone", "upsampled"],
)
def test_lossless_is_smaller_than_flac(samples):
    samples = samples.astype(np.int16)

    assert len(compress(samples, RATE, "lossless")) < flac_bytes(samples, RATE)


def test_on_real_speech_8_to_1_has_opus_s_pesq_and_a_higher_snr(corpora):
    pesq = pytest.importorskip("pesq").pesq
    files = sorted((corpora / "an4" / "wav").rglob("cen8-*.wav"))[1::12]
    waves = [soundfile.read(file, dtype="int16")[0] for file in files]

    def scores(codec):
        pairs = [(samples, round_trip(samples, codec)) for samples in waves]
        return np.mean([(pesq(RATE, *pair), snr(*pair)) for pair in pairs], axis=0)

    assert (scores("adaptive8") - scores("opus8") > [-0.03, 3]).all()


def test_levinson_solves_the_normal_equations():
    frames = vowels(1200).reshape(3, 400).astype(float)
    lags = np.array([np.correlate(frame, frame, "full")[399:408] for frame in frames]).T

    polynomial, error = levinson(lags)

    expected = np.array([linalg.solve_toeplitz(column[:-1], -column[1:]) for column in lags.T]).T
    np.testing.assert_allclose(polynomial[1:], expected, atol=1e-8)
    np.testing.assert_allclose(error, (polynomial * lags).sum(axis=0), rtol=1e-6)


@pytest.mark.parametrize(
    ("samples", "message"),
    [(np.array([0.5, -0.1]), "32768"), (np.array([np.nan]), "NaN"), (np.zeros((2, 2, 2)), "shape")],
)
def test_samples_of_the_wrong_kind_are_refused(samples, message):
    with pytest.raises(SparsekitError, match=message):
        compress(samples, RATE)


@pytest.mark.parametrize(
    ("name", "ratio", "message"),
    [
        ("mp3", None, "choose from"),
        ("cpi", 3, "size of its own"),
        ("adaptive8", 4, "not 4"),
        ("opus", 0.5, "1 or more"),
    ],
)
def test_impossible_settings_are_refused(name, ratio, message):
    with pytest.raises(SparsekitError, match=message):
        find_codec(name, ratio)


def code_integers(values):
    """The bytes of a matrix, and the matrix that they decode to."""
    fields = prediction.Fields(values.size)
    fields.put_matrix(values)
    coded = bitstream.pack(bitstream.Header(False, 1, 8, 0, 1), fields.array, fields.count)
    reader = bitstream.Reader(coded)
    decoded = np.reshape(reader.matrix(*values.shape), values.shape)
    assert reader.is_at_end()
    return coded, decoded


def test_integers_cost_little_more_than_their_entropy():
    steps = np.rint(np.random.default_rng(0).laplace(size=(8000, 3)) * [0.5, 5, 500]).astype(int)
    shares = [np.unique(column, return_counts=True)[1] / len(column) for column in steps.T[:2]]
    bits = sum(-share @ np.log2(share) for share in shares) + np.log2(2 * np.e * 500)

    coded, decoded = code_integers(steps.cumsum(axis=0))

    assert 8 * len(coded) / len(steps) < 1.04 * bits
    np.testing.assert_array_equal(decoded, steps.cumsum(axis=0))


def test_extreme_integers_survive():
    values = np.repeat([0, 1, 0, -1, 0], 400).reshape(-1, 2) * entropy.MAX_MAGNITUDE
    values[::2] = 0

    np.testing.assert_array_equal(code_integers(values)[1], values)
