"""Streams of sample blocks, cut anew."""

from collections.abc import Iterable, Iterator

import numpy as np


def regroup(blocks: Iterable[np.ndarray], size: int, *, least: int = 1) -> Iterator[np.ndarray]:
    """Yield blocks of `size` rows, then the rest. A rest of fewer than `least` rows joins the block before it."""
    pending = None
    for block in blocks:
        pending = block if pending is None else np.concatenate([pending, block])
        while len(pending) >= size + least:
            yield pending[:size]
            pending = pending[size:]
    if pending is not None and len(pending):
        yield pending
