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


def cut_spans(blocks: Iterable[np.ndarray], spans: Iterable[tuple[int, int]]) -> Iterator[np.ndarray]:
    """Yield the samples from each start up to its end. The starts must be in order; spans may overlap."""
    unread = iter(blocks)
    held: list[np.ndarray] = []
    first = last = 0  # the samples that are held
    for start, end in spans:
        while True:
            while held and first + len(held[0]) <= start:
                first += len(held.pop(0))
            if last >= end or (block := next(unread, None)) is None:
                break
            held.append(block)
            last += len(block)
        held = [np.concatenate(held)] if len(held) > 1 else held
        yield held[0][start - first : end - first] if held else np.zeros(0, np.float32)
        if held and start > first:
            held, first = [held[0][start - first :]], start
