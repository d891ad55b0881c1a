from typing import NamedTuple

import numpy as np
import pytest
import soundfile

from sparsekit.io.labels import read_timit_labels


class Sentence(NamedTuple):
    samples: np.ndarray
    words: list

    @property
    def text(self):
        return " ".join(word.label for word in self.words)


@pytest.fixture(scope="session")
def sentences(corpora):
    """Different real sentences, with the word times of the corpus's authors."""
    files = sorted((corpora / "timit_sample").rglob("s[ix]*.wrd"))[::3]
    return [Sentence(soundfile.read(file.with_suffix(".wav"))[0], read_timit_labels(file, "")) for file in files]
