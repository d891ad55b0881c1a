"""The Discrete Rajan Transform (DRT) of Singh, Assaf and Kumar, and the butterflies that it is made of.

A stage replaces each segment by the sum and the difference of its halves. The segment's key, +1 or -1, turns the
difference so that its first value is not negative. Blocks lie along the last axis; integers are transformed exactly.
"""

import numpy as np

from sparsekit.errors import SparsekitError


def drt(blocks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The Discrete Rajan Transform of each block.

    Parameters
    ----------
    blocks : ndarray of shape (..., size)
        `size` is a power of two. Integers are transformed exactly.

    Returns
    -------
    spectra : ndarray of shape (..., size)
        The first value is the block's sum, which the paper calls the cumulative point index.
    keys : ndarray of shape (..., size - 1)
        +1 or -1, stage by stage. The inverse needs them.

    Examples
    --------
    >>> drt(np.array([3, 8, 5, 6, 0, 2, 9, 6]))[0].tolist()
    [39, 5, 13, 9, 5, 7, 13, 1]
    """
    segments = _one_segment(blocks)
    keys = [np.empty((0, segments.shape[2]), np.int8)]
    while segments.shape[1] > 1:
        segments = _butterfly(segments)
        keys.append(np.where(segments[1::2, 0] > 0, -1, 1).astype(np.int8))
        segments[1::2] *= -keys[-1][:, None]
    *outer, size = np.shape(blocks)
    return segments[:, 0].T.reshape(*outer, size), np.concatenate(keys).T.reshape(*outer, size - 1)


def inverse_drt(spectra: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Undo `drt`. Each stage applies the transpose of the forward matrix, which the paper's equation 6 leaves out.

    Parameters
    ----------
    spectra : ndarray of shape (..., size)
    keys : ndarray of shape (..., size - 1)
        As `drt` returned them.

    Returns
    -------
    blocks : ndarray of shape (..., size)
        Floats, which hold integers exactly while the spectra stay below 2**53.

    Examples
    --------
    >>> inverse_drt(*drt(np.array([3, 8, 5, 6]))).tolist()
    [3.0, 8.0, 5.0, 6.0]
    """
    segments = _one_segment(spectra).swapaxes(0, 1).astype(np.float64)
    *outer, size = np.shape(spectra)
    if np.shape(keys) != (*outer, size - 1):
        raise SparsekitError(f"spectra of shape {np.shape(spectra)} need {size - 1} keys each, not {np.shape(keys)}")
    keys = np.reshape(keys, (segments.shape[2], size - 1)).T
    while (count := len(segments) // 2) > 0:
        sums, differences = segments[0::2], segments[1::2] * keys[count - 1 : 2 * count - 1, None]
        segments = np.concatenate([sums - differences, sums + differences], axis=1) / 2
    return segments[0].T.reshape(*outer, size)


def keyless_drt(blocks: np.ndarray) -> np.ndarray:
    """The DRT with its keys folded into the signs: a Walsh-Hadamard transform. Twice gives `blocks` times its size."""
    segments = _one_segment(blocks)
    while segments.shape[1] > 1:
        segments = _butterfly(segments)
    return segments[:, 0].T.reshape(np.shape(blocks))


def _one_segment(blocks: np.ndarray) -> np.ndarray:
    """Copy to (1 segment, size, blocks): with the blocks innermost, every stage works on long runs of memory."""
    blocks = np.atleast_1d(blocks)
    size = blocks.shape[-1]
    if size < 1 or size & (size - 1):
        raise SparsekitError(f"the DRT needs blocks whose size is a power of two, not {size}")
    dtype = np.int64 if blocks.dtype.kind in "biu" else np.float64
    return np.array(blocks.reshape(-1, size).T, dtype=dtype, order="C")[None]


def _butterfly(segments: np.ndarray) -> np.ndarray:
    count, size, blocks = segments.shape
    first, second = segments[:, : size // 2], segments[:, size // 2 :]
    result = np.empty((2 * count, size // 2, blocks), segments.dtype)
    np.add(first, second, out=result[0::2])
    np.subtract(first, second, out=result[1::2])
    return result
