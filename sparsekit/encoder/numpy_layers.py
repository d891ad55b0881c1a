"""The network's operations in NumPy and numba, for inference."""

import numpy as np

from sparsekit.encoder.integer_product import IntegerLinear
from sparsekit.encoder.network import DISTANCE_SLOPES, HEAD_SIZE, NUM_HEADS, Architecture
from sparsekit.io.models import Arrays
from sparsekit.linear.jit import cached_njit

_NORM_EPSILON = 1e-5  # as in PyTorch's layer_norm
_LEAST_LOGIT = -30  # below the largest; less would give denormal numbers, which are slow


class NumpyLayers:
    """`Layers` on one piece, of shape (steps, values). `arrays` holds NAME/weight, /scales and /bias, and the taps."""

    def __init__(self, architecture: Architecture, arrays: Arrays) -> None:
        self._linear = {
            name: IntegerLinear.pack(*(arrays[f"{name}/{part}"] for part in ("weight", "scales", "bias")))
            for name in architecture.linear_shapes()
        }
        self._arrays = arrays

    def linear(self, name: str, x: np.ndarray, *, relu: bool = False) -> np.ndarray:
        return self._linear[name].apply(x, relu=relu)

    def convolve(self, name: str, x: np.ndarray) -> np.ndarray:
        return _convolve(x, self._arrays[name])

    def normalise(self, x: np.ndarray) -> np.ndarray:
        return _normalise(x)

    def attend(self, qkv: np.ndarray) -> np.ndarray:
        queries, keys, values = qkv.reshape(len(qkv), 3, NUM_HEADS, HEAD_SIZE).transpose(1, 2, 0, 3)
        attended = np.empty((len(qkv), NUM_HEADS, HEAD_SIZE), np.float32)
        for head, slope in enumerate(DISTANCE_SLOPES):
            logits = keys[head] @ queries[head].T  # a column for each query, so that its sums are vector operations
            _bias_and_lower(logits, np.float32(HEAD_SIZE**-0.5), np.float32(slope))
            odds = np.exp(logits, out=logits)
            np.divide(odds.T @ values[head], odds.sum(axis=0)[:, None], out=attended[:, head])
        return attended.reshape(len(qkv), -1)


@cached_njit(nogil=True, fastmath=True)
def _bias_and_lower(logits: np.ndarray, scale: np.float32, slope: np.float32) -> None:
    """Scale the logits, lower them by distance, and make each column's largest zero. They are modified in place."""
    places, largest = np.arange(len(logits)).astype(np.float32), np.full(len(logits), -1e30, np.float32)
    for key in range(len(logits)):
        for query in range(len(logits)):
            logits[key, query] = scale * logits[key, query] - slope * abs(places[query] - places[key])
            largest[query] = max(largest[query], logits[key, query])
    for key in range(len(logits)):
        for query in range(len(logits)):
            logits[key, query] = max(logits[key, query] - largest[query], np.float32(_LEAST_LOGIT))


@cached_njit(nogil=True, fastmath=True)
def _convolve(x: np.ndarray, taps: np.ndarray) -> np.ndarray:
    y, reach = np.zeros_like(x), len(taps) // 2
    for step in range(len(x)):
        total = y[step]
        for source in range(max(step - reach, 0), min(step + reach + 1, len(x))):
            weights, values = taps[source - step + reach], x[source]
            for column in range(len(total)):
                total[column] += weights[column] * values[column]
    return y


@cached_njit(nogil=True, fastmath=True, error_model="numpy")
def _normalise(x: np.ndarray) -> np.ndarray:
    y, width = np.empty_like(x), x.shape[1]
    for step in range(len(x)):
        mean = variance = np.float32(0)
        for column in range(width):
            mean += x[step, column]
        mean /= np.float32(width)
        for column in range(width):
            variance += (x[step, column] - mean) * (x[step, column] - mean)
        factor = np.float32(1) / np.sqrt(variance / np.float32(width) + np.float32(_NORM_EPSILON))
        for column in range(width):
            y[step, column] = (x[step, column] - mean) * factor
    return y
