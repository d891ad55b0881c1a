"""A system's figures on a list of trials, with intervals that resample speakers."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from sparsekit.io.trials import Pair
from sparsekit.report.detection import DetectionCost, RankedTrials, identification_hits, speaker_interval


class Figure(NamedTuple):
    """`size` is the number of trials, or of test utterances for identification."""

    value: float
    ci95: float
    size: int


def evaluate(
    trials: Mapping[Pair, bool],
    repeats: Sequence[np.ndarray],
    cost: DetectionCost,
    seed: int = 0,
    *,
    calibrated: bool = False,
) -> dict[str, Figure]:
    """Give `eer` and `id_accuracy` in percent, and `min_dcf`, each the mean over some arrays of the trials' scores.

    For `calibrated` scores, which are log-likelihood ratios, there are also `act_dcf` and `cllr`.
    A test utterance belongs to the speaker of its target trial. One that has none is by a stranger: it takes no
    part in identification, and is resampled as a speaker of its own.
    """
    is_target = np.fromiter(trials.values(), bool)
    rankings = [RankedTrials(scores, is_target) for scores in repeats]
    models, tests = (np.unique(names, return_inverse=True)[1] for names in zip(*trials, strict=True))
    owners = np.full(tests.max() + 1, -1)
    owners[tests[is_target]] = models[is_target]
    known = owners >= 0
    owners[~known] = models.max() + 1 + np.arange(np.sum(~known))
    hits = np.mean([identification_hits(scores, is_target, tests)[known] for scores in repeats], axis=0)

    metrics = {"eer": lambda curve: 100 * curve.eer(), "min_dcf": lambda curve: curve.min_dcf(cost)}
    if calibrated:
        metrics |= {"act_dcf": lambda curve: curve.actual_dcf(cost), "cllr": lambda curve: curve.cllr()}

    def measure(draws: np.ndarray) -> np.ndarray | None:
        # A target trial has one speaker, so it comes once a draw. A nontarget trial comes once a pair of draws.
        weights = draws[models] * np.where(is_target, 1, draws[owners][tests])
        if not (weights[is_target].any() and weights[~is_target].any() and draws[owners[known]].any()):
            return None
        curves = (ranked.curve(weights) for ranked in rankings)
        detection = np.mean([[metric(curve) for metric in metrics.values()] for curve in curves], axis=0)
        return np.append(detection, 100 * np.average(hits, weights=draws[owners[known]]))

    num_speakers = int(max(models.max(), owners.max())) + 1
    values = measure(np.ones(num_speakers))
    assert values is not None  # RankedTrials has checked that both kinds of trial exist
    intervals = speaker_interval(measure, num_speakers, seed)
    counts = dict.fromkeys(metrics, len(trials)) | {"id_accuracy": len(hits)}
    return {
        name: Figure(float(values[at]), float(intervals[at]), count) for at, (name, count) in enumerate(counts.items())
    }
