"""From the similarity of two voices to a log-likelihood ratio, given how much speech each side has."""

import numpy as np
lazy from sklearn.linear_model import LogisticRegression  # a second to import, and only training needs it

_HALF_RELIABLE_SECONDS = 2.0
# Strangers from one unfamiliar corpus share its microphone, accent and manner, and so are more alike than the cohort
# foretells. One trial cannot show by how much, so calibration sees every trial with each of these amounts added.
# With these, under 2% of strangers reach a score of 2.5 among AN4's background speakers and in the TIMIT sample.
SHARED_LIKENESS = {"narrow": (0.0, 0.045, 0.095, 0.14), "wide": (0.0, 0.04, 0.085, 0.125)}


def _reliability(first_seconds: np.ndarray, second_seconds: np.ndarray) -> np.ndarray:
    """From 0 to 1: about how the similarity of one speaker's two recordings grows with their lengths."""
    first, second = (seconds / (seconds + _HALF_RELIABLE_SECONDS) for seconds in (first_seconds, second_seconds))
    return np.sqrt(first * second)


def _terms(similarities: np.ndarray, reliability: np.ndarray) -> np.ndarray:
    return np.stack([similarities, similarities * reliability, reliability, np.ones_like(similarities)], axis=-1)


def log_likelihood_ratios(
    weights: np.ndarray, similarities: np.ndarray, first_seconds: np.ndarray, second_seconds: np.ndarray
) -> np.ndarray:
    """Natural logarithms, from `weights` (..., 4) and arrays of one shape."""
    return np.vecdot(_terms(similarities, _reliability(first_seconds, second_seconds)), weights)


def fit_calibration(
    similarities: np.ndarray,
    first_seconds: np.ndarray,
    second_seconds: np.ndarray,
    is_target: np.ndarray,
    shared_likeness: tuple[float, ...] = (0.0,),
) -> np.ndarray:
    """The four weights with the least Cllr on these trials: a logistic regression with both kinds weighing the same."""
    reliability = _reliability(first_seconds, second_seconds)
    shifted = (similarities + share * reliability * (1 - similarities) for share in shared_likeness)
    terms = np.concatenate([_terms(each, reliability) for each in shifted])
    regression = LogisticRegression(C=1e3, fit_intercept=False, class_weight="balanced", solver="newton-cholesky")
    return regression.fit(terms, np.tile(is_target, len(shared_likeness))).coef_[0]
