"""Speaker recognition from Python, on waveforms in memory."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

from sparsekit.errors import SparsekitError, located
from sparsekit.features.waveforms import read_waveforms
from sparsekit.io.labels import UNKNOWN
from sparsekit.io.streams import PathLike
from sparsekit.speaker.embedding_model import NAME, EmbeddingModel
from sparsekit.speaker.enrolment import Enrolment, SpeakerModel, Verifier, enrol_with_advice, is_identified
from sparsekit.speaker.screening import Screening
from sparsekit.speaker.speech import SAMPLE_RATE
from sparsekit.speaker.storage import DEFAULT, load_enrolment, load_model, save_enrolment, save_model
lazy from sparsekit.speaker.training import SYSTEM_NAMES, adapt, train_mixtures

_LEAST_RATE = 1000


class SpeakerRecogniser:
    """Enrols speakers, and verifies or identifies recordings, as `enrol-speakers` and `verify-speakers` do.

    `X` is a list of waveforms, each one channel: floats on the scale of +-1, as soundfile gives them, or 16-bit
    integers. One with too little speech is named in a logged warning, and scores -1000.

    Parameters
    ----------
    model : str or path, default="default"
        The shipped model, or a file from `save_model` or `train-speaker-model`.
    speakers : str or path, optional
        A file of speakers to start with, from `save`, `save_speakers` or `enrol-speakers`.
    sample_rate : int, default=16000
        The rate of the waveforms. Each method also takes another.

    Attributes
    ----------
    classes_ : ndarray of str
        The enrolled speakers, in the order of the columns of `score`.
    speakers : list of str
        The same, and empty until someone is enrolled.

    Examples
    --------
    >>> recogniser = SpeakerRecogniser().fit(ada[:4] + bo[:4], ["ada"] * 4 + ["bo"] * 4)
    >>> recogniser.identify([bo[4], ada[4], np.zeros(8000)])
    ['bo', 'ada', '<unknown>']
    >>> recogniser.save("two.npz")
    >>> (SpeakerRecogniser.load("two.npz").score([ada[4]]) >= 2.5).tolist()
    [[True, False]]
    """

    def __init__(
        self, model: PathLike | SpeakerModel = DEFAULT, speakers: PathLike | None = None, *, sample_rate: int = 16000
    ) -> None:
        self._model = model if isinstance(model, SpeakerModel) else load_model(model, speakers)
        self._enrolment = None if speakers is None else load_enrolment(speakers, self._model)
        self._verify: Verifier | None = None
        self.sample_rate = _checked_rate(sample_rate)

    @classmethod
    def train(
        cls, X: Sequence[Any], y: Sequence[Any], *, system: str = NAME, sample_rate: int = 16000, random_state: int = 0
    ) -> Self:
        """Make a model from background speakers, who should not be among those enrolled later.

        Parameters
        ----------
        X : list of N waveforms
        y : sequence of their N speakers
        system : str, default="fused"
            `fused` adapts the shipped model. The others, such as `ubm`, start from nothing.
        sample_rate : int, default=16000
        random_state : int, default=0

        Examples
        --------
        >>> SpeakerRecogniser.train(ada + bo, ["ada"] * 5 + ["bo"] * 5).save_model("model.npz")
        """
        if system not in SYSTEM_NAMES:
            raise SparsekitError(f"system is '{system}'; choose from {' '.join(SYSTEM_NAMES)}")
        speakers = _by_speaker(X, y, sample_rate)

        def background(screening: Screening) -> dict[str, Iterator[Any]]:
            return {name: _pieces(screening, own) for name, own in speakers.items()}

        if system == NAME:
            return cls(adapt(load_model(DEFAULT), background, random_state), sample_rate=sample_rate)
        return cls(train_mixtures(system, background, random_state), sample_rate=sample_rate)

    @classmethod
    def load(cls, path: PathLike, *, sample_rate: int = 16000) -> Self:
        """Read a file from `save`, or of speakers whom `enrol-speakers` enrolled with `default`."""
        return cls(DEFAULT, path, sample_rate=sample_rate)

    @property
    def speakers(self) -> list[str]:
        return list(self._enrolment.speakers) if self._enrolment else []

    @property
    def classes_(self) -> np.ndarray:
        return np.array(self.speakers)

    def fit(self, X: Sequence[Any], y: Sequence[Any], *, sample_rate: int | None = None) -> Self:
        """Enrol these speakers, in place of any earlier ones.

        Parameters
        ----------
        X : list of N waveforms
            20 s of speech or more from each speaker is best; under 5 s gives a warning.
        y : sequence of their N speakers
            Names without spaces.
        sample_rate : int, optional
        """
        return self._enrol(_by_speaker(X, y, self._rate(sample_rate)), [])

    def enrol(self, speaker: str, X: Iterable[Any], *, sample_rate: int | None = None) -> Self:
        """Add one speaker to those of `fit`, or replace one of that name.

        Examples
        --------
        >>> SpeakerRecogniser().enrol("ada", ada).enrol("bo", bo).speakers
        ['ada', 'bo']
        """
        return self._enrol({speaker: _keyed(X, self._rate(sample_rate))}, [self._enrolment] if self._enrolment else [])

    def score(self, X: Iterable[Any], *, sample_rate: int | None = None) -> np.ndarray:
        """Score each recording against each enrolled speaker.

        Returns
        -------
        ndarray of shape (len(X), len(classes_))
            For `default` and `fused`, natural log-likelihood ratios.
        """
        self._verify = self._verify or self._model.verifier(self._enrolled())
        return np.array([self._verify(key, pieces) for key, pieces in self._recordings(X, sample_rate)])

    def predict(self, X: Iterable[Any], *, sample_rate: int | None = None) -> np.ndarray:
        """Each recording's best speaker, as an array. It is always one of `classes_`."""
        return self.classes_[self.score(X, sample_rate=sample_rate).argmax(axis=1)]

    def identify(
        self, X: Iterable[Any], *, threshold: float | None = None, sample_rate: int | None = None
    ) -> list[str]:
        """Each recording's best speaker, or `<unknown>`.

        Parameters
        ----------
        X : list of waveforms
        threshold : float, optional
            The least score that names anyone. Left out, `default` and `fused` name a speaker who is likelier than a
            stranger and the other speakers together.
        sample_rate : int, optional
        """
        scores, names = self.score(X, sample_rate=sample_rate), self.speakers
        return [names[row.argmax()] if is_identified(self._model, row, threshold) else UNKNOWN for row in scores]

    def embed(self, X: Iterable[Any], *, band: str = "both", sample_rate: int | None = None) -> np.ndarray:
        """Turn each recording into a vector of unit length, to compare by cosine. Too little speech is an error.

        Parameters
        ----------
        X : list of N waveforms
        band : {"both", "narrow", "wide", "learned"}, default="both"
            `both` joins the two; its last part is zero for telephone speech. If only some of the recordings are
            telephone speech, choose `narrow`. `learned` is the voice network's, for any band.
        sample_rate : int, optional

        Examples
        --------
        >>> [SpeakerRecogniser().embed(ada, band=band).shape for band in ("both", "narrow", "wide", "learned")]
        [(5, 8126), (5, 5982), (5, 2144), (5, 256)]
        """
        model, vectors = EmbeddingModel.required(self._model), []
        for key, pieces in self._recordings(X, sample_rate):
            with located(key):
                vectors.append(model.vector(pieces, band))
        return np.array(vectors)

    def save(self, path: PathLike) -> None:
        """Write the speakers with their model, for `load`, or for `verify-speakers default PATH`."""
        save_enrolment(path, self._enrolled(), self._model, with_model=True)

    def save_model(self, path: PathLike) -> None:
        """Write the model alone, for `SpeakerRecogniser(path)` or `enrol-speakers`."""
        save_model(path, self._model)

    def save_speakers(self, path: PathLike) -> None:
        """Write the speakers as `enrol-speakers` does, for `SpeakerRecogniser(model, path)` or `verify-speakers`."""
        save_enrolment(path, self._enrolled(), self._model)

    def _enrol(self, speakers: Mapping[str, Iterable[tuple[str, np.ndarray]]], kept: list[Enrolment]) -> Self:
        for name in speakers:
            if not isinstance(name, str) or name.split() != [name] or name == UNKNOWN:
                raise SparsekitError(f"speaker is {name!r}; give a name without spaces, other than {UNKNOWN}")
        screening = Screening(self._model.analyse)
        added = enrol_with_advice(self._model, ((name, _pieces(screening, own)) for name, own in speakers.items()))
        self._enrolment, self._verify = Enrolment.joined([*kept, added]), None
        return self

    def _enrolled(self) -> Enrolment:
        if self._enrolment is None:
            raise SparsekitError("nobody is enrolled; call fit or enrol first, or pass a file as speakers")
        return self._enrolment

    def _rate(self, sample_rate: int | None) -> int:
        return self.sample_rate if sample_rate is None else sample_rate

    def _recordings(self, X: Iterable[Any], sample_rate: int | None) -> Iterator[tuple[str, Iterator[Any]]]:
        screening = Screening(self._model.analyse)
        return ((key, screening.pieces(key, [samples])) for key, samples in _keyed(X, self._rate(sample_rate)))


def _checked_rate(sample_rate: Any) -> int:
    if not isinstance(sample_rate, int | float | np.number) or not _LEAST_RATE <= sample_rate < np.inf:
        raise SparsekitError(f"sample_rate is {sample_rate!r}; give the samples a second, such as 16000")
    return int(sample_rate)


def _keyed(X: Iterable[Any], sample_rate: int) -> Iterator[tuple[str, np.ndarray]]:
    waveforms = read_waveforms(X, _checked_rate(sample_rate), SAMPLE_RATE, least=0)
    return ((f"X[{at}]", samples) for at, samples in enumerate(waveforms))


def _by_speaker(X: Sequence[Any], y: Sequence[Any], sample_rate: int) -> dict[str, list[tuple[str, np.ndarray]]]:
    if len(X) != len(y):
        raise SparsekitError(f"X has {len(X)} waveforms but y has {len(y)} speakers; give one for each")
    speakers = defaultdict(list)
    for recording, speaker in zip(_keyed(X, sample_rate), y, strict=True):
        speakers[str(speaker)].append(recording)
    return dict(sorted(speakers.items()))


def _pieces[Piece](screening: Screening[Piece], recordings: Iterable[tuple[str, np.ndarray]]) -> Iterator[Piece]:
    return (piece for key, samples in recordings for piece in screening.pieces(key, [samples]))
