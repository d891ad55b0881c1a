"""Changing the sample rate."""

from collections.abc import Iterable, Iterator

import numpy as np
lazy import soxr


def resample_blocks(blocks: Iterable[np.ndarray], source_rate: float, rate: float) -> Iterator[np.ndarray]:
    """Resample one channel that arrives in float32 blocks."""
    if source_rate == rate:
        yield from blocks
        return
    resampler = soxr.ResampleStream(source_rate, rate, 1)
    for block in blocks:
        yield resampler.resample_chunk(np.ascontiguousarray(block))
    yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)


def join_blocks(blocks: Iterable[np.ndarray]) -> np.ndarray:
    return np.concatenate([np.zeros(0, np.float32), *blocks])


def resample(samples: np.ndarray, source_rate: float, rate: float) -> np.ndarray:
    return join_blocks(resample_blocks([samples.astype(np.float32, copy=False)], source_rate, rate))
