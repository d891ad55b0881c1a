"""The search for typed words, from Python."""

from collections.abc import Sequence

import numpy as np

from sparsekit.align.pronunciations import Pronouncer, given_lexicon
from sparsekit.align.word_search import WordSearch
from sparsekit.encoder.inputs import RATE
from sparsekit.encoder.model import DEFAULT, Encoder
from sparsekit.errors import located, naming_parameters
from sparsekit.features.waveforms import read_waveforms
from sparsekit.io.labels import DEFAULT_MIN_CONFIDENCE, Lexicon, TimedLabel
from sparsekit.io.streams import PathLike
from sparsekit.linear.threads import one_thread


class WordFinder:
    """Finds words or phrases by their spelling, as `sparsekit find-units --words` does. Nothing is trained.

    Parameters
    ----------
    words : sequence of str
    sample_rate : int, default=16000
    language : str, default="en-us"
        espeak-ng's language.
    lexicon : path or dict of {word: list of tuples of phones}, optional
        In IPA or ARPAbet. espeak-ng pronounces the words that it lacks.
    encoder : str or path, default="default"

    Examples
    --------
    >>> WordFinder(["tomorrow", "next week"]).find(np.zeros(16000))
    []
    """

    @naming_parameters()
    def __init__(
        self,
        words: Sequence[str],
        *,
        sample_rate: int = 16000,
        language: str = "en-us",
        lexicon: PathLike | Lexicon | None = None,
        encoder: PathLike = DEFAULT,
    ) -> None:
        self.sample_rate = sample_rate
        pronouncer, network = Pronouncer(language, given_lexicon(lexicon)), Encoder.read(encoder)
        with located("words"):
            self._search = WordSearch([words] if isinstance(words, str) else words, pronouncer, network)

    @one_thread()
    def find(self, samples: np.ndarray, min_confidence: float = DEFAULT_MIN_CONFIDENCE) -> list[TimedLabel]:
        """What is spoken in one channel, of floats on the scale of +-1 or 16-bit integers, in order of time."""
        return list(self._search.find(read_waveforms([samples], self.sample_rate, RATE), RATE, min_confidence))
