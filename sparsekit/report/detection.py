"""Detection errors of scored trials: the DET curve, EER, detection costs, Cllr and identification, with intervals.

A trial is accepted when its score is at least the threshold, so tied scores always move together.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sparsekit.errors import SparsekitError

RESAMPLES = 1000


@dataclass(frozen=True)
class DetectionCost:
    """The prior and costs of the detection cost function, with Kaldi's defaults.

    Attributes
    ----------
    p_target : Prior probability of a target trial
    c_miss : Cost of rejecting a target
    c_fa : Cost of accepting a nontarget
    """

    p_target: float = 0.01
    c_miss: float = 1.0
    c_fa: float = 1.0

    def __post_init__(self) -> None:
        if not (0 < self.p_target < 1 and self.c_miss > 0 and self.c_fa > 0):
            raise SparsekitError(f"{self} is out of range; give a prior between 0 and 1 and positive costs")

    @property
    def bayes_threshold(self) -> float:
        """The log-likelihood ratio from which accepting costs less than rejecting."""
        return float(np.log(self.c_fa * (1 - self.p_target) / (self.c_miss * self.p_target)))

    def __str__(self) -> str:
        return f"p-target={self.p_target:g}, c-miss={self.c_miss:g}, c-fa={self.c_fa:g}"


class DetCurve(NamedTuple):
    """Error rates, as shares, at rising thresholds: from accepting every trial to rejecting every one."""

    thresholds: np.ndarray
    misses: np.ndarray
    false_alarms: np.ndarray

    def _crossing(self) -> int:
        return int(np.argmax(self.misses >= self.false_alarms))

    def eer(self) -> float:
        """The equal error rate, interpolated linearly between the two points around the crossing."""
        around = slice(self._crossing() - 1, self._crossing() + 1)
        return float(np.interp(0, self.misses[around] - self.false_alarms[around], self.misses[around]))

    def eer_threshold(self) -> float:
        """The least score at which misses are as frequent as false alarms."""
        return float(self.thresholds[min(self._crossing(), len(self.thresholds) - 2)])

    def min_dcf(self, cost: DetectionCost) -> float:
        """The least detection cost, over that of the better of accepting and rejecting everything."""
        return float(self._costs(cost).min())

    def actual_dcf(self, cost: DetectionCost) -> float:
        """That cost at the Bayes threshold, which is near the least only if the scores are calibrated."""
        return float(self._costs(cost)[np.searchsorted(self.thresholds, cost.bayes_threshold)])

    def cllr(self) -> float:
        """The cost in bits of the scores as natural log-likelihood ratios (Brümmer and du Preez, 2006).

        It is 0 for perfect scores, 1 for scores that are all zero, and more for misleading ones.
        """
        scores, targets, nontargets = self.thresholds[:-1], np.diff(self.misses), -np.diff(self.false_alarms)
        return float((targets @ np.logaddexp(0, -scores) + nontargets @ np.logaddexp(0, scores)) / (2 * np.log(2)))

    def _costs(self, cost: DetectionCost) -> np.ndarray:
        miss, false_alarm = cost.c_miss * cost.p_target, cost.c_fa * (1 - cost.p_target)
        return (miss * self.misses + false_alarm * self.false_alarms) / min(miss, false_alarm)


class RankedTrials:
    """Trials sorted once, from which curves are drawn under any weights."""

    def __init__(self, scores: np.ndarray, is_target: np.ndarray) -> None:
        self.is_target = np.asarray(is_target, bool)
        self.num_targets = int(self.is_target.sum())
        self.num_nontargets = len(self.is_target) - self.num_targets
        if not (self.num_targets and self.num_nontargets):
            raise SparsekitError(
                f"there are {self.num_targets} target and {self.num_nontargets} nontarget trials; list some of each"
            )
        if not np.isfinite(scores).all():
            raise SparsekitError(f"{np.sum(~np.isfinite(scores))} scores are NaN or infinite; score those trials again")
        distinct, ranks = np.unique(scores, return_inverse=True)
        self._thresholds = np.append(distinct, np.inf)
        self._cells = 2 * (ranks + 1) + self.is_target

    def curve(self, weights: np.ndarray | None = None) -> DetCurve:
        counts = np.bincount(self._cells, weights, 2 * len(self._thresholds))
        nontargets_below, targets_below = counts[0::2].cumsum(), counts[1::2].cumsum()
        false_alarms = (nontargets_below[-1] - nontargets_below) / nontargets_below[-1]
        return DetCurve(self._thresholds, targets_below / targets_below[-1], false_alarms)


def identification_hits(scores: np.ndarray, is_target: np.ndarray, tests: np.ndarray) -> np.ndarray:
    """For each test number, whether its own speaker scores highest. A tie among k models earns 1 / k."""
    best = np.full(tests.max() + 1, -np.inf)
    np.maximum.at(best, tests, scores)
    is_best = scores == best[tests]
    return np.bincount(tests, is_best & is_target) / np.bincount(tests, is_best)


def speaker_interval(measure: Callable[[np.ndarray], np.ndarray | None], num_speakers: int, seed: int) -> np.ndarray:
    """Half the width of the 95% bootstrap interval of each figure that `measure` gives.

    `measure` takes how often each speaker was drawn, and returns None for a draw that cannot be scored.
    """
    draws = np.random.default_rng(seed).multinomial(num_speakers, np.full(num_speakers, 1 / num_speakers), RESAMPLES)
    figures = [figure for figure in map(measure, draws.astype(np.float64)) if figure is not None]
    low, high = np.percentile(figures, [2.5, 97.5], axis=0)
    return (high - low) / 2
