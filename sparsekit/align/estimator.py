"""The forced aligner as an estimator."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from sparsekit.align.choice import aligner_for
from sparsekit.align.flat_start import MonophoneAligner, lexicon_for
from sparsekit.align.monophones import Monophones
from sparsekit.align.pronunciations import given_lexicon
from sparsekit.align.transcribed import LEVELS, Transcribed
from sparsekit.corpora.layouts import MAX_WORKING_RATE
from sparsekit.encoder.model import DEFAULT, Encoder
from sparsekit.errors import SparsekitError, naming_parameters
from sparsekit.features.resample import resample
from sparsekit.features.waveforms import read_waveforms
from sparsekit.io.labels import Lexicon, TimedLabel
from sparsekit.io.streams import PathLike
from sparsekit.linear.threads import one_thread


class ForcedAligner(BaseEstimator):
    """Finds the times of a transcript's words or phones, with the shipped phone model. It needs no `fit`.

    `X` is a sequence of one-channel waveforms: floats on the scale of +-1, or 16-bit integers. `y` holds the
    transcript of each, as ordinary text. `fit` trains monophones on them instead, as `train-aligner` does; that takes
    some minutes of speech, in waveforms of up to 300 s.

    Parameters
    ----------
    sample_rate : int, default=16000
        The rate of the waveforms.
    level : {"word", "phone", "cv"}, default="word"
        The units to find; "cv" is Hindi's consonant-vowel pairs.
    lexicon : path or dict of {word: list of tuples of phones}, optional
        By default espeak-ng pronounces the words.
    language : str, default="en-us"
        espeak-ng's language.
    random_state : int, default=0

    Attributes
    ----------
    monophones_ : Monophones
        Only after `fit`.

    Examples
    --------
    >>> from sparsekit.corpora.espeak import espeak
    >>> wave = espeak().speak("seven thousand letters", "en-us", words_per_minute=150, pitch=50).samples  # synthetic
    >>> aligner = ForcedAligner(sample_rate=espeak().rate)
    >>> [word.label for word in aligner.predict([wave / 32768], ["Seven thousand letters."])[0]]
    ['Seven', 'thousand', 'letters']
    """

    def __init__(
        self,
        *,
        sample_rate: int = 16000,
        level: str = LEVELS[0],
        lexicon: PathLike | Lexicon | None = None,
        language: str = "en-us",
        random_state: int = 0,
    ) -> None:
        self.sample_rate = sample_rate
        self.level = level
        self.lexicon = lexicon
        self.language = language
        self.random_state = random_state

    def _speech(self, X: Any, y: Sequence[str]) -> Transcribed:
        if self.level not in LEVELS:
            raise SparsekitError(f"level is '{self.level}'; choose from: {', '.join(LEVELS)}")
        given = read_waveforms(X, self.sample_rate, self.sample_rate)
        waves = {f"X[{number}]": wave for number, wave in enumerate(given)}
        if len(waves) != len(y) or isinstance(y, str):
            raise SparsekitError(f"X has {len(waves)} waveforms; give y as a list of as many transcripts")

        def read(keys: list[str], rate: int) -> Iterator[tuple[str, np.ndarray]]:
            return ((key, resample(waves[key], self.sample_rate, rate)) for key in keys)

        seconds = {key: len(wave) / self.sample_rate for key, wave in waves.items()}
        return Transcribed("X", dict(zip(waves, y, strict=True)), seconds, read)

    @property
    def _working_rate(self) -> int:
        return min(self.sample_rate, MAX_WORKING_RATE)

    @one_thread()
    @naming_parameters()
    def fit(self, X: Any, y: Sequence[str]) -> Self:
        speech, lexicon = self._speech(X, y), given_lexicon(self.lexicon) or lexicon_for(y, self.language, self.level)
        self.monophones_ = MonophoneAligner(speech, self._working_rate, lexicon).train(self.random_state)
        return self

    @one_thread()
    @naming_parameters()
    def predict(self, X: Any, y: Sequence[str]) -> list[list[TimedLabel]]:
        """For each waveform, its units, each with `start` and `end` in seconds, a `label` and a `confidence`.

        Words that were not spoken are left out, and logged. Monophones give no confidence.
        A waveform that cannot be aligned is an error that names it and the cause.
        """
        speech, model = self._speech(X, y), getattr(self, "monophones_", None) or Encoder.read(DEFAULT)
        lexicon, rate = given_lexicon(self.lexicon), self._working_rate
        aligner = aligner_for(speech, model, lexicon, self.language, self.level, rate=rate, seed=self.random_state)
        found = [units[self.level] for _, units in aligner.align([self.level])]
        for key, reason in aligner.skipped.items():
            raise SparsekitError(f"{key}: {reason}; mend it, or leave it out")
        return found

    def save(self, path: PathLike) -> None:
        """Write the monophones, as the file that `sparsekit align-data --model` reads. It holds no lexicon."""
        check_is_fitted(self)
        self.monophones_.write(path)

    @classmethod
    def load(cls, path: PathLike, **parameters: Any) -> Self:
        """Read a file from `save` or `sparsekit train-aligner`. Pass the lexicon or language of its training."""
        monophones = Monophones.read(path)
        estimator = cls(sample_rate=monophones.rate).set_params(**parameters)
        estimator.monophones_ = monophones
        return estimator
