"""Speaker recognition from Python, on waveforms in memory."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Self

import numpy as np

from sparsekit.errors import SparsekitError, located
from sparsekit.features.resample import resample
from sparsekit.io.streams import PathLike
from sparsekit.io.waveforms import checked_waveform
from sparsekit.speaker.embedding_model import NAME, EmbeddingModel
from sparsekit.speaker.enrolment import UNKNOWN, Enrolment, Screening, SpeakerModel, least_identifying_score
from sparsekit.speaker.reading import in_pieces, limited_background
from sparsekit.speaker.speech import SAMPLE_RATE
from sparsekit.speaker.storage import DEFAULT, load_enrolment, load_model, save_enrolment, save_model
lazy from sparsekit.speaker.training import SYSTEM_NAMES, adapt, train_mixtures

_LEAST_RATE = 1000


class SpeakerRecogniser:
    """Enrols speakers, and verifies or identifies recordings, as `enrol-speakers` and `verify-speakers` do.

    A waveform is one channel: floats on the scale of +-1, as soundfile gives them, or 16-bit integers.
    One with too little speech is named in a logged warning, and scores -1000.

    Parameters
    ----------
    model : str or path, default="default"
        The shipped model, or a file from `save_model` or `train-speaker-model`.
    speakers : str or path, optional
        A file of speakers to start with, from `save_speakers` or `enrol-speakers`.
    sample_rate : int, default=16000
        The rate of the waveforms. Each method also takes another.

    Attributes
    ----------
    speakers : list of str
        The enrolled speakers, in the order of the columns of `score`.

    Examples
    --------
    >>> recogniser = SpeakerRecogniser().enrol("ada", [first, second]).enrol("bo", [third])
    >>> recogniser.identify([call])
    ['ada']
    """

    def __init__(
        self, model: PathLike | SpeakerModel = DEFAULT, speakers: PathLike | None = None, *, sample_rate: int = 16000
    ) -> None:
        self._model = model if isinstance(model, SpeakerModel) else load_model(model, speakers)
        self._enrolment = None if speakers is None else load_enrolment(speakers, self._model)
        self._verify: Callable[[Iterable[Any]], np.ndarray] | None = None
        self.sample_rate = _checked_rate(sample_rate)

    @classmethod
    def train(
        cls,
        waveforms: Sequence[Any],
        speakers: Sequence[Any],
        *,
        system: str = NAME,
        sample_rate: int = 16000,
        random_state: int = 0,
    ) -> Self:
        """Train on background speakers, who should not be among those enrolled later.

        Parameters
        ----------
        waveforms : sequence of N arrays of shape (samples,)
        speakers : sequence of N labels
        system : str, default="fused"
            `fused` adapts the shipped model. The others, such as `ubm`, start from nothing.
        sample_rate : int, default=16000
        random_state : int, default=0

        Examples
        --------
        >>> SpeakerRecogniser.train(waveforms, labels).save_model("model.npz")
        """
        if system not in SYSTEM_NAMES:
            raise SparsekitError(f"system is '{system}'; choose from {' '.join(SYSTEM_NAMES)}")
        if len(waveforms) != len(speakers):
            raise SparsekitError(f"waveforms has {len(waveforms)} entries but speakers has {len(speakers)}")
        places = defaultdict(list)
        for place, speaker in enumerate(speakers):
            places[str(speaker)].append(place)

        def background(analyse: Callable[[np.ndarray], Any], limit: int | None) -> Iterator[tuple[str, Any]]:
            def pieces(own: Iterable[int]) -> Iterator[Any]:
                for place in own:
                    yield from _pieces(analyse, f"waveforms[{place}]", waveforms[place], sample_rate)

            return limited_background({name: pieces(places[name]) for name in sorted(places)}, limit, random_state)

        if system == NAME:
            return cls(adapt(load_model(DEFAULT), background, random_state), sample_rate=sample_rate)
        return cls(train_mixtures(system, background, random_state), sample_rate=sample_rate)

    @property
    def speakers(self) -> list[str]:
        return list(self._enrolment.speakers) if self._enrolment else []

    def enrol(self, speaker: str, waveforms: Iterable[Any], *, sample_rate: int | None = None) -> Self:
        """Add a speaker, or replace one of that name.

        Parameters
        ----------
        speaker : str
            A name without spaces.
        waveforms : list of arrays of shape (samples,)
            Their recordings; 20 s of speech or more is best.
        sample_rate : int, optional

        Examples
        --------
        >>> recogniser.enrol("ada", [first, second], sample_rate=44100)
        """
        if not isinstance(speaker, str) or speaker.split() != [speaker] or speaker == UNKNOWN:
            raise SparsekitError(f"speaker is {speaker!r}; give a name without spaces, other than {UNKNOWN}")
        pieces = (piece for recording in self._recordings(waveforms, sample_rate) for piece in recording)
        added = self._model.enrol([(speaker, pieces)])
        self._enrolment = Enrolment.joined([self._enrolment, added]) if self._enrolment else added
        self._verify = None
        return self

    def score(self, waveforms: Iterable[Any], *, sample_rate: int | None = None) -> np.ndarray:
        """Score each recording against each enrolled speaker.

        Parameters
        ----------
        waveforms : list of N arrays of shape (samples,)
        sample_rate : int, optional

        Returns
        -------
        ndarray of shape (N, len(speakers))
            For `default` and `fused`, natural log-likelihood ratios.

        Examples
        --------
        >>> is_ada = recogniser.score([call])[0, recogniser.speakers.index("ada")] >= 2.5
        """
        self._verify = self._verify or self._model.verifier(self._enrolled())
        scores = [self._verify(pieces) for pieces in self._recordings(waveforms, sample_rate)]
        return np.reshape(scores, (-1, len(self.speakers)))

    def identify(
        self, waveforms: Iterable[Any], *, threshold: float | None = None, sample_rate: int | None = None
    ) -> list[str]:
        """Name each recording's best speaker, or `<unknown>`.

        Parameters
        ----------
        waveforms : list of N arrays of shape (samples,)
        threshold : float, optional
            The least score that names anyone. For `default` and `fused` it is ln(len(speakers)) if left out.
        sample_rate : int, optional

        Returns
        -------
        list of N str

        Examples
        --------
        >>> recogniser.identify([call, strangers_call])
        ['ada', '<unknown>']
        """
        scores, names = self.score(waveforms, sample_rate=sample_rate), self.speakers
        least = least_identifying_score(self._model, len(names), threshold)
        return [names[row.argmax()] if row.max() >= least else UNKNOWN for row in scores]

    def embed(self, waveforms: Iterable[Any], *, band: str = "both", sample_rate: int | None = None) -> np.ndarray:
        """Turn each recording into a vector of unit length, to compare by cosine. Too little speech is an error.

        Parameters
        ----------
        waveforms : list of N arrays of shape (samples,)
        band : {"both", "narrow", "wide"}, default="both"
            `both` joins the two; its last part is zero for telephone speech. If only some of the recordings are
            telephone speech, choose `narrow`.
        sample_rate : int, optional

        Returns
        -------
        ndarray of shape (N, 8126); (N, 5982) for `narrow`, and (N, 2144) for `wide`

        Examples
        --------
        >>> first, second = recogniser.embed([one_call, another])
        >>> cosine = first @ second
        """
        model, vectors = EmbeddingModel.required(self._model), []
        for place, pieces in enumerate(self._recordings(waveforms, sample_rate)):
            with located(f"waveforms[{place}]"):
                vectors.append(model.vector(pieces, band))
        return np.array(vectors)

    def save_model(self, path: PathLike) -> None:
        """Write the model to `path`, for `SpeakerRecogniser(path)` or `enrol-speakers`."""
        save_model(path, self._model)

    def save_speakers(self, path: PathLike) -> None:
        """Write the enrolled speakers to `path`, for `SpeakerRecogniser(model, path)` or `verify-speakers`."""
        save_enrolment(path, self._enrolled(), self._model)

    def _enrolled(self) -> Enrolment:
        if self._enrolment is None:
            raise SparsekitError("nobody is enrolled; call enrol first, or pass a file as speakers")
        return self._enrolment

    def _recordings(self, waveforms: Iterable[Any], sample_rate: int | None) -> Iterator[Iterator[Any]]:
        if isinstance(waveforms, np.ndarray) and (waveforms.ndim == 1 or len(waveforms) > waveforms.shape[-1]):
            raise SparsekitError(
                f"waveforms has the shape {waveforms.shape}, like one recording; give a list of one-channel waveforms"
            )
        rate = self.sample_rate if sample_rate is None else sample_rate
        return (_pieces(self._model.analyse, f"waveforms[{at}]", each, rate) for at, each in enumerate(waveforms))


def _checked_rate(sample_rate: Any) -> int:
    if not isinstance(sample_rate, int | float | np.number) or not _LEAST_RATE <= sample_rate < np.inf:
        raise SparsekitError(f"sample_rate is {sample_rate!r}; give the samples a second, such as 16000")
    return int(sample_rate)


def _pieces(analyse: Callable[[np.ndarray], Any], place: str, waveform: Any, sample_rate: int) -> Iterator[Any]:
    with located(place):
        samples = checked_waveform(waveform, least=0)
    return Screening(analyse).pieces(place, in_pieces([resample(samples, _checked_rate(sample_rate), SAMPLE_RATE)]))
