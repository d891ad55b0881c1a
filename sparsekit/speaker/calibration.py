"""From a trial's similarities and condition to a log-likelihood ratio, and the bounds beyond which there is none."""

import numpy as np
lazy from scipy.optimize import minimize  # only training needs it

from sparsekit.io.models import Arrays
from sparsekit.speaker.measures import Measures

# A measure, the direction in which it gets worse, and what a warning says of that.
FAULTS = (
    ("low_edge", 1, "lacks too much of the low frequencies"),
    ("high_edge", -1, "lacks too much of the high frequencies"),
    ("crest", -1, "is too clipped"),
    ("contrast", -1, "is too noisy"),
    ("decay", -1, "is too reverberant or noisy"),
    ("steadiness", 1, "is too distorted, or unlike natural speech"),
)
# The shares of the calibration's sides beyond two bounds. Either side must not pass the first, nor both the second.
_BEYOND_SHARES = (0.001, 0.008)
# A trial gets the lowest of three judges' scores. Each hears some of the similarities, and has a lead added. The
# keen one tells voices apart best. The others have also met trials that share a fault, which seldom misleads both.
_JUDGES = {"keen": ([0, 1, 2], 0), "learned": ([1, 3], 0), "statistics": ([0, 1], 1.5)}
# The calibration's strangers each had a microphone of their own. Those who share one, and a room and an accent, are
# more alike, which one trial cannot show. So the keen judge learns with up to this many of the strangers' deviations
# added to each similarity, and a score above 0 loses half of itself, up to the wariness.
_SHARED_LIKENESS, _WARINESS = np.array([0, 1, 1.5, 0]), 1.7
_WEIGHT_DECAY = 1e-4


def _severities(measures: np.ndarray) -> np.ndarray:
    return np.stack([sign * measures[..., Measures._fields.index(name)] for name, sign, _ in FAULTS], axis=-1)


def fit_bounds(measures: np.ndarray) -> np.ndarray:
    return np.quantile(_severities(measures), 1 - np.array(_BEYOND_SHARES), axis=0).astype(np.float32)


def faults_beyond(bounds: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """From rows of both sides' measures: which of `FAULTS` puts each trial outside the calibration."""
    one, other = _severities(first), _severities(second)
    counts_alone = np.array([name != "steadiness" for name, *_ in FAULTS])  # a repeated phrase is steady too
    return (counts_alone & (np.maximum(one, other) > bounds[0])) | (np.minimum(one, other) > bounds[1])


def _standard(arrays: Arrays, similarities: np.ndarray, conditions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both with unit deviations and a last column of ones."""
    values = np.hstack([similarities, conditions.clip(*arrays["range"])])
    parts = np.hsplit((values - arrays["mean"]) / arrays["deviation"], [similarities.shape[1]])
    first, second = (np.column_stack([part, np.ones(len(part))]) for part in parts)
    return first, second


def _gains(weights: np.ndarray, conditions: np.ndarray) -> np.ndarray:
    """The condition sets each similarity's slope, which is never negative, and in the last column an offset."""
    linear = np.vecmat(conditions, weights)
    return np.column_stack([np.logaddexp(0, linear[:, :-1]), linear[:, -1]])


def log_likelihood_ratios(arrays: Arrays, similarities: np.ndarray, conditions: np.ndarray) -> np.ndarray:
    """Natural logarithms, one for each row."""
    similarities, conditions = _standard(arrays, similarities, conditions)
    opinions = (
        np.vecdot(_gains(arrays[f"judges/{name}"], conditions), similarities[:, [*heard, -1]]) + lead
        for name, (heard, lead) in _JUDGES.items()
    )
    return np.min(list(opinions), axis=0)


def wary(arrays: Arrays, scores: np.ndarray, relief: np.ndarray) -> np.ndarray:
    """Allow for a microphone that strangers may share. The scores keep their order."""
    return scores - np.clip(scores / 2, 0, arrays["wariness"] * (1 - relief))


def fit_calibration(
    similarities: np.ndarray, conditions: np.ndarray, is_target: np.ndarray, is_shared: np.ndarray, weights: np.ndarray
) -> Arrays:
    """The judges with the least Cllr on these trials, of which some have one channel on both sides."""
    values = np.hstack([similarities, conditions])
    extent = np.array([conditions.min(axis=0), conditions.max(axis=0)])
    arrays = Arrays(range=extent, mean=values.mean(axis=0), deviation=values.std(axis=0) + 1e-3)
    similarities, conditions = _standard(arrays, similarities, conditions)
    largest = np.append(_SHARED_LIKENESS, 0) * similarities[~is_target & ~is_shared].std(axis=0)
    likeness = np.outer(np.random.default_rng(0).random(len(similarities)), largest)
    for name, (columns, _) in _JUDGES.items():
        taught, rows = (similarities + likeness, ~is_shared) if name == "keen" else (similarities, slice(None))
        heard = taught[rows][:, [*columns, -1]]
        arrays[f"judges/{name}"] = _fit_judge(heard, conditions[rows], is_target[rows], weights[rows])
    return Arrays(arrays, wariness=np.array(_WARINESS))


def _fit_judge(
    similarities: np.ndarray, conditions: np.ndarray, is_target: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    weights = weights / np.bincount(is_target, weights)[is_target.astype(int)] / 2
    shape, signs = (conditions.shape[1], similarities.shape[1]), np.where(is_target, -1.0, 1.0)
    decay = np.pad(np.full(np.subtract(shape, 1), _WEIGHT_DECAY), (0, 1))

    def cost(flat: np.ndarray) -> tuple[float, np.ndarray]:
        matrix = flat.reshape(shape)
        gains = _gains(matrix, conditions)
        errors = np.logaddexp(0, signs * np.vecdot(gains, similarities))
        # The slope of softplus is 1 - exp(-softplus).
        slopes = np.column_stack([-np.expm1(-gains[:, :-1]), np.ones(len(gains))]) * similarities
        gradient = conditions.T @ (slopes * (weights * signs * -np.expm1(-errors))[:, None])
        return weights @ errors + np.sum(decay * matrix**2), (gradient + 2 * decay * matrix).ravel()

    return minimize(cost, np.zeros(shape).ravel(), jac=True, method="L-BFGS-B").x.reshape(shape)
