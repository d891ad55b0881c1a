"""Training the frame extractor on frames with class labels, such as aligned HMM states."""

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.features.extractor import CONTEXT, FrameExtractor, MfccAndBands
from sparsekit.features.perturbation import NUM_WARPS, Perturbation
from sparsekit.features.spectrum import inverse_mel
from sparsekit.sparse.discriminative import learn_sparse_coder
from sparsekit.sparse.whitening import Whitening, principal_axes

log = logging.getLogger(__name__)

_BATCH_FRAMES = 16 * NUM_WARPS
_SAMPLE_FRAMES = 1 << 16  # enough for a covariance
_WHITENED_SIZE, _FULLY_WHITENED_AXES = 200, 40
_MAX_SCORES = 256
_RIDGE = 0.01
_COMMON_SHARE = 0.02


@dataclass(frozen=True)
class ExtractorTraining:
    """How the extractor is trained.

    Attributes
    ----------
    num_atoms : Number of atoms, and so of values in a code
    sparsity : Most non-zero values in a code
    dim : Number of values that a code is projected to; with few classes, one less than their number
    epochs : Passes over the frames
    seed : Seed of the first atoms, the order of the frames and their perturbations
    """

    num_atoms: int = 1024
    sparsity: int = 128
    dim: int = 25
    epochs: int = 10
    seed: int = 0

    def __post_init__(self) -> None:
        if not 1 <= self.sparsity < self.num_atoms:
            raise SparsekitError(
                f"--sparsity={self.sparsity} must be 1 or more, and below --num-atoms={self.num_atoms}"
            )
        if self.dim < 1 or self.epochs < 1 or self.seed < 0:
            raise SparsekitError("--dim and --epochs must be 1 or more, and --seed 0 or more")


class _Windows:
    """The frames of all utterances, read with their neighbours. An utterance's edge frames repeat."""

    def __init__(self, utterances: Sequence[np.ndarray]) -> None:
        self._bands = np.concatenate(utterances)
        self._starts = np.cumsum([0, *map(len, utterances)])

    def __len__(self) -> int:
        return len(self._bands)

    def at(self, frames: np.ndarray, offsets: np.ndarray | Sequence[int] = CONTEXT) -> np.ndarray:
        following = np.searchsorted(self._starts, frames, side="right")[:, None]
        neighbours = np.clip(frames[:, None] + offsets, self._starts[following - 1], self._starts[following] - 1)
        return self._bands.take(neighbours, axis=0)


def train_extractor(
    front_end: MfccAndBands, bands: Sequence[np.ndarray], labels: Sequence[np.ndarray], settings: ExtractorTraining
) -> FrameExtractor:
    """Train on each utterance's normalised bands, of shape (T, 40), and its T labels."""
    names, classes = np.unique(np.concatenate(labels), return_inverse=True)
    if len(names) < 2:
        raise SparsekitError(f"the frames have {len(names)} different labels, and two are needed; check the labels")
    windows, rng = _Windows(bands), np.random.default_rng(settings.seed)
    log.info("Training %d atoms on %d frames of %d classes", settings.num_atoms, len(windows), len(names))
    sample = rng.permutation(len(windows))[:_SAMPLE_FRAMES]
    sampled = windows.at(sample).reshape(len(sample), -1)
    whitening = _fit_soft_whitening(sampled)
    perturbation = Perturbation(inverse_mel(front_end.fbank.band_edges[1:-1]), rng)
    chances = _chances(classes)
    steps_per_epoch = math.ceil(chances.sum() / _BATCH_FRAMES)

    def batches() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for epoch in range(settings.epochs):
            log.info("Pass %d of %d", epoch + 1, settings.epochs)
            drawn = np.flatnonzero(rng.random(len(chances)) < chances)
            for frames in np.resize(rng.permutation(drawn), (steps_per_epoch, _BATCH_FRAMES)):
                changed = perturbation.apply(windows.at(frames, perturbation.offsets(CONTEXT, len(frames))))
                yield whitening.apply(changed.reshape(len(frames), -1)), classes[frames]

    coder, weights = learn_sparse_coder(
        batches(),
        dim=_WHITENED_SIZE,
        num_classes=len(names),
        num_atoms=settings.num_atoms,
        sparsity=settings.sparsity,
        steps=settings.epochs * steps_per_epoch,
        rng=rng,
    )
    to_scores = _score_axes(weights)
    blocks = np.array_split(sampled, -(-len(sample) // _BATCH_FRAMES))
    scores = np.concatenate([coder.encode(whitening.apply(block)) @ to_scores for block in blocks])
    projection = to_scores @ _discriminant_axes(scores, classes[sample])[:, : settings.dim]
    return FrameExtractor(front_end, whitening, coder, projection.astype(np.float32))


def _chances(classes: np.ndarray) -> np.ndarray:
    """Each frame's chance of a place in a pass. The commonest classes, such as silence, are thinned out."""
    shares = np.maximum(np.bincount(classes) / len(classes), _COMMON_SHARE)
    return np.sqrt(shares.min() / shares)[classes]


def _fit_soft_whitening(rows: np.ndarray) -> Whitening:
    """Whiten the strongest axes only: the weaker ones are mostly noise, and stay weaker."""
    mean, variances, axes = principal_axes(rows)
    variances, axes = variances[:_WHITENED_SIZE], axes[:_WHITENED_SIZE]
    if variances[0] < 1e-6:
        raise SparsekitError("the audio never changes, as in digital silence; check the recordings")
    divisors = variances + variances[_FULLY_WHITENED_AXES - 1] + 1e-6 * variances[0]
    projection = axes.T / np.sqrt(divisors * np.mean(variances / divisors))
    return Whitening(mean.astype(np.float32), np.ascontiguousarray(projection, np.float32))


def _score_axes(weights: np.ndarray) -> np.ndarray:
    """From codes to the classes' scores, less their mean and rotated so that thousands of classes need few columns."""
    left, sizes, _ = np.linalg.svd(weights - weights.mean(axis=1, keepdims=True), full_matrices=False)
    return (left * sizes)[:, : min(weights.shape[1] - 1, _MAX_SCORES)]


def _discriminant_axes(rows: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Fisher's axes as columns, best first. They suit diagonal Gaussians: within a class they are uncorrelated."""
    sums = np.stack([np.bincount(classes, column) for column in rows.T], axis=1)
    centres = (sums / np.maximum(np.bincount(classes), 1)[:, None]).astype(np.float32)[classes]
    _, variances, axes = principal_axes(rows - centres)
    sphering = axes.T / np.sqrt(variances + _RIDGE * variances.mean() + 1e-6)
    return sphering @ principal_axes(centres @ sphering)[2].T
