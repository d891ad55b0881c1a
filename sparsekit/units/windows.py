"""Stretches of a sequence of steps: their means, and the choice of the best ones that do not overlap.

Step t covers the places from t to t + 1, and a stretch may start and end inside a step.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from sparsekit.linear.jit import cached_njit

_LENGTH_REACH, _LENGTH_STEP = 0.5, 0.2  # of the log length
_MOST_OVERLAP = 0.25  # of the shorter of two stretches


class Candidates(NamedTuple):
    """Stretches, each with a class and a score."""

    starts: np.ndarray
    ends: np.ndarray
    classes: np.ndarray
    scores: np.ndarray

    @classmethod
    def none(cls) -> Candidates:
        return cls(np.zeros(0), np.zeros(0), np.zeros(0, int), np.zeros(0))

    @classmethod
    def joined(cls, groups: Iterable[Candidates]) -> Candidates:
        return cls(*map(np.concatenate, zip(*groups, strict=True)))

    def where(self, chosen: Any) -> Candidates:
        return Candidates(*(column[chosen] for column in self))


def trial_lengths(log_lengths: np.ndarray) -> np.ndarray:
    """Lengths in steps, a fifth apart, that lie near any of these."""
    tried = np.arange(max(log_lengths.min() - _LENGTH_REACH, 0), log_lengths.max() + _LENGTH_REACH, _LENGTH_STEP)
    return np.exp(tried[np.abs(tried[:, None] - log_lengths).min(axis=1) <= _LENGTH_REACH + 1e-6])


def running_sums(steps: np.ndarray) -> np.ndarray:
    """Row t is the sum of the first t steps."""
    return np.vstack([np.zeros((1, steps.shape[1]), np.float32), np.cumsum(steps, axis=0, dtype=np.float32)])


@cached_njit(fastmath=True)
def part_means(sums: np.ndarray, starts: np.ndarray, ends: np.ndarray, parts: int) -> np.ndarray:
    """The mean of each equal part of each stretch, side by side, from `running_sums`, within which they are kept."""
    width, last = sums.shape[1], len(sums) - 1
    means = np.empty((len(starts), parts * width), np.float32)
    for stretch in range(len(starts)):
        start = min(max(starts[stretch], 0.0), last - 0.25)
        length = (min(max(ends[stretch], start + 0.25), last) - start) / parts
        for part in range(parts):
            low, high = start + part * length, start + (part + 1) * length
            first, second = min(int(low), last - 1), min(int(high), last - 1)
            before, after, scale = np.float32(low - first), np.float32(high - second), np.float32(1 / length)
            a, b, c, d = sums[first], sums[first + 1], sums[second], sums[second + 1]
            mean = means[stretch, part * width : (part + 1) * width]
            for column in range(width):
                ending, starting = (
                    c[column] + after * (d[column] - c[column]),
                    a[column] + before * (b[column] - a[column]),
                )
                mean[column] = scale * (ending - starting)
    return means


def best_apart(found: Candidates, most: int | None = None) -> Candidates:
    """Non-maximum suppression: by falling score, keep each stretch that hardly overlaps a better one."""
    waiting, kept = found.where(np.argsort(-found.scores, kind="stable")), [Candidates.none()]
    while len(waiting.scores) and (most is None or len(kept) <= most):
        kept.append(waiting.where(slice(1)))
        shared = np.minimum(waiting.ends, waiting.ends[0]) - np.maximum(waiting.starts, waiting.starts[0])
        lengths = waiting.ends - waiting.starts
        waiting = waiting.where(shared <= _MOST_OVERLAP * np.minimum(lengths, lengths[0]))
    return Candidates.joined(kept)
