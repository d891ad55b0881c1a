import importlib.util
import socket
import sys

import kaldiio
import numpy as np
import pytest
import soundfile
lazy import torch
lazy import transformers

from sparsekit.cli._main import main
from sparsekit.errors import SparsekitError
from sparsekit.features.pretrained import PretrainedEncoder

HAS_EXTRA = all(map(importlib.util.find_spec, ("torch", "transformers")))
needs_extra = pytest.mark.skipif(not HAS_EXTRA, reason="the extra hf is not installed")


@pytest.fixture
def encode(tmp_path):
    """Runs a tiny untrained wav2vec2 over noise. Gives the binary's frames, and the library's for the whole clip."""

    def run(layer, seconds, *options, **config):
        torch.manual_seed(0)
        sizes = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2, "conv_dim": (8,) * 7}
        network = transformers.Wav2Vec2Model(transformers.Wav2Vec2Config(**sizes, **config)).eval()
        network.save_pretrained(tmp_path)
        transformers.Wav2Vec2FeatureExtractor(do_normalize=False).save_pretrained(tmp_path)
        samples = np.random.default_rng(0).uniform(-0.5, 0.5, round(16000 * seconds)).astype(np.float32)
        soundfile.write(tmp_path / "a.wav", samples, 16000, "FLOAT")
        (tmp_path / "wav.scp").write_text(f"a {tmp_path}/a.wav\n")
        tables = f"scp:{tmp_path}/wav.scp", f"ark:{tmp_path}/feats"
        assert main(["compute-hf-feats", f"--model={tmp_path}", f"--layer={layer}", *options, *tables]) == 0
        expected = network(torch.from_numpy(samples)[None], output_hidden_states=True).hidden_states[layer][0]
        return dict(kaldiio.load_ark(str(tmp_path / "feats")))["a"], expected.detach().numpy()

    return run


@needs_extra
@pytest.mark.parametrize("stable", [False, True])
@pytest.mark.parametrize("layer", [0, 2, 3])
def test_the_frames_are_the_models_own_hidden_states(encode, layer, stable, capsys):
    np.testing.assert_allclose(*encode(layer, 1, do_stable_layer_norm=stable), atol=1e-4)
    assert "shift is 0.02 s" in capsys.readouterr().err


@needs_extra
@pytest.mark.parametrize("piece", [1, 3])
def test_pieces_of_a_long_recording_join_frame_for_frame(encode, piece):
    # Layer 0 of this variant hears under two seconds each way, so pieces must give exactly the whole.
    np.testing.assert_allclose(*encode(0, 70.013, f"--piece-seconds={piece}", feat_extract_norm="layer"), atol=1e-4)


@needs_extra
def test_whisper_in_half_precision_gives_its_encoder_s_own_states(tmp_path):
    torch.manual_seed(0)
    sizes = {
        "d_model": 32,
        "encoder_layers": 2,
        "decoder_layers": 1,
        "encoder_attention_heads": 2,
        "decoder_attention_heads": 2,
    }
    network = transformers.WhisperModel(transformers.WhisperConfig(**sizes, max_source_positions=250)).half()
    network.save_pretrained(tmp_path)
    front_end = transformers.WhisperFeatureExtractor()
    front_end.save_pretrained(tmp_path)
    samples = np.random.default_rng(0).uniform(-0.5, 0.5, 80_199).astype(np.float32)

    found = PretrainedEncoder(str(tmp_path), [2]).states(samples)

    bands = front_end(np.append(samples[200:], 0), sampling_rate=16000, padding="longest", return_tensors="pt")
    expected = network.float().eval().encoder(bands.input_features).last_hidden_state[0].detach().numpy()
    np.testing.assert_allclose(found, expected[: len(found)], atol=1e-4)
    assert len(found) == 250


@needs_extra
def test_a_model_whose_frame_rate_is_not_known_is_refused(tmp_path):
    transformers.SEWConfig().save_pretrained(tmp_path)
    with pytest.raises(SparsekitError, match="frame rate we cannot tell"):
        PretrainedEncoder(str(tmp_path), [1])


@needs_extra
@pytest.mark.parametrize("place", ["hub", "folder", "named in the config"])
def test_a_model_with_only_pickled_weights_is_refused_and_nobody_is_asked_to_convert_it(place, tmp_path, monkeypatch):
    transformers.Wav2Vec2Config().save_pretrained(tmp_path)
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(tmp_path)
    (tmp_path / "pytorch_model.bin").touch()
    if place == "named in the config":
        (tmp_path / "adapter_model.bin").touch()
        (tmp_path / "config.json").write_text('{"model_type": "wav2vec2", "transformers_weights": "adapter_model.bin"}')
    cached_files = transformers.utils.hub.cached_files
    monkeypatch.setattr(  # the folder stands in for the hub
        "transformers.utils.hub.cached_files",
        lambda path_or_repo_id, **options: cached_files(str(tmp_path), **options),
    )
    monkeypatch.setattr("huggingface_hub.HfApi.resolve_revision", lambda *_, **__: "main")
    monkeypatch.setattr("transformers.modeling_utils.auto_conversion", lambda *_, **__: pytest.fail("it asked"))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("it used the network"))
    monkeypatch.setenv("DISABLE_SAFETENSORS_CONVERSION", "0")
    with pytest.raises(SparsekitError, match="has no safetensors weights"):
        PretrainedEncoder("someone/model" if place == "hub" else str(tmp_path), [1])


def test_without_the_extra_the_message_says_how_to_install_it(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert main(["compute-hf-feats", "scp:wav.scp", "ark:feats"]) == 1
    assert "pip install '.[hf]'" in capsys.readouterr().err
