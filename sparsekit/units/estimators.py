"""scikit-learn estimators whose samples are speech units.

`X` is a list of waveforms of any lengths, or a matrix with one a row. Floats are on the scale of +-1, as soundfile
gives them; integers are 16-bit samples.
"""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, check_random_state, column_or_1d

from sparsekit.corpora.layouts import MAX_WORKING_RATE
from sparsekit.errors import SparsekitError
from sparsekit.io.streams import PathLike
from sparsekit.units.classifier import Classifier, learn_dictionaries
from sparsekit.units.data import Units, class_numbers, units_of_waveforms, waveform_batches
from sparsekit.units.settings import Settings
from sparsekit.units.systems.pooled.system import Pooled


def _seed(random_state: Any) -> int:
    is_seed = isinstance(random_state, int | np.integer)
    return int(random_state if is_seed else check_random_state(random_state).randint(2**31))


def _labelled(X: Any, y: Any, sample_rate: int) -> tuple[Units, np.ndarray]:
    units = units_of_waveforms(X, sample_rate, min(sample_rate, MAX_WORKING_RATE))
    classes, labels = class_numbers(y if isinstance(y, list) and np.ndim(y) == 1 else column_or_1d(y))
    if len(labels) != len(units):
        raise SparsekitError(f"X has {len(units)} waveforms but y has {len(labels)} labels")
    return replace(units, labels=labels), classes


class UnitClassifier(ClassifierMixin, BaseEstimator):
    """Any of the recipes' systems, with calibrated probabilities.

    Parameters
    ----------
    system : str, default="fused"
    sample_rate : int, default=16000
        The rate of the waveforms.
    settings : dict, optional
        Changes to `sparsekit.units.settings.Settings`, such as {"num_states": 3}.
    calibrate : bool, default=True
        Fit the probabilities on held-out folds, which trains up to four more times. It changes no decision.

    Attributes
    ----------
    classes_ : ndarray
    """

    def __init__(
        self,
        system: str = "fused",
        sample_rate: int = 16000,
        settings: dict[str, Any] | None = None,
        calibrate: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.system = system
        self.sample_rate = sample_rate
        self.settings = settings
        self.calibrate = calibrate
        self.random_state = random_state

    def fit(self, X: Any, y: Any, speakers: Any = None) -> Self:
        """Given each unit's speaker, the probabilities are calibrated for speakers not yet heard."""
        units, self.classes_ = _labelled(X, y, self.sample_rate)
        if speakers is not None:
            if len(speakers) != len(units):
                raise SparsekitError(f"X has {len(units)} waveforms but there are {len(speakers)} speakers")
            units = replace(units, speakers=np.unique(speakers, return_inverse=True)[1])
        self.model_ = Classifier.train(
            self.system,
            Settings(**self.settings or {}),
            units,
            self.classes_.tolist(),
            seed=_seed(self.random_state),
            calibrate=self.calibrate,
        )
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        batches = waveform_batches(X, self.sample_rate, self.model_.rate)
        return np.concatenate([self.model_.probabilities(units) for units in batches])

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def save(self, path: PathLike) -> None:
        """Write the model file that `sparsekit classify-units` reads."""
        check_is_fitted(self)
        self.model_.write(path)

    @classmethod
    def load(cls, path: PathLike, sample_rate: int | None = None) -> Self:
        """Read a model file. `sample_rate` is that of the waveforms to come; by default the model's own."""
        model = Classifier.read(path)
        estimator = cls(model.name, sample_rate or model.rate, vars(model.settings).copy(), model.sharpness is not None)
        estimator.model_, estimator.classes_ = model, np.array(model.classes)
        return estimator


class PooledCodes(TransformerMixin, BaseEstimator):
    """Turns each unit into the vector of pooled sparse codes that `pooled` classifies. Fitting needs the labels.

    The parameters are those of `UnitClassifier`.
    """

    def __init__(self, sample_rate: int = 16000, settings: dict[str, Any] | None = None, random_state: Any = 0) -> None:
        self.sample_rate = sample_rate
        self.settings = settings
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        units, _ = _labelled(X, y, self.sample_rate)
        self.system_, self.rate_ = Pooled(Settings(**self.settings or {})), units.rate
        self.dictionaries_ = learn_dictionaries(self.system_, units, _seed(self.random_state))
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        batches = waveform_batches(X, self.sample_rate, self.rate_)
        return np.concatenate([self.system_.vectors(self.dictionaries_.__getitem__, units) for units in batches])
