"""Linear prediction from an autocorrelation."""

import numpy as np


def levinson(autocorrelation: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Levinson-Durbin recursion, for many frames at once and in the input's precision.

    Parameters
    ----------
    autocorrelation : ndarray of shape (order + 1, frames)
        Lags 0 to `order`, a frame in each column.

    Returns
    -------
    polynomial : ndarray of shape (order + 1, frames)
        The whitening filter A(z) = 1 + sum a[k] z^-k of each frame.
    error : ndarray of shape (frames,)
        The power that it leaves. As in Kaldi, one stage takes off 50 dB at most.

    Examples
    --------
    >>> polynomial, error = levinson(np.array([[1.0], [0.5]]))
    >>> polynomial.ravel().tolist(), error.tolist()
    ([1.0, -0.5], [0.75])
    """
    polynomial = np.zeros_like(autocorrelation)
    polynomial[0] = 1
    error = np.maximum(autocorrelation[0], np.float32(1e-20))
    for order in range(1, len(autocorrelation)):
        reflection = -np.einsum("kt,kt->t", polynomial[:order], autocorrelation[order:0:-1]) / error
        polynomial[1 : order + 1] += reflection * polynomial[order - 1 :: -1]
        error *= np.maximum(1 - reflection**2, np.float32(1e-5))
    return polynomial, error
