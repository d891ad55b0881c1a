"""Accuracy, its interval, and a paired test."""

import math

import numpy as np

_Z = 1.959964


def wilson_half_width(accuracy: float, count: int) -> float:
    """Half the width of Wilson's 95% interval for a share of `count` independent cases."""
    return _Z * math.sqrt(accuracy * (1 - accuracy) / count + (_Z / count) ** 2 / 4) / (1 + _Z**2 / count)


def mcnemar_p(first_right: np.ndarray, second_right: np.ndarray) -> float:
    """The exact two-sided probability of so uneven a split of the cases that only one system gets right."""
    from scipy.special import bdtr

    wins, losses = np.count_nonzero(first_right & ~second_right), np.count_nonzero(second_right & ~first_right)
    return min(1.0, 2 * float(bdtr(min(wins, losses), wins + losses, 0.5))) if wins + losses else 1.0


def confusion_counts(truth: np.ndarray, decisions: np.ndarray, num_classes: int) -> np.ndarray:
    """Rows are the true classes."""
    return np.bincount(truth * num_classes + decisions, minlength=num_classes**2).reshape(num_classes, num_classes)
