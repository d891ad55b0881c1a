"""Telling a model's classes from all other sounds: the ground of `<unknown>` and of `find-units`.

A stretch of audio is the mean embedding of each of its equal parts. Its similarity to a class is its cosine with the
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
from sparsekit.encoder.speech import speech_chances, speech_runs
from sparsekit.errors import SparsekitError
from sparsekit.io.models import Arrays
from sparsekit.linear.whitening import shrunk_whitener
from sparsekit.sparse.spherical import unit_rows
from sparsekit.units.data import Units
from sparsekit.units.streams import encoder_stream
from sparsekit.units.windows import Candidates, part_means, running_sums, trial_lengths

STEPS_PER_SECOND = 50
SOFTNESS = 0.04  # a similarity this far above its threshold has odds of e to 1
_SHRINKAGE = 1.0
SPEECH_SHARE = 0.15  # of a stretch's steps, below which it holds no speech
_LENGTH_SLACK, _LENGTH_PENALTY = 0.3, 0.15  # of the log length, about its class's mean
_START_STRIDE = 2
_BLOCK_WINDOWS = 2048
_ALONE_COVER = 0.7  # a stretch stands alone if it and a run of speech share this much of their union
NEVER = 2.0  # the threshold in running speech of a class that is not searched for


def stretch_parts(encoder: Encoder) -> int:
    """The parts of a stretch. Stored models rely on this."""
    return 6 if encoder.knows_phones else 4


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
        inputs = stretch_parts(self.encoder) * len(self.encoder.arrays["embedding_offset"])
        outputs, classes = inputs + -inputs % 64, len(self.arrays["means"])
        shapes = {"weights": (outputs, inputs), "scales": (outputs,), "bias": (outputs,), "means": (classes, outputs)}
        shapes |= dict.fromkeys(("log_lengths", "is_speech", "alone", "running"), (classes,))
        for name, shape in shapes.items():  # the compiled loops check no bounds
            if self.arrays[name].shape != shape:
                raise SparsekitError(f"its detector's array '{name}' does not fit the others")

    @cached_property
    def _templates(self) -> Templates:
        return Templates(self.arrays)

    @cached_property
    def trial_lengths(self) -> np.ndarray:
        return trial_lengths(self.arrays["log_lengths"][self.arrays["running"] < NEVER])

    def confidences(self, units: Units, classes: np.ndarray) -> np.ndarray:
        """For each unit, the confidence from 0 to 1 that it is the class that it was given. Under 0.5 it is not."""
        vectors, speech_shares = unit_vectors(self.encoder, units)
        similarities = self._templates.similarities(vectors)[np.arange(len(units)), classes]
        return self.confidence(similarities, classes, speech_shares, is_alone=True)

    def confidence(
        self, similarities: np.ndarray, classes: np.ndarray, speech_shares: np.ndarray, *, is_alone: np.ndarray | bool
    ) -> np.ndarray:
        margins = similarities - np.where(is_alone, self.arrays["alone"][classes], self.arrays["running"][classes])
        lacks_speech = self.arrays["is_speech"][classes] & (speech_shares < SPEECH_SHARE)
        return np.where(lacks_speech, 0, 1 / (1 + np.exp(-margins / SOFTNESS)))

    def match(self, sums: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> Candidates:
        """The best class of each stretch of `running_sums`. One of an unusual length for a class scores less."""
        found = [Candidates.none()]
        for at in range(0, len(starts), _BLOCK_WINDOWS):
            first, last = starts[at : at + _BLOCK_WINDOWS], ends[at : at + _BLOCK_WINDOWS]
            oddness = np.abs(np.log(last - first)[:, None] - self.arrays["log_lengths"]).astype(np.float32)
            scores = self._templates.similarities(part_means(sums, first, last, stretch_parts(self.encoder)))
            scores -= _LENGTH_PENALTY * np.maximum(oddness - _LENGTH_SLACK, 0)
            scores[:, self.arrays["running"] >= NEVER] = -NEVER
            found.append(Candidates(first, last, scores.argmax(axis=1), scores.max(axis=1)))
        return Candidates.joined(found)

    def candidates(self, steps: np.ndarray, chances: np.ndarray) -> tuple[Candidates, np.ndarray]:
        """All that a search tries in embedded steps with their chances of speech, and whether each stands alone."""
        sums, runs = running_sums(steps), speech_runs(chances)
        found = Candidates.joined([self.scan(sums), self.match(sums, *(runs + np.array([-1.0, 1.0])).T)])
        return found, _stands_alone(found, runs)

    def scan(self, sums: np.ndarray) -> Candidates:
        """Match the stretches of each likely length from every second step."""
        starts, lengths = np.meshgrid(np.arange(0.0, len(sums) - 1, _START_STRIDE), self.trial_lengths, indexing="ij")
        fits = starts + lengths <= len(sums) + 1
        return self.match(sums, starts[fits], (starts + lengths)[fits])


def unit_vectors(encoder: Encoder, units: Units) -> tuple[np.ndarray, np.ndarray]:
    """Each unit's `part_means`, and the share of its steps that are speech."""
    vectors, shares = [], []
    spans = step_at(np.column_stack([units.starts, units.ends])) + 0.5
    for (codes, first, stop), span in zip(units.spans(encoder_stream(encoder)), spans, strict=True):
        low = max(first - 1, 0)
        near = codes[low : stop + 1]
        start = np.clip(span[:1] - low, 0, len(near) - 0.5)
        end = np.maximum(span[1:] - low, start + 0.5)
        vectors.append(part_means(running_sums(encoder.embed(near)), start, end, stretch_parts(encoder)))
        shares.append(np.mean(speech_chances(encoder, near) > 0.5))
    return np.concatenate(vectors), np.array(shares)


def _stands_alone(found: Candidates, runs: np.ndarray) -> np.ndarray:
    if not len(runs):
        return np.zeros(len(found.starts), bool)
    first, last = runs[np.maximum(np.searchsorted(runs[:, 0], (found.starts + found.ends) / 2) - 1, 0)].T
    shared = np.minimum(found.ends, last) - np.maximum(found.starts, first)
    return shared >= _ALONE_COVER * (np.maximum(found.ends, last) - np.minimum(found.starts, first))
