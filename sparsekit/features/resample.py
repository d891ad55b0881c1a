"""Changing the sample rate."""

from collections.abc import Iterable, Iterator

import numpy as np
lazy import soxr


def resample_blocks(blocks: Iterable[np.ndarray], source_rate: float, rate: float) -> Iterator[np.ndarray]:
    """Resample one channel that arrives in float32 blocks. The length is rounded up, as Kaldi rounds it."""
    if source_rate == rate:
        yield from blocks
        return
    resampler, taken, given = soxr.ResampleStream(source_rate, rate, 1), 0, 0
    for block in blocks:
        resampled = resampler.resample_chunk(np.ascontiguousarray(block))
        taken, given = taken + len(block), given + len(resampled)
        yield resampled
    last = resampler.resample_chunk(np.zeros(0, np.float32), last=True)
    missing = int(-(-taken * rate // source_rate)) - given - len(last)  # soxr rounds to the nearest
    yield np.append(last, np.repeat(last[-1:] if len(last) else np.float32(0), max(missing, 0)))


def join_blocks(blocks: Iterable[np.ndarray]) -> np.ndarray:
    return np.concatenate([np.zeros(0, np.float32), *blocks])


def resample(samples: np.ndarray, source_rate: float, rate: float) -> np.ndarray:
    return join_blocks(resample_blocks([samples.astype(np.float32, copy=False)], source_rate, rate))
