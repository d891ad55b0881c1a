"""The frame extractor as a scikit-learn transformer."""

from collections.abc import Hashable, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from sparsekit.errors import SparsekitError, located
from sparsekit.features.extractor import MfccAndBands, check_output, normalise_bands
from sparsekit.features.extractor_training import ExtractorTraining, train_extractor
from sparsekit.features.transforms import cmvn_stats
from sparsekit.io.streams import PathLike
from sparsekit.units.data import checked_waveform
from sparsekit.units.extractor_file import read_extractor, write_extractor

Speakers = Sequence[Hashable] | None


class SparseFrameFeatures(TransformerMixin, BaseEstimator):
    """Turns each recording into a matrix with a row for each of Kaldi's MFCC frames.

    `X` is a sequence of one-channel recordings: floats scaled to +-1, or 16-bit integers. `speakers`, where given,
    names each one's speaker, over whose recordings the bands are normalised; otherwise each stands alone.

    Parameters
    ----------
    sample_rate : int, default=16000
    output : {"pasted", "projected", "codes"}, default="pasted"
        13 MFCC and the projected code side by side, the projected code alone, or the raw sparse code.
    num_atoms, sparsity, dim, epochs : int
        The size of a code, its most non-zeros, the size of its projection, and the passes over the frames.
    states_per_label : int, default=3
        A recording with a single label is cut into this many equal parts, each a class.
    random_state : int, default=0

    Attributes
    ----------
    extractor_ : FrameExtractor
    """

    def __init__(
        self,
        *,
        sample_rate: int = 16000,
        output: str = "pasted",
        num_atoms: int = ExtractorTraining.num_atoms,
        sparsity: int = ExtractorTraining.sparsity,
        dim: int = ExtractorTraining.dim,
        epochs: int = ExtractorTraining.epochs,
        states_per_label: int = 3,
        random_state: int = 0,
    ) -> None:
        self.sample_rate = sample_rate
        self.output = output
        self.num_atoms = num_atoms
        self.sparsity = sparsity
        self.dim = dim
        self.epochs = epochs
        self.states_per_label = states_per_label
        self.random_state = random_state

    def fit(self, X: Sequence[np.ndarray], y: Sequence[Any], speakers: Speakers = None) -> Self:
        """`y` holds, for each recording, either one label or a label for each frame."""
        check_output(self.output)
        settings = ExtractorTraining(self.num_atoms, self.sparsity, self.dim, self.epochs, self.random_state)
        front_end = MfccAndBands(sample_frequency=float(self.sample_rate))
        if y is None or len(y) != len(X) or not len(X):
            raise SparsekitError(f"X has {len(X)} recordings; give at least one, and an entry of y for each")
        frames, stats = _frames_and_stats(front_end, X, speakers)
        labels = self._frame_labels(list(y), [len(each) for each in frames])
        self.extractor_ = train_extractor(front_end, list(map(normalise_bands, frames, stats)), labels, settings)
        return self

    def _frame_labels(self, y: list[Any], counts: list[int]) -> list[np.ndarray]:
        if all(np.ndim(label) == 0 for label in y):
            numbers, states = np.unique(y, return_inverse=True)[1], max(self.states_per_label, 1)
            return [n * states + np.arange(count) * states // count for n, count in zip(numbers, counts, strict=True)]
        for index, (labels, count) in enumerate(zip(y, counts, strict=True)):
            if np.shape(labels) != (count,):
                raise SparsekitError(f"y[{index}] has shape {np.shape(labels)}, but X[{index}] has {count} frames")
        return y

    def transform(self, X: Sequence[np.ndarray], speakers: Speakers = None) -> list[np.ndarray]:
        """A float32 matrix for each recording."""
        check_is_fitted(self)
        check_output(self.output)
        utterances = zip(*_frames_and_stats(self.extractor_.front_end, X, speakers), strict=True)
        return [np.concatenate(list(self.extractor_.blocks(*each, self.output))) for each in utterances]

    def fit_transform(self, X: Sequence[np.ndarray], y: Sequence[Any], speakers: Speakers = None) -> list[np.ndarray]:
        return self.fit(X, y, speakers).transform(X, speakers)

    def save(self, path: PathLike) -> None:
        """Write the file that `sparsekit make-sparse-feats` reads."""
        check_is_fitted(self)
        write_extractor(path, self.extractor_)

    @classmethod
    def load(cls, path: PathLike, *, output: str = "pasted") -> Self:
        """Read a file from `save` or from `sparsekit train-sparse-extractor`."""
        extractor = read_extractor(path)
        sizes = {"num_atoms": extractor.dim("codes"), "dim": extractor.dim("projected")}
        rate = round(extractor.front_end.sample_frequency)
        estimator = cls(sample_rate=rate, output=output, sparsity=extractor.coder.sparsity, **sizes)
        estimator.extractor_ = extractor
        return estimator


def _frames_and_stats(
    front_end: MfccAndBands, recordings: Sequence[np.ndarray], speakers: Speakers
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Each recording's frames, and its speaker's statistics."""
    owners = range(len(recordings)) if speakers is None else speakers
    if len(owners) != len(recordings):
        raise SparsekitError(f"X has {len(recordings)} recordings, but speakers has {len(owners)} entries")
    frames: list[np.ndarray] = []
    sums: dict[Hashable, np.ndarray] = {}
    for index, (recording, owner) in enumerate(zip(recordings, owners, strict=True)):
        with located(f"X[{index}]"):
            frames.append(front_end.compute(checked_waveform(recording, front_end.length)))
        sums[owner] = sums.get(owner, 0) + cmvn_stats(frames[-1])
    return frames, [sums[owner] for owner in owners]
