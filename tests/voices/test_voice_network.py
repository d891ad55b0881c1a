"""The voice network: its batches, its training, and its use without PyTorch."""

import numpy as np
import pytest

from sparsekit.encoder.inputs import BANDS, network_inputs
from sparsekit.encoder.network import Architecture
from sparsekit.encoder.training import Trainer, read_checkpoint
from sparsekit.sparse.spherical import unit_rows
from sparsekit.voices import teacher
from sparsekit.voices.batches import VoiceBatchMaker, _two_parts, voice_augmenter
from sparsekit.voices.embedder import VoiceEmbedder, stored_network
from sparsekit.voices.network import pooled_code
from sparsekit.voices.training import VoiceSchedule, starting_weights, voice_losses
from tests.speaker.voices import save, voice

TINY = Architecture(width=64, hidden=64, first_blocks=0, middle_blocks=2, last_blocks=0, code_size=128, phone_hidden=0)
PITCHES = np.geomspace(90, 280, 12)


def test_the_two_parts_of_an_utterance_share_no_sample():
    rng = np.random.default_rng(0)
    for total, length in rng.integers(2, 60, (200, 2)):
        first, second = _two_parts(np.arange(total), length, rng)

        assert len(first) == len(second) == min(length, total // 2) and first[-1] < second[0]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    pytest.importorskip("torch")
    checkpoint = tmp_path_factory.mktemp("voices") / "checkpoint.npz"
    clips = [voice(pitch, seed, 4) for seed, pitch in enumerate(PITCHES)]
    angles = np.log(np.outer(PITCHES, teacher.SPEEDS))[..., None] * np.arange(1, 5) * 1.5
    targets = unit_rows(np.concatenate([np.cos(angles), np.sin(angles)], axis=-1))
    batches = VoiceBatchMaker(clips, targets, voice_augmenter(), seed=0)
    schedule = VoiceSchedule(updates=90, learning_rate=4e-3, batch_size=1)
    list(Trainer(TINY, schedule, batches, voice_losses, checkpoint, starting_weights(TINY, 0)).run())
    return read_checkpoint(checkpoint)


@pytest.mark.slow
def test_training_learns_a_planted_teacher_on_new_speech(trained):
    embedder, pitches = VoiceEmbedder(stored_network(*trained)), np.array([100, 160, 250])
    angles = np.log(pitches)[:, None] * np.arange(1, 5) * 1.5

    embeddings = np.array([embedder.embed(BANDS.compute(voice(pitch, 99, 3))) for pitch in pitches])

    cosines = unit_rows(embeddings[:, :8]) @ unit_rows(np.hstack([np.cos(angles), np.sin(angles)])).T
    assert cosines.diagonal().min() > 0.6 and cosines.argmax(axis=1).tolist() == [0, 1, 2]


@pytest.mark.slow
def test_the_stored_network_gives_pytorchs_embedding(trained):
    import torch

    from sparsekit.encoder.torch_layers import TorchLayers

    energies, layers = BANDS.compute(voice(130, 7, 3)), TorchLayers({k: torch.tensor(v) for k, v in trained[1].items()})
    inputs = (torch.tensor(each)[None] for each in network_inputs(energies))
    expected = unit_rows(layers.linear("decoder", pooled_code(TINY, layers, *inputs))[0].numpy())

    assert VoiceEmbedder(stored_network(*trained)).embed(energies) @ expected > 0.999


def test_only_resemblyzers_own_file_is_read(run, tmp_path):
    (tmp_path / "other.pt").write_bytes(b"cos\nsystem\n(S'touch ran'\ntR.")
    save(tmp_path / "a.wav", voice(120, 0))

    assert "other.pt: is not Resemblyzer" in run("train-voice-network other.pt a.wav out.npz", ok=False).err
    assert not (tmp_path / "ran").exists()
