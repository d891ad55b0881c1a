"""Word errors, the choice of a language weight across folds, and intervals that resample speakers."""

from collections.abc import Sequence

import numpy as np

from sparsekit.report.detection import speaker_interval


def word_errors(reference: Sequence[str], hypothesis: Sequence[str]) -> int:
    """The fewest insertions, deletions and substitutions that turn one into the other."""
    costs = list(range(len(hypothesis) + 1))
    for said in reference:
        diagonal, costs[0] = costs[0], costs[0] + 1
        for at, heard in enumerate(hypothesis, 1):
            diagonal, costs[at] = costs[at], min(diagonal + (said != heard), costs[at] + 1, costs[at - 1] + 1)
    return costs[-1]


def choose_on_other_folds(errors: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """From errors of shape (settings, speakers), give each speaker the best setting for those outside their fold."""
    return (errors @ (folds[:, None] != folds)).argmin(axis=0)


def percent_of(parts: np.ndarray, wholes: np.ndarray, seed: int) -> tuple[float, float]:
    """One sum over speakers as a percentage of another, and the half-width of its 95% interval.

    Errors over words give the word error rate. Errors saved over a baseline's errors give a paired interval.
    """

    def measure(draws: np.ndarray) -> np.ndarray | None:
        return np.asarray(100 * (draws @ parts) / whole) if (whole := draws @ wholes) else None

    return float(100 * parts.sum() / wholes.sum()), float(speaker_interval(measure, len(parts), seed))
