"""The forced aligner as an estimator."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from sparsekit.align.alignment import LEVELS, Aligner, Transcribed, lexicon_for
from sparsekit.align.monophones import Monophones
from sparsekit.corpora.layouts import MAX_WORKING_RATE
from sparsekit.errors import SparsekitError, naming_parameters
from sparsekit.features.waveforms import read_waveforms
from sparsekit.io.labels import Lexicon, TimedLabel, read_lexicon
from sparsekit.io.streams import PathLike
from sparsekit.linear.threads import one_thread


class ForcedAligner(BaseEstimator):
    """Finds the times of a transcript's words or phones, with monophone HMMs trained from a flat start.

    `X` is a sequence of one-channel waveforms of up to 300 s: floats on the scale of +-1, or 16-bit integers.
    `y` holds the transcript of each, as ordinary text. Training needs some minutes of speech.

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

    Examples
    --------
    >>> aligner = ForcedAligner().fit(waves, transcripts)
    >>> for word in aligner.predict(waves[:1], transcripts[:1])[0]:
    ...     print(word.start, word.end, word.label)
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

    def _aligner(self, X: Any, y: Sequence[str], trained: Monophones | None) -> Aligner:
        if self.level not in LEVELS:
            raise SparsekitError(f"level is '{self.level}'; choose from: {', '.join(LEVELS)}")
        rate = trained.rate if trained else min(self.sample_rate, MAX_WORKING_RATE)
        waves = {f"X[{number}]": wave for number, wave in enumerate(read_waveforms(X, self.sample_rate, rate))}
        if len(waves) != len(y):
            raise SparsekitError(f"X has {len(waves)} waveforms but y has {len(y)} transcripts")

        def read(keys: list[str]) -> Iterator[tuple[str, np.ndarray]]:
            return ((key, waves[key]) for key in keys)

        seconds = {key: len(wave) / rate for key, wave in waves.items()}
        speech = Transcribed("X", rate, dict(zip(waves, y, strict=True)), seconds, read)
        if self.lexicon is None:
            lexicon = lexicon_for(y, self.language, self.level)
        else:
            lexicon = self.lexicon if isinstance(self.lexicon, dict) else read_lexicon(self.lexicon)
        return Aligner(speech, lexicon, trained)

    @one_thread()
    @naming_parameters()
    def fit(self, X: Any, y: Sequence[str]) -> Self:
        self.monophones_ = self._aligner(X, y, None).train(self.random_state)
        return self

    @one_thread()
    @naming_parameters()
    def predict(self, X: Any, y: Sequence[str]) -> list[list[TimedLabel]]:
        """For each waveform, its units, each with `start` and `end` in seconds and a `label`.

        A waveform that cannot be aligned is an error that names it and the cause.
        """
        check_is_fitted(self)
        aligner = self._aligner(X, y, self.monophones_)
        found = [units[self.level] for _, units in aligner.align(self.monophones_, [self.level])]
        for key, reason in aligner.skipped.items():
            raise SparsekitError(f"{key}: {reason}; mend it, or leave it out")
        return found

    def save(self, path: PathLike) -> None:
        """Write the file that `sparsekit align-data --model` reads. It holds no lexicon."""
        check_is_fitted(self)
        self.monophones_.write(path)

    @classmethod
    def load(cls, path: PathLike, **parameters: Any) -> Self:
        """Read a file from `save` or `sparsekit train-aligner`. Pass the lexicon or language of its training."""
        monophones = Monophones.read(path)
        estimator = cls(sample_rate=monophones.rate).set_params(**parameters)
        estimator.monophones_ = monophones
        return estimator
