"""Temperature scaling: one factor on a classifier's evidence, fitted on units that it has not trained on."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from sparsekit.linear.optimisers import softmax
from sparsekit.units.data import HELD_OUT_FOLDS, Units

CALIBRATION_UNITS = 300  # folds are held out in turn until this many units are scored


def fit_inverse_temperature(units: Units, evidence_of: Callable[[Units, Units], np.ndarray]) -> float | None:
    """`evidence_of(train, test)` trains on the first units, and gives the evidence (units, classes) of the second.

    With a single class, or a single unit of each, none can be held out, and there is no factor.
    """
    folds, cases = units.held_out_folds(), list[tuple[np.ndarray, np.ndarray]]()
    for fold in range(HELD_OUT_FOLDS):
        known, labels = np.unique(units.labels[folds != fold], return_inverse=True)
        held = units[(folds == fold) & np.isin(units.labels, known)]
        if len(known) > 1 and len(held) and sum(len(truth) for _, truth in cases) < CALIBRATION_UNITS:
            evidence = evidence_of(replace(units[folds != fold], labels=labels), held)
            cases.append((evidence, np.searchsorted(known, held.labels)))
    if not cases:
        return None
    label_smoothing = 1 / (2 + sum(len(truth) for _, truth in cases))  # as Platt's, so that no errors is not certainty

    def cross_entropy(factor: float) -> float:
        total = 0.0
        for evidence, truth in cases:
            logs = np.log(softmax(factor * evidence))
            total -= (1 - label_smoothing) * logs[np.arange(len(logs)), truth].sum()
            total -= label_smoothing * logs.mean(axis=1).sum()
        return total

    return min(np.geomspace(1e-4, 1e2, 300).tolist(), key=cross_entropy)
