"""The encoder's frame features as a scikit-learn transformer."""

import math
from collections.abc import Hashable, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from sparsekit.encoder.extractor import OUTPUTS, FrameExtractor
from sparsekit.encoder.extractor_file import Extractor, default_output, read_encoder, read_extractor, write_extractor
from sparsekit.encoder.model import DEFAULT, Encoder
from sparsekit.encoder.projection import Adaptation, adapt
from sparsekit.errors import SparsekitError, naming_parameters
from sparsekit.features.frontends import Mfcc
from sparsekit.features.waveforms import read_waveforms
from sparsekit.io.streams import PathLike
from sparsekit.linear.threads import one_thread
from sparsekit.units.data import class_numbers

Speakers = Sequence[Hashable] | None


class SparseFrameFeatures(TransformerMixin, BaseEstimator):
    """Turns each recording into a matrix with a row for each of Kaldi's MFCC frames.

    It needs no fitting: `transform` then gives what `compute-sparse-feats` does. `fit` with labels adapts the
    projection to them, as `train-sparse-extractor` does. `X` is a sequence of one-channel recordings: floats scaled
    to +-1, or 16-bit integers.

    Parameters
    ----------
    sample_rate : int, default=16000
    output : {"projected", "pasted", "codes"}, optional
        The code projected to a few values, 13 MFCC and those side by side, or the raw sparse code. The default is
        "projected", and after adaptation "pasted".
    encoder : str or path, default="default"
        The shipped encoder, or the file of another.
    dim : int, default=25
        Values of an adapted projection.
    epochs : int, default=1
        Passes of `fit` over the audio. Those after the first hear it through random rooms, bands and noise.
    states_per_label : int, default=3
        A recording with a single label is cut into this many equal parts, each a class.
    random_state : int, default=0

    Attributes
    ----------
    extractor_ : FrameExtractor
        Only after adaptation.

    Examples
    --------
    >>> SparseFrameFeatures(output="codes").transform([np.zeros(16000)])[0].shape
    (98, 512)
    """

    def __init__(
        self,
        *,
        sample_rate: int = 16000,
        output: str | None = None,
        encoder: PathLike = DEFAULT,
        dim: int = Adaptation.dim,
        epochs: int = Adaptation.epochs,
        states_per_label: int = 3,
        random_state: int = 0,
    ) -> None:
        self.sample_rate = sample_rate
        self.output = output
        self.encoder = encoder
        self.dim = dim
        self.epochs = epochs
        self.states_per_label = states_per_label
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags

    def _unadapted(self) -> FrameExtractor:
        return FrameExtractor.unadapted(Mfcc(sample_frequency=float(self.sample_rate)), read_encoder(self.encoder))

    def _extractor(self) -> Extractor:
        return self.extractor_ if hasattr(self, "extractor_") else self._unadapted()

    def _recordings(self, X: Any, extractor: Extractor) -> list[np.ndarray]:
        rate = extractor.front_end.sample_frequency  # a loaded extractor keeps its own, whatever `sample_rate` becomes
        least = math.ceil(extractor.front_end.length * self.sample_rate / rate)
        return list(read_waveforms(X, self.sample_rate, rate, least))

    @one_thread()
    @naming_parameters()
    def fit(self, X: Sequence[np.ndarray], y: Sequence[Any] | None = None, speakers: Speakers = None) -> Self:
        """`y` holds, for each recording, either one label or a label for each frame. Without it, nothing is learned."""
        self.__dict__.pop("extractor_", None)
        if y is not None:
            extractor = self._unadapted()
            if len(y) != len(X) or not len(X):
                raise SparsekitError(f"X has {len(X)} recordings; give at least one, and an entry of y for each")
            recordings = self._recordings(X, extractor)
            labels = self._frame_labels(list(y), [extractor.front_end.num_frames(len(each)) for each in recordings])
            settings = Adaptation(self.dim, self.epochs, self.random_state)
            self.extractor_: Extractor = adapt(extractor, lambda: zip(recordings, labels, strict=True), settings)
        return self

    def _frame_labels(self, y: list[Any], counts: list[int]) -> list[np.ndarray]:
        if all(np.ndim(label) == 0 for label in y):
            numbers, states = class_numbers(y)[1], max(self.states_per_label, 1)
            return [n * states + np.arange(count) * states // count for n, count in zip(numbers, counts, strict=True)]
        for index, (labels, count) in enumerate(zip(y, counts, strict=True)):
            if np.shape(labels) != (count,):
                raise SparsekitError(f"y[{index}] has shape {np.shape(labels)}, but X[{index}] has {count} frames")
        return np.split(class_numbers(np.concatenate(y))[1], np.cumsum(counts[:-1], dtype=int))

    @one_thread()
    @naming_parameters()
    def transform(self, X: Sequence[np.ndarray], speakers: Speakers = None) -> list[np.ndarray]:
        """A float32 matrix (frames, values) for each recording.

        `speakers` names each one's speaker. Only an extractor of version 1 uses it, to normalise by speaker.
        """
        if self.output not in (None, *OUTPUTS):
            raise SparsekitError(f"the output '{self.output}' is unknown; use one of {', '.join(OUTPUTS)}")
        extractor, owners = self._extractor(), range(len(X)) if speakers is None else speakers
        if len(owners) != len(X):
            raise SparsekitError(f"X has {len(X)} recordings, but speakers has {len(owners)} entries")
        recordings = {str(index): [samples] for index, samples in enumerate(self._recordings(X, extractor))}
        output = self.output or default_output(getattr(self, "extractor_", None))
        extracted = extractor.extract(recordings.items, dict(zip(recordings, owners, strict=True)), output)
        return [features[:] for _, features in extracted]

    def fit_transform(
        self, X: Sequence[np.ndarray], y: Sequence[Any] | None = None, speakers: Speakers = None
    ) -> list[np.ndarray]:
        return self.fit(X, y, speakers).transform(X, speakers)

    def save(self, path: PathLike) -> None:
        """Write the file that `sparsekit make-sparse-feats` reads. It holds the encoder's weights too."""
        write_extractor(path, self._extractor())

    @classmethod
    def load(cls, path: PathLike, *, output: str | None = None) -> Self:
        """Read a file from `save` or from `sparsekit train-sparse-extractor`."""
        extractor = read_extractor(path)
        if isinstance(extractor, Encoder):
            return cls(output=output, encoder=path)
        estimator = cls(sample_rate=round(extractor.front_end.sample_frequency), output=output)
        estimator.extractor_ = extractor
        return estimator
