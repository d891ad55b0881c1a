"""Accuracy, its interval, and a paired test."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
lazy from scipy.special import bdtr

from sparsekit.errors import SparsekitError

_Z = 1.959964


def wilson_half_width(accuracy: float, count: int) -> float:
    """Half the width of Wilson's 95% interval for a share of `count` independent cases."""
    return _Z * math.sqrt(accuracy * (1 - accuracy) / count + (_Z / count) ** 2 / 4) / (1 + _Z**2 / count)


def mcnemar_p(first_right: np.ndarray, second_right: np.ndarray) -> float:
    """The exact two-sided probability of so uneven a split of the cases that only one system gets right."""
    wins, losses = np.count_nonzero(first_right & ~second_right), np.count_nonzero(second_right & ~first_right)
    return min(1.0, 2 * float(bdtr(min(wins, losses), wins + losses, 0.5))) if wins + losses else 1.0


def confusion_counts(truth: np.ndarray, decisions: np.ndarray, num_classes: int) -> np.ndarray:
    """Rows are the true classes. A negative decision, which is none of them, is not counted."""
    truth, decisions = truth[decisions >= 0], decisions[decisions >= 0]
    return np.bincount(truth * num_classes + decisions, minlength=num_classes**2).reshape(num_classes, num_classes)


class LabelScore(NamedTuple):
    """`confusions` counts each wrong (true, predicted) pair."""

    right: int
    count: int  # type: ignore[assignment]
    confusions: Counter[tuple[str, str]]

    @property
    def accuracy(self) -> float:
        return self.right / self.count

    @property
    def ci95(self) -> float:
        return wilson_half_width(self.accuracy, self.count)


def check_same_keys(truth: Mapping[str, object], predicted: Mapping[str, object]) -> None:
    """No key is ever skipped in scoring."""
    if extra := predicted.keys() - truth.keys():
        raise SparsekitError(
            f"{min(extra)} has no true label ({len(extra)} in all); score against the data that was labelled"
        )
    if missing := truth.keys() - predicted.keys():
        raise SparsekitError(f"lacks {min(missing)} ({len(missing)} in all); label every unit")
    if not truth:
        raise SparsekitError("is empty; check what made it")


def score_labels(truth: Mapping[str, str], predicted: Mapping[str, str]) -> LabelScore:
    """Compare two tables of labels with the same keys.

    Examples
    --------
    >>> score_labels({"a": "yes", "b": "no"}, {"a": "yes", "b": "yes"}).confusions
    Counter({('no', 'yes'): 1})
    """
    check_same_keys(truth, predicted)
    confusions = Counter(sorted((truth[key], predicted[key]) for key in truth if truth[key] != predicted[key]))
    return LabelScore(len(truth) - confusions.total(), len(truth), confusions)
