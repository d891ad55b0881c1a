"""The projection from the encoder's wide layer to the few uncorrelated values that Kaldi's diagonal Gaussians suit."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from sparsekit.encoder.extractor import FrameExtractor
from sparsekit.errors import SparsekitError
from sparsekit.features.augment import Augmenter
from sparsekit.io.long_arrays import Rows, row_blocks
from sparsekit.io.spool import gather
from sparsekit.linear.lda import discriminant_axes, lda_statistics

_BLOCK_FRAMES = 8192
_SHRINKAGE = 0.05

LabelledAudio = Iterable[tuple[Rows, np.ndarray]]


@dataclass(frozen=True)
class Adaptation:
    """How the projection is fitted to labelled frames.

    Attributes
    ----------
    dim : Number of values of the projected features; with few classes, one less than their number
    epochs : Passes over the audio; those after the first hear it through random rooms, bands and noise
    seed : Seed of those changes
    """

    dim: int = 25
    epochs: int = 1
    seed: int = 0

    def __post_init__(self) -> None:
        if self.dim < 1 or self.epochs < 1 or self.seed < 0:
            raise SparsekitError("--dim and --epochs must be 1 or more, and --seed 0 or more")


def fit_discriminants(frames: Iterable[tuple[np.ndarray, np.ndarray]], dim: int) -> tuple[np.ndarray, np.ndarray]:
    """The matrix and offset that give the linear discriminants of streamed (rows, labels). Any integer is a label."""
    numbers: dict[int, int] = {}

    def blocks() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for rows, labels in _joined(frames):
            names, places = np.unique(labels, return_inverse=True)
            yield rows, np.array([numbers.setdefault(name, len(numbers)) for name in names.tolist()])[places]

    stats = lda_statistics(blocks())
    if len(numbers) < 2:
        raise SparsekitError(f"the frames have {len(numbers)} different labels, and two are needed; check the labels")
    axes, mean = discriminant_axes(stats, _SHRINKAGE)
    axes = axes[:, : min(dim, len(numbers) - 1)]
    return axes, -mean @ axes


def _joined(frames: Iterable[tuple[np.ndarray, np.ndarray]]) -> Iterator[tuple[np.ndarray, ...]]:
    """Utterances joined into blocks, since each block costs a sum of large matrices."""
    held, count = [], 0
    for pair in frames:
        held.append(pair)
        count += len(pair[1])
        if count >= _BLOCK_FRAMES:
            yield tuple(map(np.concatenate, zip(*held, strict=True)))
            held, count = [], 0
    if count:
        yield tuple(map(np.concatenate, zip(*held, strict=True)))


def adapt(extractor: FrameExtractor, read: Callable[[], LabelledAudio], settings: Adaptation) -> FrameExtractor:
    """Fit the projection to the user's classes. `read` streams each utterance's samples and a label for each frame."""
    augmenter, rng = Augmenter(round(extractor.front_end.sample_frequency)), np.random.default_rng(settings.seed)

    def frames() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for epoch in range(settings.epochs):
            for samples, labels in read():
                heard = gather(augmenter.apply(block, rng) for block in row_blocks(samples)) if epoch else samples
                rows = extractor.layer(heard)
                for start in range(0, len(rows), _BLOCK_FRAMES):
                    yield rows[start : start + _BLOCK_FRAMES], labels[start : start + _BLOCK_FRAMES]

    axes, offset = fit_discriminants(frames(), settings.dim)
    encoder = extractor.encoder.with_arrays(projection=axes, offset=offset)
    return FrameExtractor(extractor.front_end, encoder, len(offset))
