"""Runs the examples in the docstrings, on synthetic speech."""

import numpy as np
import pytest
import soundfile

from sparsekit import Mfcc, TableWriter
from sparsekit.corpora.demo import RATE, make_demo
from sparsekit.corpora.espeak import espeak
from sparsekit.features.resample import resample
from sparsekit.io.tables import read_table

THINGS = ("ladder", "blue chairs", "music", "old photographs", "kitchen knives")


def pytest_ignore_collect(collection_path, config):
    """Importing a module with no example gains nothing, and some need an extra."""
    is_source = collection_path.suffix == ".py" and collection_path.is_relative_to(config.rootpath / "sparsekit")
    return True if is_source and b">>>" not in collection_path.read_bytes() else None


def say(text, voice):
    samples = espeak().speak(text, f"en-us+{voice}", words_per_minute=150, pitch=50).samples
    samples = np.pad(resample(samples, espeak().rate, RATE) / 32768, RATE // 4)
    return samples + np.random.default_rng(len(samples)).normal(0, 1e-3, len(samples))


@pytest.fixture(scope="session")
def example_names():
    voices = [f"{sex}{number}" for sex in "fm" for number in range(1, 6)]
    clips = [say(word, voice) for voice in voices for word in ("yes", "no")]
    no, yes = say("no", "m6"), say("yes", "m6")
    sentences = [f"Will you bring the {thing} over to my house on Sunday morning?" for thing in THINGS]
    return {
        "ada": [say(sentence, "f2") for sentence in sentences],
        "bo": [say(sentence, "m3") for sentence in sentences],
        "clips": clips,
        "labels": ["yes", "no"] * len(voices),
        "clip_of_yes": yes,
        "recording_of_no_and_yes": np.concatenate([no, yes]),
        "clip": yes,
        "other_clips": clips,
        "read_table": read_table,
    }


@pytest.fixture
def example_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    corpus = make_demo("phones", tmp_path / "wav", speakers=1)
    (tmp_path / "data/train").mkdir(parents=True)
    corpus.write(tmp_path / "data/train")
    with TableWriter("ark:feats.ark") as writer:
        for key, path in corpus.data.tables["wav.scp"].items():
            samples, rate = soundfile.read(path, dtype="int16")
            writer[key] = Mfcc().compute(samples)
    soundfile.write("speech.flac", samples, rate)


@pytest.fixture(autouse=True)
def examples(request):
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("example_files")
        request.getfixturevalue("doctest_namespace").update(request.getfixturevalue("example_names"))
