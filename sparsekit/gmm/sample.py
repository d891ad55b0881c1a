"""A uniform sample of the frames of a stream, in bounded memory."""

from collections.abc import Iterable

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.io.long_arrays import Rows

_STEP = 1 << 14  # frames taken at a time, so that a long recording is never copied whole


def sample_frames(matrices: Iterable[Rows], size: int, seed: int) -> tuple[np.ndarray, int]:
    """Return at most `size` frames, each as likely as any other, and how many frames there were."""
    rng = np.random.default_rng(seed)
    held: list[np.ndarray] = []
    lots: list[np.ndarray] = []  # every frame draws a lot, and the lowest win
    total, num_held, bar = 0, 0, 1.0
    for matrix in (whole[at : at + _STEP] for whole in matrices for at in range(0, len(whole), _STEP)):
        if held and matrix.shape[1] != held[0].shape[1]:
            raise SparsekitError(f"has frames of {held[0].shape[1]} and {matrix.shape[1]} values; use one front end")
        drawn = rng.random(len(matrix))
        held.append(matrix[drawn < bar])
        lots.append(drawn[drawn < bar])
        total, num_held = total + len(matrix), num_held + len(lots[-1])
        if num_held > 1.25 * size:
            winners, winning_lots = _lowest(held, lots, size)
            held, lots, num_held, bar = [winners], [winning_lots], size, winning_lots[-1]
    return _lowest(held, lots, size)[0] if held else np.zeros((0, 0), np.float32), total


def _lowest(held: list[np.ndarray], lots: list[np.ndarray], size: int) -> tuple[np.ndarray, np.ndarray]:
    all_lots = np.concatenate(lots)
    winners = np.argsort(all_lots)[:size]
    return np.concatenate(held)[winners], all_lots[winners]
