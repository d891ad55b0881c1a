"""Telling a model's classes from all other sounds: the ground of `<unknown>` and of `find-units`.

A stretch of audio is the mean embedding of each of its quarters. Its similarity to a class is its cosine with the
class's mean, after centring on background speech and whitening by the scatter within classes. Each class has two
thresholds on that: one for a word that stands alone, and a higher one inside running speech.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from sparsekit.encoder.inputs import step_at
from sparsekit.encoder.integer_product import IntegerLinear, quantise_weights
from sparsekit.encoder.model import Encoder
from sparsekit.encoder.speech import speech_chances
from sparsekit.errors import SparsekitError
from sparsekit.io.models import Arrays
from sparsekit.linear.whitening import shrunk_whitener
from sparsekit.sparse.spherical import unit_rows
from sparsekit.units.data import HELD_OUT_FOLDS, Units
from sparsekit.units.streams import encoder_stream
from sparsekit.units.windows import STRETCH_PARTS, Candidates, best_apart, part_means, running_sums, trial_lengths

STEPS_PER_SECOND = 50
_SOFTNESS = 0.04  # a similarity this far above its threshold has odds of e to 1
_SHRINKAGE = 1.0
_SPEECH_SHARE = 0.15  # of a stretch's steps, below which it holds no speech
_LENGTH_SLACK, _LENGTH_PENALTY = 0.3, 0.15  # of the log length, about its class's mean
_START_STRIDE = 2
_BLOCK_WINDOWS = 2048
_BACKGROUND_STRETCHES = 2000

_ALONE_RANGE = np.arange(0.52, 0.661, 0.01)  # few classes would ask for less, and folds that share voices for more
_MISS_COST = 2.0  # over that of a false alarm
_MOST_MISSED_ALONE, _MOST_MISSED_RUNNING = 0.03, 0.25
_UNTESTED_SIMILARITY = 0.7  # stands in for those quantiles if no class has a unit to hold out
_FALSE_ALARMS_AN_HOUR = 2.0  # of all classes together
_TAIL_PEAKS, _LEAST_PEAK = 8, 0.3
_SPARE_SHARE = 0.35  # of any gap between the background's matches and the class's own, taken as a margin


@dataclass(frozen=True)
class Templates:
    """Scores stretches, given as `part_means`, against each class's mean."""

    arrays: Arrays

    @classmethod
    def fit(cls, vectors: np.ndarray, labels: np.ndarray, num_classes: int, centre: np.ndarray) -> Self:
        """A class with no vector is similar to nothing."""
        sums = np.zeros((num_classes, vectors.shape[1]))
        np.add.at(sums, labels, vectors - centre)
        means = (sums / np.maximum(np.bincount(labels, minlength=num_classes), 1)[:, None]).astype(np.float32)
        whitener = shrunk_whitener(vectors - centre - means[labels], _SHRINKAGE)
        # The product in integers is what lets a search keep up with the encoder. It takes outputs in 64s.
        weights, scales = quantise_weights(np.pad(whitener, ((0, -len(whitener) % 64), (0, 0))))
        rounded = weights * scales[:, None]
        return cls(Arrays(weights=weights, scales=scales, bias=-rounded @ centre, means=unit_rows(means @ rounded.T)))

    @cached_property
    def _whiten(self) -> IntegerLinear:
        return IntegerLinear.pack(*(self.arrays[name] for name in ("weights", "scales", "bias")))

    def similarities(self, vectors: np.ndarray) -> np.ndarray:
        """Of shape (stretches, classes)."""
        whitened = self._whiten.apply(vectors)
        norms = np.sqrt(np.einsum("sv,sv->s", whitened, whitened)) + np.float32(1e-9)
        return whitened @ self.arrays["means"].T / norms[:, None]


@dataclass(frozen=True)
class Detector:
    """`arrays` holds the templates and, for each class, `log_lengths` in steps, `is_speech`, and the thresholds
    `alone` and `running`."""

    encoder: Encoder
    arrays: Arrays

    def __post_init__(self) -> None:
        inputs = STRETCH_PARTS * len(self.encoder.arrays["embedding_offset"])
        outputs, classes = inputs + -inputs % 64, len(self.arrays["means"])
        shapes = {"weights": (outputs, inputs), "scales": (outputs,), "bias": (outputs,), "means": (classes, outputs)}
        shapes |= dict.fromkeys(("log_lengths", "is_speech", "alone", "running"), (classes,))
        for name, shape in shapes.items():  # the compiled loops check no bounds
            if self.arrays[name].shape != shape:
                raise SparsekitError(f"its detector's array '{name}' does not fit the others")

    @classmethod
    def train(cls, encoder: Encoder, units: Units, rng: np.random.Generator) -> Self:
        vectors, speech_shares = _unit_vectors(encoder, units)
        labels, counts = units.labels, np.bincount(units.labels)
        lengths = np.maximum(STEPS_PER_SECOND * (units.ends - units.starts), 1)
        background = running_sums(encoder.background())
        starts = rng.uniform(0, len(background) - 2, _BACKGROUND_STRETCHES)
        others = part_means(background, starts, starts + rng.choice(lengths, len(starts)))
        templates = Templates.fit(vectors, labels, len(counts), others.mean(axis=0))
        own, rivals = _held_out_similarities(vectors, units, others.mean(axis=0))
        alone = _threshold_alone(own[own > -1], [rivals, templates.similarities(others).max(axis=1)])
        alone = np.minimum(alone, _lower_quantiles(own, labels, _MOST_MISSED_ALONE))
        arrays = Arrays(templates.arrays, alone=alone, running=alone)
        arrays["log_lengths"] = np.bincount(labels, np.log(lengths)) / counts
        arrays["is_speech"] = np.bincount(labels, speech_shares >= _SPEECH_SHARE) / counts > 0.8
        lowest = cls(encoder, arrays)._threshold_running(background)
        highest = _lower_quantiles(own, labels, _MOST_MISSED_RUNNING)
        running = np.minimum(lowest + _SPARE_SHARE * (highest - lowest), highest)
        return cls(encoder, Arrays(arrays, running=np.maximum(running, alone)))

    @cached_property
    def _templates(self) -> Templates:
        return Templates(self.arrays)

    def confidences(self, units: Units, classes: np.ndarray) -> np.ndarray:
        """For each unit, the confidence from 0 to 1 that it is the class that it was given. Under 0.5 it is not."""
        vectors, speech_shares = _unit_vectors(self.encoder, units)
        similarities = self._templates.similarities(vectors)[np.arange(len(units)), classes]
        return self.confidence(similarities, classes, speech_shares, is_alone=True)

    def confidence(
        self, similarities: np.ndarray, classes: np.ndarray, speech_shares: np.ndarray, *, is_alone: np.ndarray | bool
    ) -> np.ndarray:
        margins = similarities - np.where(is_alone, self.arrays["alone"][classes], self.arrays["running"][classes])
        lacks_speech = self.arrays["is_speech"][classes] & (speech_shares < _SPEECH_SHARE)
        return np.where(lacks_speech, 0, 1 / (1 + np.exp(-margins / _SOFTNESS)))

    def match(self, sums: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> Candidates:
        """The best class of each stretch of `running_sums`. One of an unusual length for a class scores less."""
        found = [Candidates.none()]
        for at in range(0, len(starts), _BLOCK_WINDOWS):
            first, last = starts[at : at + _BLOCK_WINDOWS], ends[at : at + _BLOCK_WINDOWS]
            oddness = np.abs(np.log(last - first)[:, None] - self.arrays["log_lengths"]).astype(np.float32)
            scores = self._templates.similarities(part_means(sums, first, last))
            scores -= _LENGTH_PENALTY * np.maximum(oddness - _LENGTH_SLACK, 0)
            found.append(Candidates(first, last, scores.argmax(axis=1), scores.max(axis=1)))
        return Candidates.joined(found)

    def scan(self, sums: np.ndarray) -> Candidates:
        """Match the stretches of each likely length from every second step."""
        starts, lengths = np.meshgrid(
            np.arange(0.0, len(sums) - 1, _START_STRIDE), trial_lengths(self.arrays["log_lengths"]), indexing="ij"
        )
        fits = starts + lengths <= len(sums) + 1
        return self.match(sums, starts[fits], (starts + lengths)[fits])

    def _threshold_running(self, background: np.ndarray) -> np.ndarray:
        """The background is short, so each class's best matches in it are extended by an exponential tail.

        The tail is fitted to Fisher's transform of the cosines, which has no upper bound.
        """
        scanned, count = self.scan(background), len(self.arrays["means"])
        peaks = np.full((count, _TAIL_PEAKS), _LEAST_PEAK)
        for label in range(count):
            best = best_apart(scanned.where(scanned.classes == label), most=_TAIL_PEAKS).scores
            peaks[label, : len(best)] = best
        peaks = np.arctanh(peaks.clip(_LEAST_PEAK, 0.999))
        scale = (peaks[:, :-1] - peaks[:, -1:]).mean()
        an_hour = 3600 * STEPS_PER_SECOND / len(background) * _TAIL_PEAKS / np.e  # the rate at the peaks' mean
        return np.tanh(peaks.mean(axis=1) + scale * np.log(an_hour * count / _FALSE_ALARMS_AN_HOUR))


def _unit_vectors(encoder: Encoder, units: Units) -> tuple[np.ndarray, np.ndarray]:
    """Each unit's `part_means`, and the share of its steps that are speech."""
    vectors, shares = [], []
    spans = step_at(np.column_stack([units.starts, units.ends])) + 0.5
    for (codes, first, stop), span in zip(units.spans(encoder_stream(encoder)), spans, strict=True):
        low = max(first - 1, 0)
        near = codes[low : stop + 1]
        start = np.clip(span[:1] - low, 0, len(near) - 0.5)
        vectors.append(part_means(running_sums(encoder.embed(near)), start, np.maximum(span[1:] - low, start + 0.5)))
        shares.append(np.mean(speech_chances(encoder, near) > 0.5))
    return np.concatenate(vectors), np.array(shares)


def _held_out_similarities(vectors: np.ndarray, units: Units, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each unit's similarity to its own class (-1 if that has no other fold), and to the nearest other class.

    The second stands for a word that the model was not taught.
    """
    folds, own, rivals = units.held_out_folds(), np.full(len(units), -1.0), np.zeros(len(units))
    for fold in range(HELD_OUT_FOLDS):
        is_held = folds == fold
        if is_held.any() and not is_held.all():
            rest, labels = units.labels[~is_held], units.labels[is_held]
            found = Templates.fit(vectors[~is_held], rest, units.num_classes, centre).similarities(vectors[is_held])
            own[is_held] = np.where(np.isin(labels, rest), found[np.arange(len(labels)), labels], -1)
            found[np.arange(len(labels)), labels] = -1
            rivals[is_held] = found.max(axis=1)
    return own, rivals


def _threshold_alone(own: np.ndarray, impostors: list[np.ndarray]) -> float:
    """The threshold of least cost. Errors are counted softly, so it lies in the middle of any gap."""

    def share_above(similarities: np.ndarray) -> np.ndarray:
        return (1 / (1 + np.exp((_ALONE_RANGE[:, None] - similarities) / _SOFTNESS))).mean(axis=1)

    if not len(own):
        return float(_ALONE_RANGE.mean())
    costs = _MISS_COST * (1 - share_above(own)) + np.mean(list(map(share_above, impostors)), axis=0)
    return float(_ALONE_RANGE[costs.argmin()])


def _lower_quantiles(own: np.ndarray, labels: np.ndarray, share: float) -> np.ndarray:
    """For each class, the similarity that this share of its held-out units fall under. Classes share one spread."""
    count, labels, own = labels.max() + 1, labels[own > -1], own[own > -1]
    if not len(own):
        return np.full(count, _UNTESTED_SIMILARITY)
    means = (np.bincount(labels, own, count) + 2 * own.mean()) / (np.bincount(labels, minlength=count) + 2)
    return means + np.quantile(own - means[labels], share)
