import pytest

from sparsekit.corpora.layouts import measure_audio, read_corpus
from sparsekit.data.datadir import DataDir
from tests.speaker.voices import by_speaker


@pytest.fixture(scope="session")
def voices(demo):
    return by_speaker(DataDir.read(demo("sentences", 6)))


@pytest.fixture(scope="session")
def timit(corpora):
    return by_speaker(measure_audio(read_corpus(corpora / "timit_sample").data)[0])
