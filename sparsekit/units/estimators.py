"""scikit-learn estimators whose samples are speech units.

`X` is a list of one-channel waveforms of any lengths, or a matrix with one a row. Floats are on the scale of +-1, as
soundfile gives them; integers are 16-bit samples.
"""

from collections.abc import Iterator
from dataclasses import fields, replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, check_random_state, column_or_1d

from sparsekit.corpora.layouts import MAX_WORKING_RATE
from sparsekit.encoder.model import DEFAULT
from sparsekit.errors import SparsekitError, located, naming_parameters
from sparsekit.features.frontends import Mfcc
from sparsekit.features.waveforms import read_waveforms
from sparsekit.io.labels import DEFAULT_MIN_CONFIDENCE, TimedLabel
from sparsekit.io.streams import PathLike
from sparsekit.io.waveforms import checked_waveform
from sparsekit.linear.threads import one_thread
from sparsekit.units.batches import clip_batches
from sparsekit.units.classifier import Classifier
from sparsekit.units.data import Units, class_numbers
from sparsekit.units.search import find_units
from sparsekit.units.settings import Settings
from sparsekit.units.systems.encoder_pooling import EncoderPooling
from sparsekit.units.systems.pooled.system import Pooled
from sparsekit.units.systems.registry import BEST
from sparsekit.units.training import Trainer


def _seed(random_state: Any) -> list[int]:
    is_seed = isinstance(random_state, int | np.integer)
    return [int(random_state if is_seed else check_random_state(random_state).randint(2**31))]


def _settings(estimator: BaseEstimator) -> Settings:
    given = estimator.get_params(deep=False)
    given["mfcc"] = dict(given.get("mfcc") or {})
    if unknown := given["mfcc"].keys() - (names := {field.name for field in fields(Mfcc)}):
        raise SparsekitError(f"mfcc has '{min(unknown)}'; choose from: {', '.join(sorted(names))}")
    return Settings(**{field.name: given[field.name] for field in fields(Settings) if field.name in given})


def _labelled(units: Units, y: Any) -> tuple[Units, np.ndarray]:
    classes, labels = class_numbers(y if isinstance(y, list) and np.ndim(y) == 1 else column_or_1d(y))
    if len(labels) != len(units):
        raise SparsekitError(f"X has {len(units)} waveforms but y has {len(labels)} labels")
    return replace(units, labels=labels), classes


class UnitClassifier(ClassifierMixin, BaseEstimator):
    """Classifies spoken words, syllables or phones by any of the recipes' systems, and finds them in long recordings.

    Parameters
    ----------
    system : str, default="fused"
    sample_rate : int, default=16000
        The rate of the waveforms.
    calibrate : bool, default=True
        Fit the probabilities on held-out folds, which trains up to four more times. It changes no decision.
    random_state : int, RandomState or None, default=0
    unknown : bool, default=True
        Also train the detector that `label` and `find` need.
    trim : bool, default=True
        Cut the quiet from around each waveform's speech, in fitting and in predicting.
    encoder : str or path, default="default"
        The shipped encoder, or the file of another.
    mfcc : dict, optional
        Options of `Mfcc`, in the systems that use it, such as `{"num_ceps": 20}`.
    num_states, num_gaussians : int
        The size of a class's HMM, in the systems that have one.
    num_clusters, sparsity, gap, num_neighbours
        Settings of paper 1's systems, as `sparsekit train-unit-model --help` describes them.
    scales, max_updates, distort, refine, lda_weight
        Settings of `pooled`, likewise.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)

    Examples
    --------
    >>> model = UnitClassifier().fit(clips, labels)
    >>> model.label([clip_of_yes, np.zeros(8000)])
    ['yes', '<unknown>']
    >>> [word.label for word in model.find(recording_of_no_and_yes)]
    ['no', 'yes']
    """

    def __init__(
        self,
        system: str = BEST,
        sample_rate: int = 16000,
        *,
        calibrate: bool = True,
        random_state: Any = 0,
        unknown: bool = True,
        trim: bool = True,
        encoder: PathLike = DEFAULT,
        mfcc: dict[str, Any] | None = None,
        num_states: int = Settings.num_states,
        num_gaussians: int = Settings.num_gaussians,
        num_clusters: int = Settings.num_clusters,
        sparsity: int = Settings.sparsity,
        gap: float = Settings.gap,
        num_neighbours: int = Settings.num_neighbours,
        scales: str = Settings.scales,
        max_updates: int = Settings.max_updates,
        distort: bool = Settings.distort,
        refine: bool = Settings.refine,
        lda_weight: float = Settings.lda_weight,
    ) -> None:
        self.system = system
        self.sample_rate = sample_rate
        self.calibrate = calibrate
        self.random_state = random_state
        self.unknown = unknown
        self.trim = trim
        self.encoder = encoder
        self.mfcc = mfcc
        self.num_states = num_states
        self.num_gaussians = num_gaussians
        self.num_clusters = num_clusters
        self.sparsity = sparsity
        self.gap = gap
        self.num_neighbours = num_neighbours
        self.scales = scales
        self.max_updates = max_updates
        self.distort = distort
        self.refine = refine
        self.lda_weight = lda_weight

    @one_thread()
    @naming_parameters()
    def fit(self, X: Any, y: Any, speakers: Any = None, background: Any = None) -> Self:
        """Train on waveforms `X` with labels `y`. Given each one's speaker, it calibrates for new speakers.

        `background` holds waveforms of any length that are none of the classes. They raise the thresholds.
        """
        settings, rate = _settings(self), min(self.sample_rate, MAX_WORKING_RATE)
        trimming = settings.loaded_encoder if self.trim else None
        (units,) = clip_batches(read_waveforms(X, self.sample_rate, rate), rate, trimming, size=None)
        units, self.classes_ = _labelled(units, y)
        if speakers is not None:
            if len(speakers) != len(units):
                raise SparsekitError(f"X has {len(units)} waveforms but there are {len(speakers)} speakers")
            units = replace(units, speakers=np.unique(speakers, return_inverse=True)[1])
        self.model_ = Classifier.train(
            self.system,
            settings,
            units,
            self.classes_.tolist(),
            seed=_seed(self.random_state),
            calibrate=self.calibrate,
            unknown=self.unknown,
            trims=self.trim,
            background=()
            if background is None
            else ([wave] for wave in read_waveforms(background, self.sample_rate, rate)),
        )
        return self

    def _batches(self, X: Any) -> Iterator[Units]:
        check_is_fitted(self)
        rate = self.model_.rate
        return clip_batches(read_waveforms(X, self.sample_rate, rate), rate, self.model_.trimming_encoder)

    @one_thread()
    @naming_parameters()
    def predict_proba(self, X: Any) -> np.ndarray:
        """Of shape (waveforms, classes), given that each waveform is one of `classes_`."""
        return np.concatenate([self.model_.probabilities(units) for units in self._batches(X)])

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest of `classes_` for each waveform, as scikit-learn requires. `label` can also answer none."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    @one_thread()
    @naming_parameters()
    def label(self, X: Any) -> list[Any]:
        """As `predict`, but "<unknown>" for silence, noise and other speech: what `sparsekit classify-units` prints."""
        decided = (
            self.model_.decide(units, self.model_.probabilities(units), unknown=True) for units in self._batches(X)
        )
        return [label for batch in decided for label, _ in batch]

    @one_thread()
    @naming_parameters()
    def find(self, waveform: Any, *, min_confidence: float = DEFAULT_MIN_CONFIDENCE) -> list[TimedLabel]:
        """Where the classes occur in one recording of any length, as `sparsekit find-units` does.

        Each result has `start` and `end` in seconds, a `label`, and a `confidence` from `min_confidence` to 1.
        """
        check_is_fitted(self)
        with located("waveform"):
            samples = checked_waveform(waveform)
        return list(find_units(self.model_, [samples], self.sample_rate, min_confidence))

    def save(self, path: PathLike) -> None:
        """Write the model file that `sparsekit classify-units` and `find-units` read."""
        check_is_fitted(self)
        self.model_.write(path)

    @classmethod
    def load(cls, path: PathLike, sample_rate: int | None = None) -> Self:
        """Read a model file. `sample_rate` is that of the waveforms to come; by default the model's own."""
        model = Classifier.read(path)
        plain = model.settings.plain()
        del plain["own_features"]  # only recipes can supply them
        estimator = cls(
            model.name,
            sample_rate or model.rate,
            calibrate=model.inverse_temperature is not None,
            unknown=model.detector is not None,
            trim=model.trims,
            mfcc=plain.pop("mfcc") or None,
            **plain,
        )
        estimator.model_, estimator.classes_ = model, np.array(model.classes)
        return estimator


class EncoderCodes(TransformerMixin, BaseEstimator):
    """Turns each unit into one vector: the pretrained encoder's sparse codes, pooled. It needs no fitting.

    Parameters
    ----------
    sample_rate : int, default=16000
    trim : bool, default=True
        Cut the quiet from around each waveform's speech.
    encoder : str or path, default="default"

    Examples
    --------
    >>> from sklearn.linear_model import RidgeClassifier
    >>> from sklearn.pipeline import make_pipeline
    >>> make_pipeline(EncoderCodes(), RidgeClassifier()).fit(clips, labels).predict([clip_of_yes]).tolist()
    ['yes']
    """

    def __init__(self, *, sample_rate: int = 16000, trim: bool = True, encoder: PathLike = DEFAULT) -> None:
        self.sample_rate = sample_rate
        self.trim = trim
        self.encoder = encoder

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    @one_thread()
    @naming_parameters()
    def transform(self, X: Any) -> np.ndarray:
        """Of shape (waveforms, 2561): the code under each of five windows, and the log duration."""
        settings, rate = _settings(self), min(self.sample_rate, MAX_WORKING_RATE)
        batches = clip_batches(
            read_waveforms(X, self.sample_rate, rate), rate, settings.loaded_encoder if self.trim else None
        )
        return np.concatenate([EncoderPooling(settings).vectors(units) for units in batches])


class PooledCodes(TransformerMixin, BaseEstimator):
    """Turns each unit into the vector of pooled sparse codes that `pooled` classifies. Fitting needs the labels.

    The parameters are those of `UnitClassifier`. It uses no pretrained weights, and so does not trim.

    Examples
    --------
    >>> PooledCodes(scales="middle", max_updates=20).fit(clips, labels).transform([clip_of_yes]).shape
    (1, 1281)
    """

    def __init__(
        self,
        sample_rate: int = 16000,
        *,
        random_state: Any = 0,
        scales: str = Settings.scales,
        max_updates: int = Settings.max_updates,
        distort: bool = Settings.distort,
        refine: bool = Settings.refine,
    ) -> None:
        self.sample_rate = sample_rate
        self.random_state = random_state
        self.scales = scales
        self.max_updates = max_updates
        self.distort = distort
        self.refine = refine

    @one_thread()
    @naming_parameters()
    def fit(self, X: Any, y: Any) -> Self:
        self.system_, self.rate_ = Pooled(_settings(self)), min(self.sample_rate, MAX_WORKING_RATE)
        (units,) = clip_batches(read_waveforms(X, self.sample_rate, self.rate_), self.rate_, None, size=None)
        self.dictionaries_ = Trainer(
            "pooled", self.system_, _labelled(units, y)[0], _seed(self.random_state)
        ).front_ends()
        return self

    @one_thread()
    @naming_parameters()
    def transform(self, X: Any) -> np.ndarray:
        """Of shape (waveforms, 1281 * scales)."""
        check_is_fitted(self)
        batches = clip_batches(read_waveforms(X, self.sample_rate, self.rate_), self.rate_, None)
        return np.concatenate([self.system_.vectors(self.dictionaries_.__getitem__, units) for units in batches])
