"""Recordings of two channels: none is dropped or mistaken in silence."""

import logging
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr

from sparsekit.cli._main import main
from sparsekit.corpora.recordings import read_mono
from sparsekit.data.datadir import DataDir
from sparsekit.data.recordings import read_utterances
from sparsekit.errors import SparsekitError

CALL = np.random.default_rng(0).normal(0, 3000, (16000, 2)).astype(np.int16)
SIDES = {"call-A": "call A", "call-B": "call B"}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, samples in (("call", CALL), ("left", CALL[:, 0]), ("right", CALL[:, 1])):
        soundfile.write(f"{name}.wav", samples, 16000)


def test_wav_copy_keeps_every_channel_unless_one_is_named(run):
    run("wav-copy call.wav both.wav")
    run("wav-copy --channel=1 call.wav one.wav")
    run("wav-copy --sample-frequency=8000 call.wav slow.wav")
    assert Path("both.wav").read_bytes() == Path("call.wav").read_bytes()
    assert Path("one.wav").read_bytes() == Path("right.wav").read_bytes()
    expected = soxr.resample(CALL.astype(np.float32), 16000, 8000)
    np.testing.assert_allclose(soundfile.read("slow.wav", dtype="int16")[0], expected, atol=1)


def read_as_utterance(name):
    return list(read_utterances(DataDir({"wav.scp": {"u": name}, "utt2spk": {"u": "s"}}), 16000))


@pytest.mark.parametrize("read", [read_as_utterance, lambda name: read_mono(name, 16000)])
def test_every_reader_warns_of_stereo_and_refuses_a_silent_channel_beside_a_live_one(read, tmp_path, caplog):
    with caplog.at_level(logging.WARNING):
        read(str(tmp_path / "call.wav"))
    assert "call.wav: has 2 channels" in caplog.text
    for level in (0, 1 / 1000):  # zeros, and an input with nothing plugged in
        soundfile.write("dead.wav", (CALL * [level, 1]).astype(np.int16), 16000)
        with pytest.raises(SparsekitError, match="channel 0 is silent, but channel 1 is not"):
            read("dead.wav")


@pytest.mark.parametrize("levels", [(0, 0), (0.05, 1), (1, 0)])
def test_a_quiet_channel_or_a_wholly_silent_recording_is_read(levels):
    samples = (CALL * levels).astype(np.int16)
    soundfile.write("quiet.wav", samples, 16000)
    np.testing.assert_array_equal(read_mono("quiet.wav", 16000), samples[:, 0])


def directory(waves, segments=None, **tables):
    tables |= {"wav.scp": waves, "utt2spk": {key: key for key in segments or waves}}
    return DataDir(tables | ({"segments": segments} if segments else {}))


@pytest.mark.parametrize(
    "data",
    [
        directory({"call": "call.wav"}),
        directory({"call": "call.wav"}, {"u": "call 0.1 0.9"}),
        directory({"call": "call.wav"}, {"a": "call 0 1 0", "b": "call 0 1 1"}),
        directory({"call-A": "left.wav", "call-B": "right.wav"}, reco2file_and_channel=SIDES),
        directory({"call-A": "call.wav", "call-B": "call.wav"}, reco2file_and_channel=SIDES),
        directory(
            {"call-A": "left.wav", "call-B": "cat right.wav |"},
            {"a": "call-A 0.1 1", "b": "call-B 0.2 1"},
            reco2file_and_channel=SIDES,
        ),
    ],
)
@pytest.mark.parametrize("names", ["AB", "ab", "12", "01"])
@pytest.mark.parametrize("given", [True, False])
def test_a_ctm_s_units_are_cut_from_its_channels(run, data, names, given):
    data.write("data")
    Path("data/labels.ctm").write_text(f"call {names[0]} 0.25 0.25 left\ncall {names[1]} 0.25 0.25 right\n")
    run("prepare-data data utterances")
    run(f"prepare-units {'--ctm=data/labels.ctm' * given} utterances units")
    units = DataDir.read("units")
    found = {units.table("text")[key]: next(blocks) for key, blocks in read_utterances(units, 16000)}
    np.testing.assert_array_equal(np.column_stack([found["left"], found["right"]]), CALL[4000:8000])


def test_two_channels_of_labels_on_mono_audio_are_refused_and_one_side_is_not(run, capfd):
    directory({"call": "right.wav"}).write("data")
    run("prepare-data data utterances")
    Path("ctm").write_text("call A 0 0.5 a\ncall B 0.5 0.5 b\n")
    assert main(["prepare-units", "--ctm=ctm", "utterances", "units"]) == 1
    assert "need 2 channels, but its audio has 1" in capfd.readouterr().err
    Path("ctm").write_text("call B 0 0.5 a\ncall B 0.5 0.5 b\n")
    run("prepare-units --ctm=ctm utterances units")


def test_an_utterance_is_read_from_the_side_that_reco2file_and_channel_names():
    data = directory({"call-A": "call.wav", "call-B": "call.wav"}, reco2file_and_channel=SIDES)
    np.testing.assert_array_equal(np.column_stack([next(blocks) for _, blocks in read_utterances(data, 16000)]), CALL)
