"""Arrays too long to hold in memory, such as hours of samples or frames. Short ones stay NumPy's.

Code that takes `Rows` may use `len`, `shape`, `size` and slices of rows, and then serves both kinds.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import cast

import numpy as np

MOST_HELD_VALUES = 1 << 22
_BLOCK_VALUES = 1 << 20


@dataclass(frozen=True)
class LongArray:
    """`read(start, stop)` gives those rows, from a file or by computing them. `array[:]` is all of it, in memory."""

    shape: tuple[int, ...]
    dtype: np.dtype
    read: Callable[[int, int], np.ndarray]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice) -> np.ndarray:
        start, stop, _ = rows.indices(len(self))
        step = _block_length(self)
        if 0 < stop - start <= step:
            return self.read(start, stop)
        result = np.empty((max(stop - start, 0), *self.shape[1:]), self.dtype)
        for at in range(start, stop, step):
            result[at - start : at - start + step] = self.read(at, min(at + step, stop))
        return result


Rows = np.ndarray | LongArray


def _block_length(array: Rows) -> int:
    return max(1, _BLOCK_VALUES // math.prod(array.shape[1:]))


def lazily(length: int, read: Callable[[int, int], np.ndarray]) -> Rows:
    """The `length` rows that `read(start, stop)` gives: read now if they are few, or else when they are asked for."""
    first = read(0, min(length, 1))
    if length * first.size <= MOST_HELD_VALUES:
        return read(0, length)
    return LongArray((length, *first.shape[1:]), first.dtype, read)


def row_blocks(array: Rows) -> Iterator[np.ndarray]:
    """A short array as one block, and a long one in many."""
    step = max(1, len(array)) if array.size <= MOST_HELD_VALUES else _block_length(array)
    return (array[at : at + step] for at in range(0, len(array), step))


def map_rows[SameRows: Rows](
    function: Callable[..., np.ndarray], first: SameRows, *others: Rows, reach: int = 0
) -> SameRows:
    """`function(first, *others)`, where each row of the result depends only on the rows within `reach` of it.

    The arrays are cut to the shortest one.
    """
    arrays = (first, *others)
    length = min(map(len, arrays))

    def compute(start: int, stop: int) -> np.ndarray:
        low, high = max(start - reach, 0), min(stop + reach, length)
        return function(*(array[low:high] for array in arrays))[start - low : stop - low]

    if not any(isinstance(array, LongArray) for array in arrays):
        return cast(SameRows, compute(0, length))
    step = min(map(_block_length, arrays))  # the result may be narrow, and so be asked for in far longer blocks

    def read(start: int, stop: int) -> np.ndarray:
        if stop - start <= step:
            return compute(start, stop)
        return np.concatenate([compute(at, min(at + step, stop)) for at in range(start, stop, step)])

    return cast(SameRows, lazily(length, read))


def take_rows(array: Rows, rows: np.ndarray) -> np.ndarray:
    """The rows with these numbers, which lie near each other. The first and last row stand for those beyond."""
    if isinstance(array, LongArray):
        low = min(max(int(rows.min()), 0), len(array) - 1)
        array, rows = array[low : max(int(rows.max()), low) + 1], rows - low
    return array.take(rows, axis=0, mode="clip")


def interpolate_rows(array: Rows, places: np.ndarray) -> np.ndarray:
    """As `take_rows`, at places between the rows. A place that is within rounding of a row gives just that row."""
    earlier = np.floor(places + 1e-6).astype(int)
    shares = np.round(places - earlier, 5).astype(np.float32)[:, None]
    before, after = take_rows(array, np.array([earlier, earlier + 1]))
    return (1 - shares) * before + shares * after
