import importlib.util
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy import signal
lazy import torch
lazy import transformers

from sparsekit.cli._main import main
from sparsekit.data.datadir import DataDir
from sparsekit.encoder import batches, inputs, model, training
from sparsekit.encoder.batches import BatchMaker
from sparsekit.encoder.integer_product import IntegerLinear, quantise_weights
from sparsekit.encoder.model import SHIPPED, Encoder
from sparsekit.encoder.network import Architecture, forward, phone_features, phone_logits
from sparsekit.encoder.shards import Clip, Transcript, read_shards
from sparsekit.encoder.training import Schedule, Trainer, initial_weights, phone_losses, read_checkpoint
from sparsekit.errors import SparsekitError
from sparsekit.features.augment import Augmenter, made_up_room, reverberate
from sparsekit.features.resample import resample
from sparsekit.io.models import Arrays
from sparsekit.io.text import read_map
from tests.helpers import ROOT, run_command
lazy from sparsekit.encoder.numpy_layers import NumpyLayers
lazy from sparsekit.encoder.torch_layers import TorchLayers, _Depthwise

needs_extra = pytest.mark.skipif(not importlib.util.find_spec("transformers"), reason="the extra hf is not installed")
TINY = Architecture(width=64, hidden=64, first_blocks=1, middle_blocks=2, last_blocks=1, code_size=64, phone_hidden=32)
LOUD = 5
NONE = dict.fromkeys(
    ("room_chance", "babble_chance", "noise_chance", "narrow_chance", "colour_chance", "quiet_chance"), 0
)


@pytest.fixture(scope="module")
def speech(demo):
    paths = read_map(demo("phones", 4) / "wav.scp").values()
    return np.resize(np.concatenate([soundfile.read(path, dtype="int16")[0] for path in paths]), 400_000).astype("f")


def features(samples, rate=16000, pieces=1):
    encoder = Encoder.read("default")
    return encoder.project(np.concatenate(list(encoder.phone_features(np.array_split(samples, pieces), rate))), 19)


def correlation(first, second):
    return np.corrcoef(first[: len(second)].ravel(), second[: len(first)].ravel())[0, 1]


@pytest.mark.parametrize("rows", [1, 5, 6, 7, 100])
def test_the_integer_product_is_the_float_one_and_a_row_does_not_depend_on_the_others(rows):
    rng = np.random.default_rng(rows)
    weights, scales = quantise_weights(rng.standard_normal((128, 320), np.float32))
    x, bias = rng.standard_normal((rows, 320), np.float32), rng.standard_normal(128, np.float32)
    layer = IntegerLinear.pack(weights, scales, bias)
    np.testing.assert_allclose(layer.apply(x, relu=True), np.maximum(x @ weights.T * scales + bias, 0), atol=0.02)
    np.testing.assert_array_equal(layer.apply(x)[-1:], layer.apply(x[-1:]))


def test_the_shipped_weights_are_small_and_their_codes_sparse(speech):
    codes = np.concatenate(list(Encoder.read("default").codes([speech], 16000)))
    assert SHIPPED.stat().st_size <= 8_000_000 and 0.7 < np.mean(codes == 0) < 0.95 and len(codes) == 1249


def test_posteriors_come_every_10_ms_and_sum_to_one(speech):
    posteriors = np.concatenate(list(Encoder.read("default").posteriors([speech], 16000)))
    assert posteriors.shape == (2498, 192) and np.allclose(posteriors.sum(axis=1), 1, atol=1e-4)


@pytest.mark.parametrize("neighbour", ["loud speech", "a click"])
def test_a_loud_neighbour_hardly_changes_quiet_speech(speech, neighbour):
    quiet, before = speech[48000:80000] / 30, np.zeros(38400, np.float32)
    expected = features(np.concatenate([before, quiet]))[240:]
    if neighbour == "a click":
        before[36000:36030] = 30000
    else:
        before[:32000] = speech[:32000]
    assert correlation(features(np.concatenate([before, quiet]))[240:], expected) > 0.95


def test_gain_and_blocks_change_nothing_and_rate_noise_and_pieces_little(speech, monkeypatch):
    expected = features(speech)
    np.testing.assert_allclose(features(speech, pieces=37), expected, atol=0.02)
    np.testing.assert_allclose(features(speech / 30), expected, atol=0.05)
    assert correlation(features(resample(speech, 16000, 44100), 44100), expected) > 0.99
    assert correlation(features(resample(speech, 16000, 8000), 8000), expected) > 0.85
    noise = np.random.default_rng(0).standard_normal(len(speech), np.float32)
    assert correlation(features(speech + noise * speech.std() / 10), expected) > 0.85
    monkeypatch.setattr(model, "_PIECE_FRAMES", 700)
    assert correlation(features(speech), expected) > 0.98 > correlation(features(speech)[2:], expected)


@pytest.mark.parametrize("length", [0, 1, 399, 400, 720, 1040])
def test_silence_of_any_length_gives_finite_features(length):
    assert len(found := features(np.zeros(length, np.float32))) >= 1 and np.isfinite(found).all()


def test_the_augmenter_keeps_timing_and_adds_what_it_is_asked_to(speech):
    rng, clean = np.random.default_rng(0), speech[:48000]
    np.testing.assert_array_equal(Augmenter(16000, **NONE).apply(clean, rng), clean)
    for kind in ("noise", "babble"):
        noisy = Augmenter(16000, [speech[50000:]], **NONE | {f"{kind}_chance": 1, f"{kind}_snr": (7, 7)}).apply(
            clean, rng
        )
        assert 10 * np.log10(np.mean(clean**2) / np.mean((noisy - clean) ** 2)) == pytest.approx(7, abs=0.01)
    narrow = Augmenter(16000, **NONE | {"narrow_chance": 1}).apply(rng.standard_normal(48000), rng)
    hertz, power = signal.welch(narrow, 16000)
    assert power[hertz > 7850].max() < 1e-3 * power[(hertz > 1000) & (hertz < 3000)].min()
    for _ in range(10):
        degraded = Augmenter(16000, **NONE | {"colour_chance": 1, "narrow_chance": 1, "noise_chance": 1}).apply(
            clean, rng
        )
        assert len(degraded) == len(clean) and signal.correlate(degraded, clean).argmax() == len(clean) - 1


def test_a_room_decays_in_its_time_and_its_delay_is_taken_out():
    response = made_up_room(16000, 0.4, 3.0, np.random.default_rng(0))
    early, late = (np.mean(response[at : at + 1600] ** 2) for at in (100, 3300))
    assert 10 * np.log10(early / late) == pytest.approx(30, abs=1)
    click = np.eye(1, 8000, 500, np.float32)[0]
    np.testing.assert_allclose(
        reverberate(click, np.pad(response, (77, 0)))[500:900], response[:400] / np.linalg.norm(response), atol=1e-5
    )


def switched_noise():
    """Clips of noise that turns loud and quiet at the edges of frames, with targets and labels that say which."""
    rng, clips = np.random.default_rng(0), []
    for _ in range(8):
        is_loud = np.repeat(np.arange(50) % 2, rng.integers(8, 20, 50))[:400]
        samples = rng.standard_normal(64000) * (100 + 3000 * np.roll(np.repeat(is_loud, 160), 120))
        targets = (2 * is_loud[::2, None] - 1).astype(np.float16)
        clips.append(Clip(samples.astype(np.int16), targets, Transcript(), LOUD * is_loud))
    return clips


@pytest.fixture
def plain_scenes(monkeypatch):
    for name in ("_TURN_CHANCE", "_ROOM_TONE_CHANCE", "_OTHER_SOUND_CHANCE", "_CLICK_CHANCE"):
        monkeypatch.setattr(batches, name, 0)


def test_a_batch_s_targets_stay_with_its_audio_through_changes_of_speed(plain_scenes, monkeypatch):
    monkeypatch.setattr(inputs, "_LEVEL_DECAY", 1.0)  # so that the bands keep their loudness
    batch = BatchMaker(switched_noise(), Augmenter(16000, **NONE), seed=0).batch(0)
    loudness = (batch.windows[:, :, 128:192] + batch.channel).max(axis=2)
    targets = batch.targets[:, :, 0]
    spoken = batch.weights == 1  # the digital silence around a crop lies at the input's floor, far below any target
    early, matched, late = (correlation(np.roll(loudness, lag, axis=1)[spoken], targets[spoken]) for lag in (-1, 0, 1))
    assert matched > 0.8 and matched > max(early, late) + 0.05 and abs(early - late) < 0.03
    frames = (batch.windows[:, :, 128:256].reshape(len(spoken), -1, 64) + batch.channel.repeat(2, axis=1)).max(axis=2)
    spoken, is_loud = spoken.repeat(2, axis=1), batch.labels == LOUD
    matches = [correlation(np.roll(frames, lag, axis=1)[spoken], is_loud[spoken]) for lag in range(-2, 3)]
    assert np.argmax(matches) == 2


@needs_extra
def test_the_network_gives_the_same_in_numpy_and_in_pytorch():
    rng = np.random.default_rng(0)
    weights = {
        name: each + 0.1 * rng.standard_normal(each.shape, np.float32)
        for name, each in initial_weights(TINY, 1, rng).items()
    }
    arrays = Encoder.from_weights(TINY, weights).arrays
    weights |= {
        f"{name}/weight": arrays[f"{name}/weight"] * arrays[f"{name}/scales"][:, None] for name in TINY.linear_shapes()
    }
    windows, channel = rng.standard_normal((50, 320), np.float32), rng.standard_normal((1, 64), np.float32)
    layers = TorchLayers({name: torch.from_numpy(each) for name, each in weights.items()})
    expected = forward(TINY, layers, torch.from_numpy(windows[None]), torch.from_numpy(channel[None]))[0]
    found = forward(TINY, ours := NumpyLayers(TINY, arrays), windows, channel)
    np.testing.assert_allclose(found, expected, atol=0.01)
    logits = phone_logits(layers, phone_features(TINY, layers, expected, torch.from_numpy(windows)))
    np.testing.assert_allclose(phone_logits(ours, phone_features(TINY, ours, found, windows)), logits, atol=0.02)


@needs_extra
def test_the_convolution_s_own_gradient_equals_finite_differences():
    torch.manual_seed(0)
    arguments = [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in ((2, 9, 4), (5, 4))]
    assert torch.autograd.gradcheck(_Depthwise.apply, arguments)


@needs_extra
def test_training_learns_and_resumes_to_the_same_weights_on_any_number_of_threads(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "_CHECKPOINT_UPDATES", 8)
    maker = BatchMaker(switched_noise(), Augmenter(16000, **NONE), 0)

    def trainer(name, rate=0.01):
        return Trainer(TINY, Schedule(24, 2, rate), maker, phone_losses, tmp_path / name, Arrays())

    losses = [sum(loss) for _, loss in trainer("whole").run()]
    list(trainer("stopped").run(until=0.25))
    with pytest.raises(SparsekitError, match="stopped after update 6"):
        read_checkpoint(tmp_path / "stopped")
    list(trainer("stopped").run(num_threads=2))
    assert losses[-1] < losses[0] / 2 and (tmp_path / "stopped").read_bytes() == (tmp_path / "whole").read_bytes()
    with pytest.raises(SparsekitError, match="other options"):
        trainer("whole", rate=0.02)


@needs_extra
@pytest.mark.slow
def test_the_recipe_makes_an_encoder_that_the_binaries_take(demo, tmp_path, monkeypatch):
    sizes = {
        "d_model": 32,
        "encoder_layers": 2,
        "decoder_layers": 1,
        "encoder_attention_heads": 2,
        "decoder_attention_heads": 2,
    }
    transformers.WhisperModel(transformers.WhisperConfig(**sizes)).save_pretrained(tmp_path / "teacher")
    transformers.WhisperFeatureExtractor().save_pretrained(tmp_path / "teacher")
    shutil.copytree(demo("phones", 4) / "wav", tmp_path / "clips")
    transcribed = DataDir.read(demo("words", 6))
    transcribed.subset(sorted(transcribed.utt2spk)[::2]).write(tmp_path / "read")
    network = (
        "--phone-hidden=32 --width=64 --hidden=64 --middle-blocks=2 --code-size=64 --updates=3 --batches-per-update=1"
    )
    options = (
        "--speech",
        "clips read",
        "--teacher-opts",
        "--model=teacher --layers=1,2 --dim=8",
        "--train-opts",
        network,
    )
    run_command(ROOT / "egs/pretrain/run.sh", *options, "--work", "work", "--nj", 1, cwd=tmp_path)
    monkeypatch.chdir(tmp_path)
    assert main(["train-unit-model", "--encoder=work/exp/encoder.npz", str(demo("letters", 6)), "model.npz"]) == 0
    clips = read_shards(Path("work/exp/pretrain/targets"), Path("work/exp/pretrain/training/labels3"))
    assert 0 < sum(clip.labels is not None for clip in clips) <= len(transcribed.utt2spk) / 2 + 1 < len(clips)
    assert main(["compute-sparse-feats", "--model=work/exp/encoder.npz", "clips", "ark:feats.ark"]) == 0
    shutil.rmtree("work")
    assert main(["find-units", "model.npz", "clips"]) == 0
